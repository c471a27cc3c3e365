#include "image/column_blender.h"

#include <algorithm>

namespace headrace::image {
namespace {

template <class T>
T* filled(system::Scratch& memory, size_t count, T value) {
  T* values = reinterpret_cast<T*>(memory.take(count * sizeof(T)).data());
  std::fill_n(values, count, value);
  return values;
}

}  // namespace

// In both layouts, outputs past the last have no weights, and so come out black.
void ColumnBlender::prepare(const Taps& taps) {
  is_wide_ = !prepare_narrow(taps);
  if (is_wide_) prepare_wide(taps);
  const int bytes_read = is_wide_ ? wide_.length : taps.padded_length() - 2 + kernels_.pick_bytes;
  overreach_ = std::ranges::max(starts_) + bytes_read - taps.needed().length;
}

bool ColumnBlender::prepare_narrow(const Taps& taps) {
  const int outputs = taps.visible().length, count = simd::round_up(outputs, kOutputMultiple);
  const int pairs = taps.padded_length() / 2, reach = kernels_.pick_bytes, group_size = reach / 4;
  starts_.assign(count / group_size, 0);
  auto* places = filled<uint16_t>(places_, size_t{2} * count, NarrowTaps::kWiden);

  int farthest = 0;
  for (int first = 0, group = 0; first < outputs; first += group_size, ++group) {
    const int last = std::min(first + group_size, outputs) - 1;
    const int start = starts_[group] = std::min(taps.start(first), taps.start(last));
    farthest = std::max({farthest, taps.start(first) - start, taps.start(last) - start});
    if (farthest + 2 > reach) return false;
    for (ptrdiff_t output = first; output <= last; ++output) {
      const int place = NarrowTaps::kWiden + taps.start(output) - start;
      places[2 * output] = static_cast<uint16_t>(place);
      places[2 * output + 1] = static_cast<uint16_t>(place + 1);
    }
  }

  auto* weights = filled<int16_t>(weights_, size_t{2} * count * pairs, 0);
  for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
    for (int output = 0; output < outputs; ++output)
      std::copy_n(taps.weights(output).data() + 2 * pair, 2, weights + 2 * (pair * count + output));
  }
  narrow_ = {outputs, count, pairs, starts_.data(), places, weights, farthest + 4 <= reach};
  return true;
}

void ColumnBlender::prepare_wide(const Taps& taps) {
  const int outputs = taps.visible().length, count = simd::round_up(outputs, kOutputMultiple);
  const int length = simd::round_up(taps.padded_length(), WideTaps::kMultiple);
  starts_.assign(count, 0);
  auto* weights = filled<int16_t>(weights_, static_cast<size_t>(count) * length, 0);
  for (int output = 0; output < outputs; ++output) {
    const size_t slot = output % 4 * (count / 4) + output / 4;
    starts_[slot] = taps.start(output);
    const std::span<const int16_t> own = taps.weights(output);
    for (size_t tap = 0; tap < own.size(); ++tap) weights[8 * (tap / 8 * count + slot) + tap % 8] = own[tap];
  }
  wide_ = {outputs, count, length, starts_.data(), weights};
}

}  // namespace headrace::image
