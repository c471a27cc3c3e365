// Draws a recipe's random choices for one image, and folds its steps into as few stages as possible.
// A crop, a resize, another crop and both flips are one pass; only a second resize or an effect needs
// another.
#pragma once

#include <span>
#include <vector>

#include "image/geometric_steps.h"
#include "image/random.h"
#include "image/recipe.h"

namespace headrace::image {

struct Range {
  int start = 0, length = 0;

  int end() const { return start + length; }
  bool operator==(const Range&) const = default;
};

// Along one direction: `source` is resized to `scaled` pixels, of which `kept` is the output, mirrored
// if `flipped`. Where `kept` reaches outside the resized pixels, the output is black.
struct Axis {
  Range source;
  int scaled = 0;
  Range kept;
  bool flipped = false;

  static Axis identity(Range source) { return {source, source.length, {0, source.length}}; }

  bool resizes() const { return scaled != source.length; }
  bool pads() const { return kept.start < 0 || kept.end() > scaled; }
};

struct Pass {
  Axis x, y;
  Filter filter = Filter::bilinear;
  std::vector<Effect> effects = {};  // Applied to its output.

  Size output_size() const { return {x.kept.length, y.kept.length}; }
  // Whether the output is a box of the source, perhaps mirrored.
  bool selects() const { return !x.resizes() && !y.resizes() && !x.pads() && !y.pads(); }
  bool flips() const { return x.flipped || y.flipped; }
  bool does_nothing() const { return selects() && !flips() && output_size() == Size{x.scaled, y.scaled}; }
  Box selection() const {
    return {x.source.start + x.kept.start, y.source.start + y.kept.start, x.kept.length, y.kept.length};
  }
};

struct Plan {
  std::vector<Pass> passes;  // At least one. The last has no effects.
  std::vector<Erase> float_erasings;
  GeometricSteps geometric_steps = {};
  // Only if `passes` start from an image that has had some steps already: all the passes from its source.
  std::vector<Pass> from_source = {};
};

// One of several outputs of an image. After the steps that they share, each makes draws of its own. Those of
// the first do not depend on whether there are others.
struct View {
  size_t number = 0, shared_steps = 0;
};

// Throws std::invalid_argument if a step does not fit the image, or makes one that is empty or past
// kMaxPixels. With `done_steps`, which must not be random, the plan gives the same pixels from the image that
// those first steps make of `image`.
Plan make_plan(const Recipe& recipe, Size image, Random random, View view = {}, size_t done_steps = 0);

// For a recipe that joins several calls of transforms, each with a key of its own. `call_steps` says how many
// of the steps each call has. The plan makes the choices that the calls would make one by one.
Plan make_plan(const Recipe& recipe, Size image, std::span<const size_t> call_steps,
               std::span<const uint64_t> keys, size_t done_steps = 0);

}  // namespace headrace::image
