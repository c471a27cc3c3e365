// Draws a recipe's random choices for one image, and folds its steps into as few passes as possible.
// A crop, a resize, another crop and a flip are one pass; only a second resize needs another.
#pragma once

#include <vector>

#include "image/random.h"
#include "image/recipe.h"

namespace headrace::image {

struct Range {
  int start = 0, length = 0;

  int end() const { return start + length; }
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

  Size output_size() const { return {x.kept.length, y.kept.length}; }
};

// At least one pass. Throws std::invalid_argument if an image on the way is empty or past kMaxPixels.
std::vector<Pass> plan_passes(const Recipe& recipe, Size image, Random random);

}  // namespace headrace::image
