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
      writer_(problem, kernels),
      tile_outputs_{transforms.side - problem.weight.rows.size + 1,
                    transforms.side - problem.weight.columns.size + 1},
      grid_{divide_up(problem.output.rows.size, tile_outputs_.rows),
            divide_up(problem.output.columns.size, tile_outputs_.columns)},
      last_(size_at({(grid_.rows - 1) * tile_outputs_.rows, (grid_.columns - 1) * tile_outputs_.columns})) {}

Extent TileGrid::size_at(Extent place) const {
  const auto length = [&](Index outputs_left, Index kernel) {
    return std::clamp<Index>(outputs_left + kernel - 1, transforms_.shortest, transforms_.side);
  };
  return {length(problem_.output.rows.size - place.rows, problem_.weight.rows.size),
          length(problem_.output.columns.size - place.columns, problem_.weight.columns.size)};
}

TileGrid::Kind TileGrid::kind_of(Extent size) const {
  const bool low = size.rows < transforms_.side, narrow = size.columns < transforms_.side;
  if (low) return narrow ? kLowAndNarrow : kLow;
  return narrow ? kNarrow : kWhole;
}

TileGrid::ByKind TileGrid::count_before(Index tile) const {
  const Index side = transforms_.side, rows = tile / grid_.columns, images = rows / grid_.rows;
  const Index in_last_row = rows % grid_.rows == grid_.rows - 1 ? tile % grid_.columns : 0;
  ByKind counts{};
  counts[kind_of(last_)] += images;
  counts[kind_of({side, last_.columns})] += rows - images;
  counts[kind_of({last_.rows, side})] += images * (grid_.columns - 1) + in_last_row;
  counts[kWhole] += tile - rows - images * (grid_.columns - 1) - in_last_row;
  return counts;
}

TileGrid::ByKind TileGrid::first_slots(Range block) const {
  const ByKind before = count_before(block.first), after = count_before(block.end());
  ByKind slots{};
  for (int kind = 0; kind + 1 < kKinds; ++kind) slots[kind + 1] = slots[kind] + after[kind] - before[kind];
  return slots;
}

TileGrid::ByKind TileGrid::slot_offsets(Range block) const {
  const ByKind before = count_before(block.first);
  ByKind offsets = first_slots(block);
  for (int kind = 0; kind < kKinds; ++kind) offsets[kind] -= before[kind];
  return offsets;
}

Index TileGrid::slot_of(Index tile, Extent size, const ByKind& offsets) const {
  const Kind kind = kind_of(size);
  return offsets[kind] + count_before(tile)[kind];
}

std::array<Range, kMostCoefficients> TileGrid::slots_by_coefficient(Range block) const {
  const ByKind first = first_slots(block);
  std::array<Range, kMostCoefficients> slots;
  for (int e = 0; e < transforms_.coefficients; ++e) {
    const bool low_has_it = line_uses(transforms_.side, last_.rows, e / transforms_.group_size);
    const bool narrow_has_it = line_uses(transforms_.side, last_.columns, e % transforms_.group_size);
    const Index start = first[narrow_has_it ? kNarrow : kWhole];
    Index end = first[kLow];
    if (low_has_it) end = narrow_has_it ? block.count : first[kLowAndNarrow];
    slots[e] = {start, end - start};
  }
  return slots;
}

Index TileGrid::staging_floats(Index channels) const {
  return transforms_.side * kStageColumns * odd_lines(channels);
}

template <class Visit>
void TileGrid::for_each_run(Range tiles, Visit visit) const {
  const Index longest = (kStageColumns - transforms_.side) / tile_outputs_.columns + 1;
  for (Index offset = 0; offset < tiles.count;) {
    const Index row = (tiles.first + offset) / grid_.columns, column = (tiles.first + offset) % grid_.columns;
    const Index count = std::min({longest, grid_.columns - column, tiles.count - offset});
    visit(Run{tiles.first + offset, count, row / grid_.rows, row % grid_.rows * tile_outputs_.rows,
              column * tile_outputs_.columns});
    offset += count;
  }
}

