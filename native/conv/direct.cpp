#include "conv/direct.h"

#include <memory>

namespace headrace::conv {
namespace {

// Whether the product can write these images itself: it takes one stride from each pixel to the next.
bool is_a_matrix(const Tensor<float>& images) {
  return images.channels.stride == 1 && images.rows.stride == images.columns.size * images.columns.stride &&
         images.items.stride == images.rows.size * images.rows.stride;
}

Box largest_box(const Tensor<float>& output, Index pixels) {
  const Index rows = output.rows.size, columns = output.columns.size;
  return {{0, std::clamp<Index>(pixels / (rows * columns), 1, output.items.size)},
          {0, std::clamp<Index>(pixels / columns, 1, rows)},
          {0, std::min(pixels, columns)}};
}

}  // namespace

DirectDriver::DirectDriver(const Problem& problem, const WeightForm& form, const Blocking& blocking,
                           bool has_weights)
    : problem_(problem),
      form_(form),
      blocking_(blocking),
      reader_(problem, form.kernels()),
      writer_(problem, form.kernels()),
      largest_(largest_box(problem.output, blocking.tiles)) {
  staging_ = per_thread_.add(reader_.staging_floats(largest_));
  sums_ = per_thread_.add(largest_.pixels() * blocking.filters);
  if (!has_weights) packed_ = per_thread_.add(blocking.filters / form.kernels().panel * form.panel_stride());
}

void DirectDriver::run(Stages& stages, const Operands& operands) const {
  const Tensor<float>& output = problem_.output;
  const Range items{0, output.items.size}, rows{0, output.rows.size}, columns{0, output.columns.size};
  const Index deep = divide_up(items.count, largest_.items.count),
              down = divide_up(rows.count, largest_.rows.count);
  const Index across = divide_up(columns.count, largest_.columns.count), groups = problem_.groups;
  const Index group_filters = output.channels.size / groups,
              pieces = divide_up(group_filters, blocking_.filters);
  const Index shares = blocking_.shared_blocks == 0 ? 1 : std::min<Index>(pieces, blocking_.threads);
  const Index starts = largest_.pixels() + kLine;  // With room between the threads.
  const auto all_starts = std::make_unique_for_overwrite<Index[]>(blocking_.threads * starts);

  stages.run(deep * down * across * groups * shares, [&](Index task, int thread_number, Stopwatch& watch) {
    const Index group = task / shares % groups, place = task / shares / groups;
    const Box box{items.share(place / across / down, deep), rows.share(place / across % down, down),
                  columns.share(place % across, across)};
    float* scratch = operands.workspace + thread_number * per_thread_.size();
    const Windows windows = reader_.read(box, group, scratch + staging_, &all_starts[thread_number * starts]);
    watch.lap(kInputTransform);
    const Range filters{group * group_filters, group_filters},
        mine = Range{0, pieces}.share(task % shares, shares);
    for (Index piece = mine.first; piece < mine.end(); ++piece) {
      finish(box, windows, filters.piece(piece, blocking_.filters), operands, scratch, watch);
    }
  });
}

const float* DirectDriver::weights_of(Range filters, const Operands& operands, float* scratch,
                                      Stopwatch& watch) const {
  if (operands.weights) return operands.weights + form_.offset_of(filters.first);
  float* to = scratch + packed_;
  for (Index filter = filters.first; filter < filters.end(); filter += form_.kernels().panel) {
    form_.pack(filter, {0, problem_.weight.channels.size}, to);
    to += form_.panel_stride();
  }
  watch.lap(kKernelTransform);
  return scratch + packed_;
}

void DirectDriver::finish(const Box& box, const Windows& windows, Range filters, const Operands& operands,
                          float* scratch, Stopwatch& watch) const {
  const Kernels& kernels = form_.kernels();
  const Tensor<float>& output = problem_.output;
  const float* weights = weights_of(filters, operands, scratch, watch);
  const Index next_filters = divide_up(filters.count, kernels.panel) * form_.panel_stride();
  float* corner = output.at(box.items.first, filters.first, box.rows.first, box.columns.first);
  const bool in_place = is_a_matrix(output), streams = blocking_.stream_output && writer_.epilogue_does_all();

  // A pass takes several rows of the window, or part of one. The last writes the output itself if it can.
  const Range rows{0, form_.kernel().rows}, run{0, form_.kernel().columns * problem_.weight.channels.size};
  const Index parts = divide_up(run.count, blocking_.channels);
  const Index passes = parts * divide_up(rows.count, std::max<Index>(blocking_.channels / run.count, 1));
  for (Index pass = 0; pass < passes; ++pass) {
    const Range runs = rows.share(pass / parts, passes / parts), part = run.share(pass % parts, parts);
    const bool is_last = pass + 1 == passes, to_output = in_place && is_last;
    const Index first_weight = (runs.first * run.count + part.first) * kernels.panel;
    const Index ahead = is_last ? next_filters - first_weight : runs.count * part.count * kernels.panel;
    kernels.multiply_windows({.rows = box.pixels(),
                              .runs = runs.count,
                              .depth = part.count,
                              .columns = to_output ? filters.count : round_up(filters.count, kernels.width),
                              .image = windows.image + (runs.first * windows.row_stride + part.first),
                              .windows = windows.starts,
                              .run_stride = windows.row_stride,
                              .right = weights + first_weight,
                              .right_panel_stride = form_.panel_stride(),
                              .right_ahead = operands.weights ? ahead : 0,
                              .addend = pass == 0 ? operands.bias + filters.first : scratch + sums_,
                              .addend_row_stride = pass == 0 ? 0 : blocking_.filters,
                              .result = to_output ? corner : scratch + sums_,
                              .result_row_stride = to_output ? output.columns.stride : blocking_.filters,
                              .epilogue = to_output ? writer_.epilogue(corner) : Epilogue{},
                              .stream = to_output && streams});
  }
  watch.lap(kBlockMultiplication);
  if (in_place) {
    writer_.finish(box, filters);
  } else {
    writer_.write(box, filters,
                  {scratch + sums_, box.columns.count * blocking_.filters, blocking_.filters, 1});
  }
  if (streams) kernels.finish_writes();
  watch.lap(kOutputTransform);
}

}  // namespace headrace::conv
