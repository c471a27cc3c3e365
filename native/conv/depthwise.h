// Depthwise convolution: each channel has one filter of its own, so there is no product of matrices.
//
// A task is some rows of one image, for some channels. Channels-last images are read and written where they
// lie. In any other layout a task's pixels pass through channels-last buffers.
#pragma once

#include "conv/driver.h"
#include "conv/output.h"
#include "conv/weights.h"

namespace headrace::conv {

class DepthwiseDriver final : public Driver {
 public:
  DepthwiseDriver(const Problem& problem, const WeightForm& form, const Blocking& blocking);

  Index workspace_floats() const override { return blocking_.threads * per_thread_.size(); }
  void run(Stages& stages, const Operands& operands) const override;

 private:
  // The rows of the image that lie under some of the output's.
  Range input_rows(Range rows) const;
  Pixels<const float> read(Index item, Range rows, Range channels, float* staging) const;
  void convolve(const Box& box, Range channels, const Operands& operands, float* scratch,
                Stopwatch& watch) const;

  const Problem& problem_;
  const WeightForm& form_;
  const Blocking blocking_;
  const OutputWriter writer_;
  const Index box_rows_;

  WorkspaceLayout per_thread_;
  Index staging_ = 0, sums_ = 0;
};

}  // namespace headrace::conv
