#include "conv/windows.h"

namespace headrace::conv {
namespace {

// Zeroes an image of `size`, but for the given rows and columns. Columns count floats.
void clear_margins(float* image, Extent size, Range rows, Range columns) {
  float* cleared = image;
  for (Index row = rows.first; row < rows.end() && columns.count > 0; ++row) {
    float* kept = image + row * size.columns + columns.first;
    std::fill(cleared, kept, 0.f);
    cleared = kept + columns.count;
  }
  std::fill(cleared, image + size.rows * size.columns, 0.f);
}

}  // namespace

WindowReader::WindowReader(const Problem& problem, const Kernels& kernels)
    : problem_(problem),
      kernels_(kernels),
      kernel_{problem.weight.rows.size, problem.weight.columns.size},
      channels_(problem.weight.channels.size) {}

Extent WindowReader::reach(const Box& box) const {
  return {(box.rows.count - 1) * problem_.stride.rows + kernel_.rows,
          (box.columns.count - 1) * problem_.stride.columns + kernel_.columns};
}

Extent WindowReader::corner(const Box& box) const {
  return {box.rows.first * problem_.stride.rows - problem_.padding.rows,
          box.columns.first * problem_.stride.columns - problem_.padding.columns};
}

Index WindowReader::staging_floats(const Box& box) const {
  if (is_dilated()) return box.pixels() * kernel_.rows * kernel_.columns * channels_;
  return box.items.count * reach(box).rows * reach(box).columns * channels_;
}

Windows WindowReader::read(const Box& box, Index group, float* staging, Index* starts) const {
  const Index channel = group * channels_;
  const Source source = is_dilated() ? gather(box, channel, staging) : cover(box, channel, staging);
  Index* next = starts;
  for (Index item = 0; item < box.items.count; ++item) {
    for (Index row = 0; row < box.rows.count; ++row) {
      const Index start = item * source.item_step + row * source.row_step, columns = box.columns.count;
      for (Index column = 0; column < columns; ++column) *next++ = start + column * source.column_step;
    }
  }
  *next = next[-1] + source.column_step;
  return {source.data, starts, source.row_stride};
}

WindowReader::Source WindowReader::cover(const Box& box, Index channel, float* staging) const {
  const Tensor<const float>& input = problem_.input;
  const Extent covered = reach(box), first = corner(box), stride = problem_.stride;
  const Range rows = Range{first.rows, covered.rows}.within(input.rows.size);
  const Range columns = Range{first.columns, covered.columns}.within(input.columns.size);
  const bool padded = rows.count < covered.rows || columns.count < covered.columns;
  const bool has_runs =
      input.channels.stride == 1 && (kernel_.columns == 1 || input.columns.stride == channels_);
  if (has_runs && !padded) {
    return {input.at(box.items.first, channel, rows.first, columns.first), input.items.stride,
            stride.rows * input.rows.stride, stride.columns * input.columns.stride, input.rows.stride};
  }

  const Index row_stride = covered.columns * channels_, item_stride = covered.rows * row_stride;
  const Range real_rows{rows.first - first.rows, rows.count};
  const Range real_floats{(columns.first - first.columns) * channels_, columns.count * channels_};
  for (Index item = 0; item < box.items.count; ++item) {
    float* image = staging + item * item_stride;
    clear_margins(image, {covered.rows, row_stride}, real_rows, real_floats);
    if (rows.count == 0 || columns.count == 0) continue;
    copy_pixels(kernels_, pixels_at(input, box.items.first + item, channel, rows.first, columns.first),
                {image + real_rows.first * row_stride + real_floats.first, row_stride, channels_, 1},
                {rows.count, columns.count}, channels_);
  }
  return {staging, item_stride, stride.rows * row_stride, stride.columns * channels_, row_stride};
}

WindowReader::Source WindowReader::gather(const Box& box, Index channel, float* staging) const {
  const Tensor<const float>& input = problem_.input;
  const Extent first = corner(box), stride = problem_.stride;
  const Index taps = kernel_.rows * kernel_.columns, window = taps * channels_;
  const Index row_step = box.columns.count * window, item_step = box.rows.count * row_step;
  std::fill_n(staging, box.pixels() * window, 0.f);
  for (Index tap = 0; tap < taps; ++tap) {
    const Index top = first.rows + tap / kernel_.columns * problem_.dilation.rows;
    const Index left = first.columns + tap % kernel_.columns * problem_.dilation.columns;
    const Range rows = steps_within(top, stride.rows, box.rows.count, input.rows.size);
    const Range columns = steps_within(left, stride.columns, box.columns.count, input.columns.size);
    for (Index item = 0; rows.count > 0 && columns.count > 0 && item < box.items.count; ++item) {
      Pixels<const float> from =
          pixels_at(input, box.items.first + item, channel, top + rows.first * stride.rows,
                    left + columns.first * stride.columns);
      from.row_stride *= stride.rows;
      from.column_stride *= stride.columns;
      float* to =
          staging + item * item_step + rows.first * row_step + columns.first * window + tap * channels_;
      copy_pixels(kernels_, from, {to, row_step, window, 1}, {rows.count, columns.count}, channels_);
    }
  }
  return {staging, item_step, row_step, window, kernel_.columns * channels_};
}

}  // namespace headrace::conv
