#include "conv/direct.h"

#include <vector>

namespace headrace::conv {
namespace {

bool pixels_are_evenly_spaced(const Tensor<float>& images) {
  return images.rows.stride == images.columns.size * images.columns.stride &&
         images.items.stride == images.rows.size * images.rows.stride;
}

}  // namespace

DirectDriver::DirectDriver(const Problem& problem, const WeightForm& form, const Blocking& blocking,
                           bool has_weights)
    : problem_(problem), form_(form), blocking_(blocking) {
  const Tensor<float>& output = problem.output;
  box_columns_ = std::min(blocking.tiles, output.columns.size);
  box_rows_ = std::clamp<Index>(blocking.tiles / output.columns.size, 1, output.rows.size);
  box_items_ =
      std::clamp<Index>(blocking.tiles / (output.rows.size * output.columns.size), 1, output.items.size);
  const Extent covered = reach({box_rows_, box_columns_});
  staging_ = per_thread_.add(box_items_ * covered.rows * covered.columns * problem.input.channels.size);
  sums_ = per_thread_.add(box_items_ * box_rows_ * box_columns_ * blocking.filters);
  if (!has_weights) packed_ = per_thread_.add(blocking.filters / form.kernels().panel * form.panel_stride());
}

Extent DirectDriver::reach(Extent outputs) const {
  return {(outputs.rows - 1) * problem_.stride.rows + form_.kernel().rows,
          (outputs.columns - 1) * problem_.stride.columns + form_.kernel().columns};
}

void DirectDriver::run(Stages& stages, const Operands& operands) const {
  const Tensor<float>& output = problem_.output;
  const Range items{0, output.items.size}, rows{0, output.rows.size}, columns{0, output.columns.size};
  const Range filters{0, output.channels.size};
  const Index deep = divide_up(items.count, box_items_), down = divide_up(rows.count, box_rows_);
  const Index across = divide_up(columns.count, box_columns_),
              pieces = divide_up(filters.count, blocking_.filters);
  const Index shares = blocking_.shared_blocks == 0 ? 1 : std::min<Index>(pieces, blocking_.threads);
  const Index box_pixels = box_items_ * box_rows_ * box_columns_;
  std::vector<Index> all_windows(blocking_.threads * box_pixels);

  stages.run(deep * down * across * shares, [&](Index task, int thread_number, Stopwatch& watch) {
    const Index place = task / shares;
    const Box box{items.share(place / across / down, deep), rows.share(place / across % down, down),
                  columns.share(place % across, across)};
    float* scratch = operands.workspace + thread_number * per_thread_.size();
    Index* windows = all_windows.data() + thread_number * box_pixels;
    const Source source = read(box, scratch + staging_);
    find_windows(box, source, windows);
    watch.lap(kInputTransform);
    const Range mine = Range{0, pieces}.share(task % shares, shares);
    for (Index piece = mine.first; piece < mine.end(); ++piece) {
      finish(box, source, windows, filters.piece(piece, blocking_.filters), operands, scratch, watch);
    }
  });
}

DirectDriver::Source DirectDriver::read(const Box& box, float* staging) const {
  const Tensor<const float>& input = problem_.input;
  const Index channels = input.channels.size;
  const Extent covered = reach({box.rows.count, box.columns.count});
  const Extent corner{box.rows.first * problem_.stride.rows - problem_.padding.rows,
                      box.columns.first * problem_.stride.columns - problem_.padding.columns};
  const Range rows = Range{corner.rows, covered.rows}.within(input.rows.size);
  const Range columns = Range{corner.columns, covered.columns}.within(input.columns.size);
  const bool padded = rows.count < covered.rows || columns.count < covered.columns;
  if (!padded && input.channels.stride == 1 && input.columns.stride == channels) {
    return {input.at(box.items.first, 0, rows.first, columns.first), input.items.stride, input.rows.stride};
  }

  const Index row_stride = covered.columns * channels, item_stride = covered.rows * row_stride;
  if (padded) std::fill_n(staging, box.items.count * item_stride, 0.f);
  for (Index item = 0; rows.count > 0 && columns.count > 0 && item < box.items.count; ++item) {
    const float* from = input.at(box.items.first + item, 0, rows.first, columns.first);
    float* to = staging + item * item_stride + (rows.first - corner.rows) * row_stride +
                (columns.first - corner.columns) * channels;
    copy_pixels(form_.kernels(), {from, input.rows.stride, input.columns.stride, input.channels.stride},
                {to, row_stride, channels, 1}, {rows.count, columns.count}, channels);
  }
  return {staging, item_stride, row_stride};
}

void DirectDriver::find_windows(const Box& box, const Source& source, Index* windows) const {
  const Index column_step = problem_.stride.columns * problem_.input.channels.size,
              columns = box.columns.count;
  for (Index item = 0; item < box.items.count; ++item) {
    for (Index row = 0; row < box.rows.count; ++row) {
      const Index start = item * source.item_stride + row * problem_.stride.rows * source.row_stride;
      for (Index column = 0; column < columns; ++column) *windows++ = start + column * column_step;
    }
  }
}

void DirectDriver::finish(const Box& box, const Source& source, const Index* windows, Range filters,
                          const Operands& operands, float* scratch, Stopwatch& watch) const {
  const Kernels& kernels = form_.kernels();
  const Tensor<float>& output = problem_.output;
  const Index channels = problem_.input.channels.size;
  const float* weights = scratch + packed_;
  if (operands.weights) {
    weights = operands.weights + filters.first / kernels.panel * form_.panel_stride();
  } else {
    for (Index panel = 0; panel * kernels.panel < filters.count; ++panel) {
      form_.pack(filters.first + panel * kernels.panel, {0, channels},
                 scratch + packed_ + panel * form_.panel_stride());
    }
    watch.lap(kKernelTransform);
  }

  // A pass takes several rows of the window, or part of one. The last writes the output itself if it can.
  const bool in_place =
      output.channels.stride == 1 && filters.count % kernels.width == 0 && pixels_are_evenly_spaced(output);
  const Range rows{0, form_.kernel().rows}, run{0, form_.kernel().columns * channels};
  const Index parts = divide_up(run.count, blocking_.channels);
  const Index passes = parts * divide_up(rows.count, std::max<Index>(blocking_.channels / run.count, 1));
  for (Index pass = 0; pass < passes; ++pass) {
    const Range runs = rows.share(pass / parts, passes / parts), part = run.share(pass % parts, parts);
    const bool to_output = in_place && pass + 1 == passes;
    kernels.multiply_windows(
        {.rows = box.pixels(),
         .runs = runs.count,
         .depth = part.count,
         .columns = filters.count,
         .image = source.data + (runs.first * source.row_stride + part.first),
         .windows = windows,
         .run_stride = source.row_stride,
         .right = weights + (runs.first * run.count + part.first) * kernels.panel,
         .right_panel_stride = form_.panel_stride(),
         .addend = pass == 0 ? operands.bias + filters.first : scratch + sums_,
         .addend_row_stride = pass == 0 ? 0 : blocking_.filters,
         .result = to_output ? output.at(box.items.first, filters.first, box.rows.first, box.columns.first)
                             : scratch + sums_,
         .result_row_stride = to_output ? output.columns.stride : blocking_.filters,
         .stream = to_output && blocking_.stream_output});
  }
  watch.lap(kBlockMultiplication);
  if (!in_place) write(box, filters, scratch + sums_);
  if (blocking_.stream_output) kernels.finish_writes();
  watch.lap(kOutputTransform);
}

void DirectDriver::write(const Box& box, Range filters, const float* sums) const {
  const Tensor<float>& output = problem_.output;
  const Index row_stride = box.columns.count * blocking_.filters;
  for (Index item = 0; item < box.items.count; ++item) {
    float* to = output.at(box.items.first + item, filters.first, box.rows.first, box.columns.first);
    copy_pixels(form_.kernels(),
                {sums + item * box.rows.count * row_stride, row_stride, blocking_.filters, 1},
                {to, output.rows.stride, output.columns.stride, output.channels.stride},
                {box.rows.count, box.columns.count}, filters.count);
  }
}

}  // namespace headrace::conv
