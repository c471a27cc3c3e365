// Checks and adjusts the passes of a plan. A pass is one crop, resize and flip; see plan.h.
#pragma once

#include "image/plan.h"

namespace headrace::image {

// Throws std::invalid_argument for an image that is empty or too large.
void check_size(int64_t width, int64_t height, int64_t max_pixels);

// With a pass split in two wherever it must resize horizontally first. Checks their sizes.
std::vector<Pass> runnable(const std::vector<Pass>& planned);

// What is left to do of `whole`, on the output of `done`, which is the axis as earlier steps had left it.
Axis rest_of(Axis whole, const Axis& done);

}  // namespace headrace::image
