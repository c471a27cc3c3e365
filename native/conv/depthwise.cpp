#include "conv/depthwise.h"

namespace headrace::conv {
namespace {

// A larger output would not be in cache for its reader, so its lines need not be fetched to be overwritten.
constexpr Index kMostCachedFloats = 4 << 20;

bool exceeds_caches(const Tensor<float>& images) {
  return images.items.size * images.channels.size * images.rows.size * images.columns.size >
         kMostCachedFloats;
}

// The rows from the first under `outputs` rows of windows to the last, the padding included.
Index reach(const Problem& p, Index outputs) {
  return (outputs - 1) * p.stride.rows + (p.weight.rows.size - 1) * p.dilation.rows + 1;
}

}  // namespace

DepthwiseDriver::DepthwiseDriver(const Problem& problem, const WeightForm& form, const Blocking& blocking)
    : problem_(problem),
      form_(form),
      blocking_(blocking),
      writer_(problem, form.kernels()),
      box_rows_(
          std::clamp<Index>(blocking.tiles / problem.output.columns.size, 1, problem.output.rows.size)) {
  const Tensor<const float>& input = problem.input;
  const Index channels = std::min(blocking.filters, input.channels.size);
  if (input.channels.stride != 1) {
    const Index rows = std::min(reach(problem, box_rows_), input.rows.size);
    staging_ = per_thread_.add(rows * input.columns.size * channels);
  }
  if (problem.output.channels.stride != 1)
    sums_ = per_thread_.add(box_rows_ * problem.output.columns.size * channels);
}

void DepthwiseDriver::run(Stages& stages, const Operands& operands) const {
  const Tensor<float>& output = problem_.output;
  const Range rows{0, output.rows.size}, channels{0, output.channels.size};
  const Index down = divide_up(rows.count, box_rows_), pieces = divide_up(channels.count, blocking_.filters);
  stages.run(output.items.size * down * pieces, [&](Index task, int thread_number, Stopwatch& watch) {
    const Index place = task / pieces;
    const Box box{{place / down, 1}, rows.share(place % down, down), {0, output.columns.size}};
    convolve(box, channels.piece(task % pieces, blocking_.filters), operands,
             operands.workspace + thread_number * per_thread_.size(), watch);
  });
}

Range DepthwiseDriver::input_rows(Range rows) const {
  return Range{rows.first * problem_.stride.rows - problem_.padding.rows, reach(problem_, rows.count)}.within(
      problem_.input.rows.size);
}

Pixels<const float> DepthwiseDriver::read(Index item, Range rows, Range channels, float* staging) const {
  const Pixels<const float> image = pixels_at(problem_.input, item, channels.first, rows.first, 0);
  if (image.channel_stride == 1) return image;
  const Index width = problem_.input.columns.size;
  copy_pixels(form_.kernels(), image, {staging, width * channels.count, channels.count, 1},
              {rows.count, width}, channels.count);
  return {staging, width * channels.count, channels.count, 1};
}

void DepthwiseDriver::convolve(const Box& box, Range channels, const Operands& operands, float* scratch,
                               Stopwatch& watch) const {
  const Problem& p = problem_;
  const Range covered = input_rows(box.rows);
  const Pixels<const float> image = read(box.items.first, covered, channels, scratch + staging_);
  watch.lap(kInputTransform);

  const bool in_place = p.output.channels.stride == 1;
  const bool streams =
      blocking_.stream_output && in_place && writer_.epilogue_does_all() && exceeds_caches(p.output);
  const Pixels<float> sums =
      in_place ? pixels_at(p.output, box.items.first, channels.first, box.rows.first, 0)
               : Pixels<float>{scratch + sums_, box.columns.count * channels.count, channels.count, 1};
  const float* weights = operands.weights + form_.offset_of(channels.first);
  for (Index row = 0; row < box.rows.count; ++row) {
    const Index top = (box.rows.first + row) * p.stride.rows - p.padding.rows;
    const Range taps = steps_within(top, p.dilation.rows, p.weight.rows.size, p.input.rows.size);
    const Index first_row = taps.count > 0 ? top + taps.first * p.dilation.rows - covered.first : 0;
    float* result = sums.row(row).data;
    form_.kernels().depthwise(
        {.channels = channels.count,
         .outputs = box.columns.count,
         .image = image.row(first_row).data,
         .rows = taps.count,
         .row_stride = p.dilation.rows * image.row_stride,
         .width = p.input.columns.size,
         .pixel_stride = image.column_stride,
         .first_column = -p.padding.columns,
         .columns = p.weight.columns.size,
         .stride = p.stride.columns,
         .dilation = p.dilation.columns,
         .result = result,
         .result_pixel_stride = sums.column_stride,
         .rows_ahead = blocking_.stream_output ? p.stride.rows : 0,
         .stream = streams},
        {.weights = weights + taps.first * p.weight.columns.size * form_.kernels().panel,
         .panel_stride = form_.panel_stride(),
         .bias = operands.bias + channels.first},
        in_place ? writer_.epilogue(result) : Epilogue{});
  }
  watch.lap(kBlockMultiplication);
  if (in_place) {
    writer_.finish(box, channels);
  } else {
    writer_.write(box, channels, {sums.data, sums.row_stride, sums.column_stride, 1});
  }
  if (streams) form_.kernels().finish_writes();
  watch.lap(kOutputTransform);
}

}  // namespace headrace::conv
