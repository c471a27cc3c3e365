// Moves boxes and points along a trail, as torchvision v2 moves its BoundingBoxes and KeyPoints.
#pragma once

#include <span>

#include "image/trail.h"

namespace headrace::image {

// Four values for each: x1, y1, x2, y2. They are clipped wherever the image is cut, and at the end.
void move_boxes(const Trail& trail, Size source, std::span<float> boxes);

// Two values for each: x, y. They may leave the image. A flip takes x to `width - 1 - x`.
void move_points(const Trail& trail, Size source, std::span<float> points);

}  // namespace headrace::image
