#include "image/matrix.h"

#include <utility>

namespace headrace::image {
namespace {

// First `before`, and then `after`.
Matrix chained(const Matrix& before, const Matrix& after) {
  Matrix result{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      for (int i = 0; i < 3; ++i) result[3 * row + column] += after[3 * row + i] * before[3 * i + column];
    }
  }
  return result;
}

std::pair<double, double> scale_and_shift(const Axis& axis) {
  const double scale = static_cast<double>(axis.scaled) / axis.source.length;
  const double shift = -axis.source.start * scale - axis.kept.start;
  return axis.flipped ? std::pair(-scale, axis.kept.length - shift) : std::pair(scale, shift);
}

}  // namespace

Matrix shift_by(double x, double y) { return {1, 0, x, 0, 1, y, 0, 0, 1}; }

// By the adjugate, scaled so that an affine map keeps its last row of 0, 0, 1.
Matrix inverse(const Homography& homography) {
  const auto [a, b, c, d, e, f, g, h] = homography;
  Matrix result{e - f * h,     c * h - b,     b * f - c * e, f * g - d,    a - c * g,
                c * d - a * f, d * h - e * g, b * g - a * h, a * e - b * d};
  if (const double last = result.back(); last != 0) {
    for (double& value : result) value /= last;
  }
  return result;
}

Matrix matrix_of(const Plan& plan) {
  Matrix matrix = shift_by(0, 0);
  for (const Pass& pass : plan.from_source.empty() ? plan.passes : plan.from_source) {
    const auto [x_scale, x_shift] = scale_and_shift(pass.x);
    const auto [y_scale, y_shift] = scale_and_shift(pass.y);
    matrix = chained(matrix, {x_scale, 0, x_shift, 0, y_scale, y_shift, 0, 0, 1});
    for (const Effect& effect : pass.effects) {
      if (const auto* warp = std::get_if<Warp>(&effect)) matrix = chained(matrix, inverse(warp->source_of));
      if (const auto* window = std::get_if<Window>(&effect))
        matrix = chained(matrix, shift_by(-window->box.x, -window->box.y));
    }
  }
  return matrix;
}

}  // namespace headrace::image