void TileGrid::transform_input(Range tiles, Range channels, Coefficients<float> to, float* staging) const {
  const Tensor<const float>& input = problem_.input;
  const Index side = transforms_.side, lanes = round_up(channels.count, kernels_.width);
  const bool in_place = input.channels.stride == 1 && lanes == channels.count;
  const ByKind offsets = slot_offsets(to.block);
  for_each_run(tiles, [&](const Run& run) {
    const Extent corner{run.row - problem_.padding.rows, run.column - problem_.padding.columns};
    const Range rows = Range{corner.rows, side}.within(input.rows.size);
    const Range columns =
        Range{corner.columns, (run.tiles - 1) * tile_outputs_.columns + side}.within(input.columns.size);
    const float* pixels = staging;
    Index column_stride = odd_lines(lanes), row_stride = columns.count * column_stride;
    if (rows.count > 0 && columns.count > 0) {
      const float* source = input.at(run.item, channels.first, rows.first, columns.first);
      if (in_place) {
        pixels = source;
        row_stride = input.rows.stride;
        column_stride = input.columns.stride;
      } else {
        copy_pixels(kernels_, {source, input.rows.stride, input.columns.stride, input.channels.stride},
                    {staging, row_stride, column_stride, 1}, {rows.count, columns.count}, channels.count);
      }
    }
    for (Index t = 0; t < run.tiles; ++t) {
      const Extent place{corner.rows, corner.columns + t * tile_outputs_.columns};
      const Extent size = size_at({run.row, run.column + t * tile_outputs_.columns});
      transforms_.input(patch_of(pixels, row_stride, column_stride, rows, columns, place, size), size, lanes,
                        to.data + slot_of(run.first + t, size, offsets) * to.tile_stride, to.step);
    }
  });
}

bool TileGrid::transform_output(Range filters, Coefficients<const float> from, const float* bias,
                                float* staging) const {
  const Tensor<float>& output = problem_.output;
  const Index lanes = round_up(filters.count, kernels_.width);
  const bool in_place = output.channels.stride == 1 && lanes == filters.count;
  const ByKind offsets = slot_offsets(from.block);
  bool moderate = true;
  for_each_run(from.block, [&](const Run& run) {
    const Range rows = Range{run.row, tile_outputs_.rows}.within(output.rows.size);
    const Range columns = Range{run.column, run.tiles * tile_outputs_.columns}.within(output.columns.size);
    float* target = output.at(run.item, filters.first, rows.first, columns.first);
    const Index column_stride = in_place ? output.columns.stride : odd_lines(lanes);
    const Index row_stride = in_place ? output.rows.stride : columns.count * column_stride;
    for (Index t = 0; t < run.tiles; ++t) {
      const Extent place{run.row, run.column + t * tile_outputs_.columns};
      const auto patch = patch_of(in_place ? target : staging, row_stride, column_stride, rows, columns,
                                  place, tile_outputs_);
      const Extent size = size_at(place);
      moderate &=
          transforms_.output(from.data + slot_of(run.first + t, size, offsets) * from.tile_stride, from.step,
                             size, lanes, bias, in_place ? writer_.epilogue(patch.data) : Epilogue{}, patch);
    }
    const Box box{{run.item, 1}, rows, columns};
    if (in_place) {
      writer_.finish(box, filters);
    } else {
      writer_.write(box, filters, {staging, row_stride, column_stride, 1});
    }
  });
  return moderate;
}

void TileGrid::list_planar_output(Range tiles, Range filters, PrefetchList& prefetches) const {
  const Tensor<float>& output = problem_.output;
  if (output.channels.stride == 1 || output.columns.stride != 1) return;
  for_each_run(tiles, [&](const Run& run) {
    const Range rows = Range{run.row, tile_outputs_.rows}.within(output.rows.size);
    const Range columns = Range{run.column, run.tiles * tile_outputs_.columns}.within(output.columns.size);
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Index filter = filters.first; filter < filters.end(); ++filter) {
        prefetches.add(output.at(run.item, filter, row, columns.first), columns.count);
      }
    }
  });
}

}  // namespace headrace::conv
