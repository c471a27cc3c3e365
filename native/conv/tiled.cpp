#include "conv/tiled.h"

namespace headrace::conv {
namespace {

constexpr Index kInputTasksPerThread = 4;

}  // namespace

TiledDriver::TiledDriver(const Problem& problem, const WeightForm& form, const Blocking& blocking,
                         bool has_weights)
    : form_(form),
      transforms_(*form.transforms()),
      blocking_(blocking),
      grid_(problem, form.kernels(), transforms_),
      tiles_{0, grid_.count()},
      channels_{0, problem.input.channels.size},
      filters_{0, problem.output.channels.size},
      blocks_(divide_up(tiles_.count, blocking.tiles)),
      passes_(divide_up(channels_.count, blocking.channels)),
      input_step_(odd_lines(blocking.channels)),
      input_stride_(odd_lines(passes_ * transforms_.coefficients * input_step_)),
      sum_stride_(odd_lines(transforms_.coefficients * blocking.filters)),
      group_step_(odd_lines(blocking.channels * blocking.filters)) {
  const Index tiles = std::min(blocking.tiles, tiles_.count);
  if (blocking.shared_blocks == 0) inputs_ = per_thread_.add(tiles * input_stride_);
  sums_ = per_thread_.add(tiles * sum_stride_);
  staging_ = per_thread_.add(grid_.staging_floats(std::max(blocking.channels, blocking.filters)));
  if (has_weights) return;
  packed_ = per_thread_.add(blocking.channels * form.taps() * blocking.filters);
  group_ = per_thread_.add(transforms_.group_size * group_step_);
}

Index TiledDriver::workspace_floats() const {
  const Index shared_tiles = std::min(blocking_.shared_blocks * blocking_.tiles, tiles_.count);
  return blocking_.threads * per_thread_.size() + shared_tiles * input_stride_;
}

void TiledDriver::run(Stages& stages, const Operands& operands) const {
  blocking_.shared_blocks == 0 ? run_apart(stages, operands) : run_shared(stages, operands);
}

void TiledDriver::run_apart(Stages& stages, const Operands& operands) const {
  stages.run(blocks_, [&](Index block, int thread_number, Stopwatch& watch) {
    float* scratch = operands.workspace + thread_number * per_thread_.size();
    const Range tiles = tiles_.share(block, blocks_);
    transform_input(tiles, tiles, scratch + inputs_, scratch, watch);
    for (Index piece = 0; piece * blocking_.filters < filters_.count; ++piece) {
      finish(tiles, filters_.piece(piece, blocking_.filters), scratch + inputs_, operands, scratch, watch);
    }
  });
}

void TiledDriver::run_shared(Stages& stages, const Operands& operands) const {
  float* inputs = operands.workspace + blocking_.threads * per_thread_.size();
  const Index rounds = divide_up(blocks_, blocking_.shared_blocks);
  const Index pieces = divide_up(filters_.count, blocking_.filters);
  for (Index round = 0; round < rounds; ++round) {
    const Range shared = tiles_.share(round, rounds);
    const auto inputs_of = [&](Range tiles) { return inputs + (tiles.first - shared.first) * input_stride_; };

    const Index blocks = divide_up(shared.count, blocking_.tiles);
    const Index shares =
        std::min(shared.count / blocks, divide_up(kInputTasksPerThread * blocking_.threads, blocks));
    stages.run(blocks * shares, [&](Index task, int thread_number, Stopwatch& watch) {
      const Range block = shared.share(task / shares, blocks);
      transform_input(block, block.share(task % shares, shares), inputs_of(block),
                      operands.workspace + thread_number * per_thread_.size(), watch);
    });

    stages.run(blocks * pieces, [&](Index task, int thread_number, Stopwatch& watch) {
      const Range tiles = shared.share(task / pieces, blocks);
      finish(tiles, filters_.piece(task % pieces, blocking_.filters), inputs_of(tiles), operands,
             operands.workspace + thread_number * per_thread_.size(), watch);
    });
  }
}

void TiledDriver::transform_input(Range block, Range tiles, float* to, float* scratch,
                                  Stopwatch& watch) const {
  for (Index pass = 0; pass < passes_; ++pass) {
    grid_.transform_input(
        tiles, channels_.piece(pass, blocking_.channels),
        {block, to + pass * transforms_.coefficients * input_step_, input_stride_, input_step_},
        scratch + staging_);
  }
  watch.lap(kInputTransform);
}

void TiledDriver::multiply(Range tiles, Range filters, const float* inputs, const float* weights,
                           float* scratch, Stopwatch& watch) const {
  const Kernels& kernels = form_.kernels();
  const Index panels = divide_up(filters.count, kernels.panel);
  const auto slots = grid_.slots_by_coefficient(tiles);
  Index strips = 0;
  for (int e = 0; e < transforms_.coefficients; ++e) strips += divide_up<Index>(slots[e].count, kStripRows);
  for (Index pass = 0; pass < passes_; ++pass) {
    const Range channels = channels_.piece(pass, blocking_.channels);
    const Index panel_floats = channels.count * kernels.panel;
    PrefetchList list;
    if (pass + 1 == passes_) grid_.list_planar_output(tiles, filters, list);
    Prefetches prefetches = list.spread_over(strips * panels);
    Products products{.count = transforms_.coefficients,
                      .depth = channels.count,
                      .columns = filters.count,
                      .rows = slots.data(),
                      .left = inputs + pass * transforms_.coefficients * input_step_,
                      .left_step = input_step_,
                      .left_row_stride = input_stride_,
                      .right = scratch + group_,
                      .right_step = group_step_,
                      .right_panel_stride = panel_floats,
                      .result = scratch + sums_,
                      .result_step = blocking_.filters,
                      .result_row_stride = sum_stride_,
                      .accumulate = pass > 0,
                      .right_is_cold = weights != nullptr};
    if (weights) {
      products.right_step = form_.coefficient_step();
      products.right_panel_stride = form_.panel_stride();
      products.right = weights + form_.offset_of(filters.first) + channels.first * kernels.panel;
      kernels.multiply(products, prefetches);
      watch.lap(kBlockMultiplication);
      continue;
    }

    const auto packed = [&](Index panel) { return scratch + packed_ + panel * form_.taps() * panel_floats; };
    for (Index panel = 0; panel < panels; ++panel) {
      form_.pack(filters.first + panel * kernels.panel, channels, packed(panel));
    }
    for (int e = 0, group = 0; e < transforms_.coefficients; e += transforms_.group_size, ++group) {
      for (Index panel = 0; panel < panels; ++panel) {
        transforms_.weights(packed(panel), form_.kernel(), channels.count, group,
                            scratch + group_ + panel * panel_floats, group_step_);
      }
      watch.lap(kKernelTransform);
      products.count = std::min(transforms_.group_size, transforms_.coefficients - e);
      kernels.multiply(products, prefetches);
      watch.lap(kBlockMultiplication);
      products.rows += products.count;
      products.left += products.count * products.left_step;
      products.result += products.count * products.result_step;
    }
  }
}

void TiledDriver::finish(Range tiles, Range filters, const float* inputs, const Operands& operands,
                         float* scratch, Stopwatch& watch) const {
  multiply(tiles, filters, inputs, operands.weights, scratch, watch);
  const bool moderate =
      grid_.transform_output(filters, {tiles, scratch + sums_, sum_stride_, blocking_.filters},
                             operands.bias + filters.first, scratch + staging_);
  if (!moderate) operands.spoiled = true;
  watch.lap(kOutputTransform);
}

}  // namespace headrace::conv
