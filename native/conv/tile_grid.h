// The tiles of a batch, numbered across all its images, and their way in from the input and out to the
// output.
//
// Channels-last pixels are transformed where they lie. In any other layout, a run of tiles that stand side by
// side passes through a small channels-last staging buffer.
//
// The last row and column of an image's tiles may be short, and then lack some coefficients. So a block keeps
// its tiles sorted by kind, in an order that makes those with any one coefficient neighbours.
#pragma once

#include <array>

#include "conv/kernels.h"
#include "conv/output.h"
#include "conv/prefetch_list.h"
#include "conv/ranges.h"

namespace headrace::conv {

// Coefficient e of the tile in slot s of `block` lies at `data + s * tile_stride + e * step`.
template <class T>
struct Coefficients {
  Range block;
  T* data;
  Index tile_stride, step;
};

class TileGrid {
 public:
  TileGrid(const Problem& problem, const Kernels& kernels, const Transforms& transforms);

  Index count() const { return problem_.output.items.size * grid_.rows * grid_.columns; }
  Index staging_floats(Index channels) const;

  // For each coefficient, the slots of the block's tiles that have it.
  std::array<Range, kMostCoefficients> slots_by_coefficient(Range block) const;

  // `tiles` are some or all of the block's.
  void transform_input(Range tiles, Range channels, Coefficients<float> to, float* staging) const;
  // `bias` starts at the first of `filters`, and is padded to whole vectors. Returns whether all tiles were
  // moderate.
  bool transform_output(Range filters, Coefficients<const float> from, const float* bias,
                        float* staging) const;
  // A planar output is written in short pieces all over memory, which no hardware prefetcher follows.
  void list_planar_output(Range tiles, Range filters, PrefetchList& prefetches) const;

 private:
  // Tiles of one row, by the output's coordinates.
  struct Run {
    Index first, tiles, item, row, column;
  };

  // A narrow tile lacks columns, and a low one rows. This is their order in a block.
  enum Kind { kNarrow, kWhole, kLow, kLowAndNarrow, kKinds };
  using ByKind = std::array<Index, kKinds>;

  // The size of the input under the tile whose first output is at `place`.
  Extent size_at(Extent place) const;
  Kind kind_of(Extent size) const;
  ByKind count_before(Index tile) const;
  ByKind first_slots(Range block) const;
  // What turns a tile's number among those of its kind into its slot.
  ByKind slot_offsets(Range block) const;
  Index slot_of(Index tile, Extent size, const ByKind& offsets) const;

  template <class Visit>
  void for_each_run(Range tiles, Visit visit) const;

  const Problem& problem_;
  const Kernels& kernels_;
  const Transforms& transforms_;
  const OutputWriter writer_;
  Extent tile_outputs_;  // The outputs of one tile.
  Extent grid_;          // The tiles of one image.
  Extent last_;          // The size of its last tile.
};

}  // namespace headrace::conv
