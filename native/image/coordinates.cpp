#include "image/coordinates.h"

#include <algorithm>

#include "image/matrix.h"

namespace headrace::image {
namespace {

Point mapped(const Matrix& m, double x, double y) {
  const double w = m[6] * x + m[7] * y + m[8];
  return {(m[0] * x + m[1] * y + m[2]) / w, (m[3] * x + m[4] * y + m[5]) / w};
}

// What one geometric step does to coordinates.
struct Mapping {
  Matrix matrix;
  Size size;
  bool cuts;
};

// A flip mirrors the range from 0 to the side's length less `inset`.
struct MappingOf {
  Size size;
  double inset;

  Mapping operator()(const Scale& scale) const {
    const double x = 1.0 * scale.to.width / size.width, y = 1.0 * scale.to.height / size.height;
    return {{x, 0, 0, 0, y, 0, 0, 0, 1}, scale.to, false};
  }
  Mapping operator()(Flip flip) const {
    if (flip == Flip::horizontal) return {{-1, 0, size.width - inset, 0, 1, 0, 0, 0, 1}, size, false};
    return {{1, 0, 0, 0, -1, size.height - inset, 0, 0, 1}, size, false};
  }
  Mapping operator()(const Window& window) const {
    return {shift_by(-window.box.x, -window.box.y), {window.box.width, window.box.height}, true};
  }
  Mapping operator()(const Warp& warp) const { return {inverse(warp.source_of), warp.size, true}; }
};

// The smallest upright box that holds the four moved corners.
void enclose(const Matrix& matrix, std::span<float, 4> box) {
  const std::array corners{mapped(matrix, box[0], box[1]), mapped(matrix, box[2], box[1]),
                           mapped(matrix, box[2], box[3]), mapped(matrix, box[0], box[3])};
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low, high] =
        std::minmax({corners[0][axis], corners[1][axis], corners[2][axis], corners[3][axis]});
    box[axis] = static_cast<float>(low);
    box[axis + 2] = static_cast<float>(high);
  }
}

void clip(std::span<float> boxes, Size size) {
  for (size_t i = 0; i < boxes.size(); ++i)
    boxes[i] = std::clamp(boxes[i], 0.0f, static_cast<float>(i % 2 == 0 ? size.width : size.height));
}

}  // namespace

void move_boxes(const GeometricSteps& geometric_steps, Size size, std::span<float> boxes) {
  for (const auto& step : geometric_steps) {
    const Mapping mapping = std::visit(MappingOf{size, 0}, step);
    for (size_t i = 0; i < boxes.size(); i += 4) enclose(mapping.matrix, boxes.subspan(i).first<4>());
    size = mapping.size;
    if (mapping.cuts) clip(boxes, size);
  }
  clip(boxes, size);
}

void move_points(const GeometricSteps& geometric_steps, Size size, std::span<float> points) {
  for (const auto& step : geometric_steps) {
    const Mapping mapping = std::visit(MappingOf{size, 1}, step);
    for (size_t i = 0; i < points.size(); i += 2) {
      const auto [x, y] = mapped(mapping.matrix, points[i], points[i + 1]);
      points[i] = static_cast<float>(x);
      points[i + 1] = static_cast<float>(y);
    }
    size = mapping.size;
  }
}

}  // namespace headrace::image
