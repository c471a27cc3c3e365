// Gives a driver's sums their residual and activation, as they reach the output.
//
// A kernel that writes the output itself does what it can of that in registers. The rest is done straight
// afterwards, while those outputs are still in cache.
#pragma once

#include "conv/pixels.h"

namespace headrace::conv {

class OutputWriter {
 public:
  OutputWriter(const Problem& problem, const Kernels& kernels);

  // For a kernel that writes the output itself, from `place` on. Call `finish` when it has.
  Epilogue epilogue(const float* place) const;
  bool epilogue_does_all() const;
  void finish(const Box& box, Range filters) const;

  // For sums that lie elsewhere. Each of the box's images follows the rows of the one before.
  void write(const Box& box, Range filters, Pixels<const float> sums) const;

 private:
  void activate(const Box& box, Range filters, bool adds_residual) const;

  const Problem& problem_;
  const Kernels& kernels_;
  const bool residual_is_apart_;  // Its layout is not the output's, so a kernel cannot add it.
  const bool only_clamps_;
};

}  // namespace headrace::conv
