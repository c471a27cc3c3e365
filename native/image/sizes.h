// The sizes to which steps resize an image. They may be empty or huge, which the planner refuses.
#pragma once

#include "image/recipe.h"

namespace headrace::image {

struct Extent {
  int64_t width, height;
};

Extent resized(const ResizeShorterSide& step, Size image, Random& random);
Extent resized(const ShortestSize& step, Size image, Random& random);
Extent resized(const ScaleJitter& step, Size image, Random& random);
Extent resized(const ResizeKeepRatio& step, Size image, Random& random);

// The first of the sizes whose aspect differs from the image's by the least factor.
// `AspectBuckets._bucket_of` makes the same choice in Python.
Size nearest_shape(const std::vector<Size>& sizes, Size image);

// The image at the least scale at which it covers `target`, to the nearest pixel.
Extent covering(Size target, Size image);

}  // namespace headrace::image
