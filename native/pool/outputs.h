// Describes the images that a loader makes of each sample: a recipe for each, and their memory.
#pragma once

#include <vector>

#include "image/plan.h"
#include "pool/buffers.h"
#include "pool/cache_lookup.h"

namespace headrace::pool {

struct Outputs {
  std::vector<image::Recipe> recipes;  // One for each output, and at least one.
  bool upright = false;                // Whether an image is first turned as its metadata says.
  bool ragged = false;                 // Whether each image comes in its own size.
  size_t shared_steps = 0;             // All recipes start with these, and draw the same for them.
  // Empty if a sample's one key decides all its outputs. Otherwise each output joins calls of transforms that
  // have a key each, and this is how many steps each of them has.
  std::vector<std::vector<size_t>> call_steps = {};
  FixedSteps fixed = {};             // The steps without randomness that all recipes start with.
  BuffersByOutput buffers = {0, 0};  // The memory of their images.
};

}  // namespace headrace::pool
