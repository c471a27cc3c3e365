// The tiles of a batch, numbered across all its images, and their way in from the input and out to the
// output.
//
// Channels-last pixels are transformed where they lie. In any other layout, a run of tiles that stand side by
// side passes through a small channels-last stage.
#pragma once

#include "conv/errands.h"
#include "conv/kernels.h"
#include "conv/ranges.h"

namespace headrace::conv {

// Where coefficient e of tile t of a range lies: at `data + t * tile_stride + e * step`.
template <class T>
struct Coefficients {
  T* data;
  Index tile_stride, step;
};

class TileGrid {
 public:
  TileGrid(const Problem& problem, const Kernels& kernels, const Transforms& transforms);

  Index count() const { return problem_.output.items.size * grid_.rows * grid_.columns; }
  Index stage_floats(Index channels) const;

  void transform_input(Range tiles, Range channels, Coefficients<float> to, float* stage) const;
  // `bias` starts at the first of `filters`, and is padded to whole vectors.
  void transform_output(Range tiles, Range filters, Coefficients<const float> from, const float* bias,
                        float* stage) const;
  // A planar output is written in short pieces all over memory, which no hardware prefetcher follows.
  void list_planar_output(Range tiles, Range filters, ErrandList& errands) const;

 private:
  // Tiles of one row, by the output's coordinates. `offset` counts from the start of the range.
  struct Run {
    Index offset, tiles, item, row, column;
  };

  template <class Visit>
  void for_each_run(Range tiles, Visit visit) const;

  const Problem& problem_;
  const Kernels& kernels_;
  const Transforms& transforms_;
  Extent yield_;  // The outputs of one tile.
  Extent grid_;   // The tiles of one image.
};

}  // namespace headrace::conv
