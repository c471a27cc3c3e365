// Convolution in tiles, for Winograd and Fourier alike.
//
// Tiles are pooled across the batch into blocks. For a block and a few filters, every coefficient is one
// matrix product, tiles × channels times channels × filters, and the sums are turned into pixels while they
// are still in cache. Transformed weights are up to 40 times the size of the layer's own, so unless they are
// given they are made one group of coefficients at a time, used at once, and never reach memory.
//
//   Inputs:  [slot of a tile][pass over channels][coefficient][channel]
//   Sums:    [slot of a tile][coefficient][filter]
#pragma once

#include "conv/driver.h"
#include "conv/tile_grid.h"
#include "conv/weights.h"

namespace headrace::conv {

class TiledDriver final : public Driver {
 public:
  TiledDriver(const Problem& problem, const WeightForm& form, const Blocking& blocking, bool has_weights);

  Index workspace_floats() const override;
  void run(Stages& stages, const Operands& operands) const override;

 private:
  void run_apart(Stages& stages, const Operands& operands) const;
  void run_shared(Stages& stages, const Operands& operands) const;
  void transform_input(Range block, Range tiles, float* to, float* scratch, Stopwatch& watch) const;
  void multiply(Range tiles, Range filters, const float* inputs, const float* weights, float* scratch,
                Stopwatch& watch) const;
  void finish(Range tiles, Range filters, const float* inputs, const Operands& operands, float* scratch,
              Stopwatch& watch) const;

  const WeightForm& form_;
  const Transforms& transforms_;
  const Blocking blocking_;
  const TileGrid grid_;
  const Range tiles_, channels_, filters_;
  const Index blocks_, passes_;
  const Index input_step_, input_stride_, sum_stride_, group_step_;

  // Each thread's own buffers. The shared inputs follow those of the last thread.
  WorkspaceLayout per_thread_;
  Index inputs_ = 0, sums_ = 0, staging_ = 0, packed_ = 0, group_ = 0;
};

}  // namespace headrace::conv
