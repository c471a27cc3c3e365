#include "conv/output.h"

#include <limits>

namespace headrace::conv {

using enum Activation::Kind;

OutputWriter::OutputWriter(const Problem& problem, const Kernels& kernels)
    : problem_(problem),
      kernels_(kernels),
      residual_is_apart_(problem.residual.data && problem.residual.strides() != problem.output.strides()),
      only_clamps_(problem.activation.kind == relu || problem.activation.kind == relu6) {}

Epilogue OutputWriter::epilogue(const float* place) const {
  if (residual_is_apart_) return {};
  const float* residual = problem_.residual.data;
  return {.residual = residual ? residual + (place - problem_.output.data) : nullptr,
          .clamps = only_clamps_,
          .low = 0,
          .high = problem_.activation.kind == relu6 ? 6 : std::numeric_limits<float>::infinity()};
}

bool OutputWriter::epilogue_does_all() const {
  return !residual_is_apart_ && (only_clamps_ || problem_.activation.kind == none);
}

void OutputWriter::finish(const Box& box, Range filters) const {
  if (!epilogue_does_all()) activate(box, filters, residual_is_apart_);
}

void OutputWriter::write(const Box& box, Range filters, Pixels<const float> sums) const {
  for (Index item = box.items.first; item < box.items.end(); ++item) {
    copy_pixels(kernels_, sums,
                pixels_at(problem_.output, item, filters.first, box.rows.first, box.columns.first),
                {box.rows.count, box.columns.count}, filters.count);
    sums.data += box.rows.count * sums.row_stride;
  }
  const bool has_residual = problem_.residual.data;
  if (has_residual || problem_.activation.kind != none) activate(box, filters, has_residual);
}

void OutputWriter::activate(const Box& box, Range filters, bool adds_residual) const {
  for (Index item = box.items.first; item < box.items.end(); ++item) {
    const auto corner = [&](const auto& images) {
      return pixels_at(images, item, filters.first, box.rows.first, box.columns.first);
    };
    const Pixels<float> values = corner(problem_.output);
    const Pixels<const float> residual = adds_residual ? corner(problem_.residual) : Pixels<const float>{};
    Extent size{box.rows.count, box.columns.count};
    if (values.has_no_gaps(size.columns) && residual.has_no_gaps(size.columns))
      size = {1, size.rows * size.columns};
    for (Index row = 0; row < size.rows; ++row)
      kernels_.activate(values.row(row), residual.row(row), size.columns, filters.count, problem_.activation);
  }
}

}  // namespace headrace::conv
