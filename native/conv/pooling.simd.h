// Pooling of channels-last images, with a vector of channels in each register.
#pragma once

#include "conv/kernels.h"
#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

using conv::Index;

// `kVectors` of channels at once, so that they do not wait for one another. A NaN wins, as in PyTorch.
template <int kVectors>
HEADRACE_INLINE void max_of_window(const conv::SlidingRow& p, const float* corner, Index columns, float* to,
                                   Index lanes) {
  Floats best[kVectors];
  HEADRACE_UNROLL
  for (Floats& each : best) each = splat(-__builtin_inff());
  for (Index r = 0; r < p.rows; ++r) {
    for (Index s = 0; s < columns; ++s) {
      HEADRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Floats value = load_first(corner + r * p.row_stride + s * p.pixel_stride + v * kWidth, lanes);
        best[v] = value != value ? value : at_least(best[v], value);
      }
    }
  }
  HEADRACE_UNROLL
  for (int v = 0; v < kVectors; ++v) store_first(to + v * kWidth, best[v], lanes);
}

inline void max_pool(const conv::SlidingRow& row) {
  constexpr int kVectors = 4;
  const conv::SlidingRow p = row;
  for (Index output = 0; output < p.outputs; ++output) {
    const Index start = p.first_column + output * p.stride, first = start < 0 ? 0 : start;
    const Index columns = (start + p.columns < p.width ? start + p.columns : p.width) - first;
    const float* corner = p.image + first * p.pixel_stride;
    float* to = p.result + output * p.result_pixel_stride;
    Index channel = 0;
    for (; channel + kVectors * kWidth <= p.channels; channel += kVectors * kWidth)
      max_of_window<kVectors>(p, corner + channel, columns, to + channel, kWidth);
    for (; channel < p.channels; channel += kWidth)
      max_of_window<1>(p, corner + channel, columns, to + channel, p.channels - channel);
  }
}

// Each row is summed apart, so that rounding errors grow with the sides and not with the area.
inline void average(const conv::Patch<const float>& image, Index channels, float* to) {
  const float pixels = static_cast<float>(image.bottom) * image.right;
  for (Index channel = 0; channel < channels; channel += kWidth) {
    const Index lanes = channels - channel;
    Floats total = {};
    for (Index i = 0; i < image.bottom; ++i) {
      Floats row = {};
      for (Index j = 0; j < image.right; ++j)
        row += load_first(image.data + i * image.row_stride + j * image.column_stride + channel, lanes);
      total += row;
    }
    store_first(to + channel, total / pixels, lanes);
  }
}

}  // namespace headrace::HEADRACE_TARGET
