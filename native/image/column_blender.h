// The horizontal half of a resize: lays out one axis's taps for whichever kernel can apply them.
#pragma once

#include <vector>

#include "image/kernels.h"
#include "image/taps.h"
#include "system/scratch.h"

namespace headrace::image {

class ColumnBlender {
 public:
  explicit ColumnBlender(const Kernels& kernels) : kernels_(kernels) {}

  void prepare(const Taps& taps);

  // Rows are read up to this many bytes past the pixels that the taps need.
  int overreach() const { return overreach_; }

  void blend(const Rows& from, const MutableRows& to) const {
    if (is_wide_) {
      kernels_.blend_wide(from, wide_, to);
    } else {
      kernels_.blend_narrow(from, narrow_, to);
    }
  }

  // The same straight into floats, if it can.
  bool can_stream() const { return !is_wide_; }
  void stream(const Rows& from, const FloatRows& to) const { kernels_.stream_narrow(from, narrow_, to); }

 private:
  bool prepare_narrow(const Taps& taps);
  void prepare_wide(const Taps& taps);

  const Kernels& kernels_;
  bool is_wide_ = false;
  int overreach_ = 0;
  NarrowTaps narrow_{};
  WideTaps wide_{};
  std::vector<int32_t> starts_;
  system::Scratch places_, weights_;
};

}  // namespace headrace::image
