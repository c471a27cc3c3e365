#include "conv/tile_grid.h"

#include "conv/pixels.h"

namespace headrace::conv {
namespace {

constexpr Index kStageColumns = 64;

// The part of the tile at `corner` that lies among `pixels`, whose first is at `data`.
template <class T>
Patch<T> patch_of(T* data, Index row_stride, Index column_stride, Range rows, Range columns, Extent corner,
                  Extent size) {
  const Range down = Range{rows.first - corner.rows, rows.count}.within(size.rows);
  const Range across = Range{columns.first - corner.columns, columns.count}.within(size.columns);
  if (down.count == 0 || across.count == 0) return {};
  const Index row = corner.rows + down.first - rows.first,
              column = corner.columns + across.first - columns.first;
  return {.data = data + (row * row_stride + column * column_stride),
          .row_stride = row_stride,
          .column_stride = column_stride,
          .top = static_cast<int>(down.first),
          .bottom = static_cast<int>(down.end()),
          .left = static_cast<int>(across.first),
          .right = static_cast<int>(across.end())};
}

}  // namespace

TileGrid::TileGrid(const Problem& problem, const Kernels& kernels, const Transforms& transforms)
    : problem_(problem),
      kernels_(kernels),
      transforms_(transforms),
      yield_{transforms.side - problem.weight.rows.size + 1,
             transforms.side - problem.weight.columns.size + 1},
      grid_{divide_up(problem.output.rows.size, yield_.rows),
            divide_up(problem.output.columns.size, yield_.columns)} {}

Index TileGrid::stage_floats(Index channels) const {
  return transforms_.side * kStageColumns * odd_lines(channels);
}

template <class Visit>
void TileGrid::for_each_run(Range tiles, Visit visit) const {
  const Index longest = (kStageColumns - transforms_.side) / yield_.columns + 1;
  for (Index offset = 0; offset < tiles.count;) {
    const Index row = (tiles.first + offset) / grid_.columns, column = (tiles.first + offset) % grid_.columns;
    const Index count = std::min({longest, grid_.columns - column, tiles.count - offset});
    visit(Run{offset, count, row / grid_.rows, row % grid_.rows * yield_.rows, column * yield_.columns});
    offset += count;
  }
}

void TileGrid::transform_input(Range tiles, Range channels, Coefficients<float> to, float* stage) const {
  const Tensor<const float>& input = problem_.input;
  const Index side = transforms_.side, lanes = round_up(channels.count, kernels_.width);
  const bool in_place = input.channels.stride == 1 && lanes == channels.count;
  for_each_run(tiles, [&](const Run& run) {
    const Extent corner{run.row - problem_.padding.rows, run.column - problem_.padding.columns};
    const Range rows = Range{corner.rows, side}.within(input.rows.size);
    const Range columns =
        Range{corner.columns, (run.tiles - 1) * yield_.columns + side}.within(input.columns.size);
    const float* pixels = stage;
    Index column_stride = odd_lines(lanes), row_stride = columns.count * column_stride;
    if (rows.count > 0 && columns.count > 0) {
      const float* source = input.at(run.item, channels.first, rows.first, columns.first);
      if (in_place) {
        pixels = source;
        row_stride = input.rows.stride;
        column_stride = input.columns.stride;
      } else {
        copy_pixels(kernels_, {source, input.rows.stride, input.columns.stride, input.channels.stride},
                    {stage, row_stride, column_stride, 1}, {rows.count, columns.count}, channels.count);
      }
    }
    for (Index t = 0; t < run.tiles; ++t) {
      const Extent place{corner.rows, corner.columns + t * yield_.columns};
      transforms_.input(patch_of(pixels, row_stride, column_stride, rows, columns, place, {side, side}),
                        lanes, to.data + (run.offset + t) * to.tile_stride, to.step);
    }
  });
}

void TileGrid::transform_output(Range tiles, Range filters, Coefficients<const float> from, const float* bias,
                                float* stage) const {
  const Tensor<float>& output = problem_.output;
  const Index lanes = round_up(filters.count, kernels_.width);
  const bool in_place = output.channels.stride == 1 && lanes == filters.count;
  for_each_run(tiles, [&](const Run& run) {
    const Range rows = Range{run.row, yield_.rows}.within(output.rows.size);
    const Range columns = Range{run.column, run.tiles * yield_.columns}.within(output.columns.size);
    float* target = output.at(run.item, filters.first, rows.first, columns.first);
    const Index column_stride = in_place ? output.columns.stride : odd_lines(lanes);
    const Index row_stride = in_place ? output.rows.stride : columns.count * column_stride;
    for (Index t = 0; t < run.tiles; ++t) {
      const Extent place{run.row, run.column + t * yield_.columns};
      const auto patch =
          patch_of(in_place ? target : stage, row_stride, column_stride, rows, columns, place, yield_);
      transforms_.output(from.data + (run.offset + t) * from.tile_stride, from.step, lanes, bias, patch);
    }
    if (in_place) return;
    copy_pixels(kernels_, {stage, row_stride, column_stride, 1},
                {target, output.rows.stride, output.columns.stride, output.channels.stride},
                {rows.count, columns.count}, filters.count);
  });
}

void TileGrid::list_planar_output(Range tiles, Range filters, ErrandList& errands) const {
  const Tensor<float>& output = problem_.output;
  if (output.channels.stride == 1 || output.columns.stride != 1) return;
  for_each_run(tiles, [&](const Run& run) {
    const Range rows = Range{run.row, yield_.rows}.within(output.rows.size);
    const Range columns = Range{run.column, run.tiles * yield_.columns}.within(output.columns.size);
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Index filter = filters.first; filter < filters.end(); ++filter) {
        errands.add(output.at(run.item, filter, row, columns.first), columns.count);
      }
    }
  });
}

}  // namespace headrace::conv
