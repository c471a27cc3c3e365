// Moves boxes and points through an image's geometric steps, as torchvision v2 moves its BoundingBoxes and
// KeyPoints.
#pragma once

#include <span>

#include "image/geometric_steps.h"

namespace headrace::image {

// Four values for each: x1, y1, x2, y2. They are clipped wherever the image is cut, and at the end.
void move_boxes(const GeometricSteps& geometric_steps, Size source, std::span<float> boxes);

// Two values for each: x, y. They may leave the image. A flip takes x to `width - 1 - x`.
void move_points(const GeometricSteps& geometric_steps, Size source, std::span<float> points);

}  // namespace headrace::image
