// Pooling of channels-last images, with a vector of channels in each register.
#pragma once

#include "conv/kernels.h"
#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

using conv::Index;

// A NaN wins, as in PyTorch.
HEADRACE_INLINE Floats larger(Floats best, Floats v) { return (v > best) | (v != v) ? v : best; }

inline void max_pool(const conv::SlidingRow& row) {
  const conv::SlidingRow p = row;
  for (Index output = 0; output < p.outputs; ++output) {
    const Index start = p.first_column + output * p.stride;
    const Index first = start < 0 ? 0 : start,
                end = start + p.columns < p.width ? start + p.columns : p.width;
    for (Index channel = 0; channel < p.channels; channel += kWidth) {
      const Index lanes = p.channels - channel;
      Floats best = splat(-__builtin_inff());
      for (Index r = 0; r < p.rows; ++r) {
        for (Index column = first; column < end; ++column)
          best =
              larger(best, load_first(p.image + r * p.row_stride + column * p.pixel_stride + channel, lanes));
      }
      store_first(p.result + output * p.result_pixel_stride + channel, best, lanes);
    }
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
