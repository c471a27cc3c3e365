// The matrix that takes a point of the source image to its place in the output, after all of a plan's steps.
#pragma once

#include <array>

#include "image/plan.h"

namespace headrace::image {

// 3x3, row by row. It takes the column (x, y, 1) to a multiple of (x', y', 1). Pixel centres lie at halves.
using Matrix = std::array<double, 9>;

Matrix shift_by(double x, double y);
Matrix inverse(const Homography& homography);
Matrix matrix_of(const Plan& plan);

}  // namespace headrace::image
