// The geometry of rotations, shears and perspective, as torchvision and Pillow define it.
#pragma once

#include <optional>

#include "image/recipe.h"

namespace headrace::image {

struct AffineParameters {
  double degrees = 0;  // Clockwise.
  Point translate{};
  double scale = 1;
  Point shear_degrees{};
  std::optional<Point> centre{};  // By default the image's.
};

Warp affine_warp(const AffineParameters& affine, Size image, const Sampling& sampling);

// A rotation on a canvas that is just large enough for all of the turned image.
Warp expanded_rotation(const AffineParameters& affine, Size image, const Sampling& sampling);

// Moves the corners, clockwise from the top left, to these places. Nothing if no perspective does that.
std::optional<Warp> perspective_warp(const std::array<Point, 4>& corners, Size image,
                                     const Sampling& sampling);

}  // namespace headrace::image
