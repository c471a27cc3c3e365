// The horizontal half of a resize: lays out one axis's taps for whichever kernel can apply them.
#pragma once

#include <vector>

#include "image/kernels.h"
#include "image/taps.h"

namespace headrace::image {

class ColumnBlender {
 public:
  void prepare(const Taps& taps);

  // Rows are read this many bytes past the pixels that the taps need, besides simd::kSlack.
  static int overreach(const Taps& taps) { return taps.padded_length(); }
  // Whether a row's own slack holds that too, since no load of taps is wider than 32 pixels.
  static bool slack_suffices(const Taps& taps) {
    return overreach(taps) + WideTaps::kMultiple <= static_cast<int>(simd::kSlack);
  }

  void blend(const Kernels& kernels, const Rows& from, const MutableRows& to) const;

 private:
  bool prepare_quads(const Taps& taps);
  void prepare_wide(const Taps& taps);

  bool wide_ = false, holds_two_pairs_ = false;
  int count_ = 0, length_ = 0;
  std::vector<int32_t> starts_;
  std::vector<uint8_t> shuffles_;
  std::vector<int16_t> weights_;
};

}  // namespace headrace::image
