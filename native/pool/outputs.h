// What is made of each sample.
#pragma once

#include <vector>

#include "image/plan.h"

namespace headrace::pool {

struct Outputs {
  std::vector<image::Recipe> recipes;  // One for each output, and at least one.
  bool upright = false;                // Whether an image is first turned as its metadata says.
  bool ragged = false;                 // Whether each image comes in its own size.
  size_t shared_steps = 0;             // All recipes start with these, and draw the same for them.

  image::View view(size_t output) const { return {output, shared_steps}; }
};

}  // namespace headrace::pool
