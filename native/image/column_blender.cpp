#include "image/column_blender.h"

#include <algorithm>

namespace headrace::image {

void ColumnBlender::prepare(const Taps& taps) {
  wide_ = !prepare_quads(taps);
  if (wide_) prepare_wide(taps);
}

void ColumnBlender::blend(const Kernels& kernels, const Rows& from, const MutableRows& to) const {
  if (wide_) return kernels.blend_wide(from, {count_, length_, starts_.data(), weights_.data()}, to);
  kernels.blend_quads(
      from, {count_, length_ / 2, starts_.data(), shuffles_.data(), weights_.data(), holds_two_pairs_}, to);
}

// Outputs past the last have no weights, and so come out black.
bool ColumnBlender::prepare_quads(const Taps& taps) {
  constexpr uint8_t kZero = 0x80;
  const int outputs = taps.visible().length;
  count_ = simd::round_up(simd::divide_up(outputs, Quads::kOutputs), Quads::kMultiple);
  length_ = taps.padded_length();
  holds_two_pairs_ = true;
  starts_.assign(count_, 0);
  shuffles_.assign(size_t{16} * count_, kZero);
  weights_.assign(size_t{Quads::kOutputs} * count_ * length_, 0);

  for (int first = 0; first < outputs; first += Quads::kOutputs) {
    const int last = std::min(first + Quads::kOutputs, outputs) - 1;
    const int start = starts_[first / Quads::kOutputs] = std::min(taps.start(first), taps.start(last));
    for (int output = first; output <= last; ++output) {
      const int offset = taps.start(output) - start;
      if (offset + 1 >= 16) return false;
      if (offset + 3 >= 16) holds_two_pairs_ = false;
      shuffles_[size_t{4} * output] = static_cast<uint8_t>(offset);
      shuffles_[size_t{4} * output + 2] = static_cast<uint8_t>(offset + 1);
      const int16_t* weights = taps.weights(output).data();
      for (size_t tap = 0; tap < static_cast<size_t>(length_); tap += 2) {
        std::copy_n(weights + tap, 2, &weights_[tap * Quads::kOutputs * count_ + size_t{2} * output]);
      }
    }
  }
  return true;
}

void ColumnBlender::prepare_wide(const Taps& taps) {
  count_ = taps.visible().length;
  length_ = simd::round_up(taps.padded_length(), WideTaps::kMultiple);
  starts_.resize(count_);
  weights_.assign(static_cast<size_t>(count_) * length_, 0);
  for (int output = 0; output < count_; ++output) {
    starts_[output] = taps.start(output);
    std::ranges::copy(taps.weights(output), &weights_[static_cast<size_t>(output) * length_]);
  }
}

}  // namespace headrace::image
