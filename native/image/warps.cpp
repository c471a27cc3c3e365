#include "image/warps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace headrace::image {
namespace {

double radians(double degrees) { return degrees * std::numbers::pi / 180; }

// So that the cosine of a right angle is zero, and pixel centres stay on their side of a border.
double tidy(double value) { return std::round(value * 1e14) / 1e14; }

Point map(const Homography& m, double x, double y) {
  return {m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5]};
}

// Gaussian elimination with partial pivoting. The last column is the right-hand side.
std::optional<Homography> solve(std::array<std::array<double, 9>, 8> rows) {
  for (size_t column = 0; column < rows.size(); ++column) {
    const auto pivot = std::ranges::max_element(rows.begin() + column, rows.end(), {},
                                                [&](const auto& row) { return std::abs(row[column]); });
    if (std::abs((*pivot)[column]) < 1e-9) return std::nullopt;
    std::swap(rows[column], *pivot);
    for (auto& row : rows) {
      if (&row == &rows[column]) continue;
      const double factor = row[column] / rows[column][column];
      for (size_t i = column; i < row.size(); ++i) row[i] -= factor * rows[column][i];
    }
  }
  Homography unknowns;
  for (size_t i = 0; i < rows.size(); ++i) unknowns[i] = rows[i].back() / rows[i][i];
  return unknowns;
}

}  // namespace

Warp affine_warp(const AffineParameters& affine, Size image, const Sampling& sampling) {
  const double turn = radians(affine.degrees), slope = std::tan(radians(affine.shear_degrees[0]));
  const double lean = radians(affine.shear_degrees[1]);
  // The forward matrix has determinant 1 before scaling, so its inverse is a rearrangement.
  const double a = std::cos(turn - lean) / std::cos(lean), b = -a * slope - std::sin(turn);
  const double c = std::sin(turn - lean) / std::cos(lean), d = -c * slope + std::cos(turn);
  Homography m{tidy(d) / affine.scale, -tidy(b) / affine.scale, 0, -tidy(c) / affine.scale,
               tidy(a) / affine.scale};
  const auto [x, y] = affine.centre.value_or(Point{image.width / 2.0, image.height / 2.0});
  const Point offset = map(m, -x - affine.translate[0], -y - affine.translate[1]);
  m[2] = offset[0] + x;
  m[5] = offset[1] + y;
  return {m, image, sampling.filter, sampling.fill};
}

Warp expanded_rotation(const AffineParameters& affine, Size image, const Sampling& sampling) {
  Warp warp = affine_warp(affine, image, sampling);
  Homography& m = warp.source_of;
  const std::array corners{map(m, 0, 0), map(m, image.width, 0), map(m, 0, image.height),
                           map(m, image.width, image.height)};
  const bool right_angle = std::fmod(affine.degrees, 90) == 0 && !affine.centre;
  const auto extent = [&](int axis) {
    const auto [low, high] =
        std::minmax({corners[0][axis], corners[1][axis], corners[2][axis], corners[3][axis]});
    return static_cast<int>(right_angle ? std::round(high - low) : std::ceil(high) - std::floor(low));
  };
  warp.size = {extent(0), extent(1)};
  const Point origin = map(m, (image.width - warp.size.width) / 2.0, (image.height - warp.size.height) / 2.0);
  m[2] = origin[0];
  m[5] = origin[1];
  return warp;
}

std::optional<Warp> perspective_warp(const std::array<Point, 4>& corners, Size image,
                                     const Sampling& sampling) {
  const double right = image.width - 1, bottom = image.height - 1;
  const std::array<Point, 4> sources{{{0, 0}, {right, 0}, {right, bottom}, {0, bottom}}};
  std::array<std::array<double, 9>, 8> equations;
  for (size_t i = 0; i < corners.size(); ++i) {
    const auto [x, y] = corners[i];
    const auto [u, v] = sources[i];
    equations[2 * i] = {x, y, 1, 0, 0, 0, -u * x, -u * y, u};
    equations[2 * i + 1] = {0, 0, 0, x, y, 1, -v * x, -v * y, v};
  }
  const std::optional<Homography> solution = solve(equations);
  if (!solution) return std::nullopt;
  return Warp{*solution, image, sampling.filter, sampling.fill};
}

}  // namespace headrace::image
