// Direct convolution, for any kernel, stride, dilation and groups.
//
// A task is a box of outputs, one group, and some or all of its filters. It multiplies the box's windows by a
// few panels of filters at a time, in passes that are short enough to keep rounding errors small.
#pragma once

#include "conv/driver.h"
#include "conv/output.h"
#include "conv/weights.h"
#include "conv/windows.h"

namespace headrace::conv {

class DirectDriver final : public Driver {
 public:
  DirectDriver(const Problem& problem, const WeightForm& form, const Blocking& blocking, bool has_weights);

  Index workspace_floats() const override { return blocking_.threads * per_thread_.size(); }
  void run(Stages& stages, const Operands& operands) const override;

 private:
  void finish(const Box& box, const Windows& windows, Range filters, const Operands& operands, float* scratch,
              Stopwatch& watch) const;
  const float* weights_of(Range filters, const Operands& operands, float* scratch, Stopwatch& watch) const;

  const Problem& problem_;
  const WeightForm& form_;
  const Blocking blocking_;
  const WindowReader reader_;
  const OutputWriter writer_;
  const Box largest_;

  WorkspaceLayout per_thread_;
  Index staging_ = 0, sums_ = 0, packed_ = 0;
};

}  // namespace headrace::conv
