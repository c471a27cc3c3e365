// Collects the memory that a later phase needs, for the multiplication to prefetch while it computes.
#pragma once

#include <array>

#include "conv/kernels.h"
#include "conv/ranges.h"

namespace headrace::conv {

class PrefetchList {
 public:
  // Only a hint, so what does not fit is left out.
  void add(const float* data, Index floats) {
    if (count_ == runs_.size()) return;
    runs_[count_++] = {data, floats};
    lines_ += divide_up(floats, kLine);
  }

  Prefetches spread_over(Index strips) {
    return {runs_.data(), runs_.data() + count_, divide_up(lines_, strips)};
  }

 private:
  std::array<Prefetches::Run, 4096> runs_;
  size_t count_ = 0;
  Index lines_ = 0;
};

}  // namespace headrace::conv
