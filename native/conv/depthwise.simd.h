// Depthwise convolution of one row of outputs, with a vector of channels in each register.
//
// Seven neighbouring outputs are summed together. For the usual kernels and strides, a row of the kernel
// stays in registers, and each input is loaded once for all the outputs that it is part of. Any other layer
// goes one tap at a time. Both add the same terms in the same order.
#pragma once

#include "conv/epilogue.simd.h"
#include "conv/multiply.simd.h"

namespace headrace::HEADRACE_TARGET {

inline constexpr int kNeighbours = 7;  // It divides the widths of a network for images of 224 pixels.

// Adds `kTaps` columns of a kernel's row. Input i lies in the image's column `column + i * step`, and output
// n starts at input `n * kStride`.
template <int kTaps, int kStride, bool kMeetsPadding>
HEADRACE_INLINE void add_taps(Floats (&sums)[kNeighbours], const conv::SlidingRow& p, const float* row,
                              Index column, Index step, const float* weights, Index lanes) {
  Floats taps[kTaps];
  HEADRACE_UNROLL
  for (int t = 0; t < kTaps; ++t) taps[t] = load_floats(weights + t * kPanel);
  HEADRACE_UNROLL
  for (int i = 0; i < (kNeighbours - 1) * kStride + kTaps; ++i, column += step) {
    if (kMeetsPadding && static_cast<size_t>(column) >= static_cast<size_t>(p.width)) continue;
    const Floats input = load_first(row + column * p.pixel_stride, lanes);
    HEADRACE_UNROLL
    for (int n = 0; n < kNeighbours; ++n) {
      const int t = i - n * kStride;
      if (t >= 0 && t < kTaps) add_product(sums[n], input, taps[t]);
    }
  }
}

// Fetches the input below the outputs from `first` on, and the place of the next outputs. Each vector of
// channels takes a share in the order of addresses, since the processor does not foresee steps of a pixel.
template <int kStride>
HEADRACE_INLINE void fetch_ahead(const conv::SlidingRow& p, Index first, Index channel) {
  const Index input = (p.first_column + first * p.stride) * p.pixel_stride + channel * kNeighbours * kStride;
  for (Index r = p.rows; r < p.rows + p.rows_ahead; ++r) {
    HEADRACE_UNROLL
    for (Index i = 0; i < kNeighbours * kStride * kWidth; i += kLineFloats)
      prefetch(p.image, r * p.row_stride + input + i);
  }
  if (p.stream) return;
  const Index output = (first + kNeighbours) * p.result_pixel_stride + channel * kNeighbours;
  HEADRACE_UNROLL
  for (Index i = 0; i < kNeighbours * kWidth; i += kLineFloats) prefetch(p.result, output + i);
}

// The outputs from `first` on, for the channels from `begin` to `end`. With one tap, it takes any layer, and
// channels that do not fill a vector.
template <int kTaps, int kStride, bool kMeetsPadding>
[[gnu::noinline]] void depthwise_neighbours(const conv::SlidingRow p, const conv::DepthwiseFilters filters,
                                            const conv::Epilogue epilogue, Index first, Index begin,
                                            Index end) {
  const Index column = p.first_column + first * p.stride, columns = kTaps == 1 ? p.columns : kTaps;
  for (Index channel = begin; channel < end; channel += kWidth) {
    if (p.rows_ahead) fetch_ahead<kStride>(p, first, channel);
    const Index lanes = kTaps == 1 ? end - channel : kWidth;
    const float* weights = filters.weights + channel / kPanel * filters.panel_stride + channel % kPanel;
    Floats sums[kNeighbours];
    HEADRACE_UNROLL
    for (Floats& sum : sums) sum = load_floats(filters.bias + channel);
    for (Index r = 0; r < p.rows; ++r) {
      for (Index s = 0; s < columns; s += kTaps, weights += kTaps * kPanel) {
        add_taps<kTaps, kStride, kMeetsPadding>(sums, p, p.image + r * p.row_stride + channel,
                                                column + s * p.dilation, kTaps == 1 ? p.stride : 1, weights,
                                                lanes);
      }
    }
    HEADRACE_UNROLL
    for (int n = 0; n < kNeighbours; ++n) {
      if (kMeetsPadding && first + n >= p.outputs) break;
      const Index place = (first + n) * p.result_pixel_stride + channel;
      const Floats result = finished(sums[n], epilogue, place, lanes);
      if (p.stream) {
        stream_floats(p.result + place, result);
      } else {
        store_first(p.result + place, result, lanes);
      }
    }
  }
}

template <int kTaps, int kStride>
void depthwise_row(const conv::SlidingRow& p, const conv::DepthwiseFilters& filters,
                   const conv::Epilogue& epilogue) {
  const Index whole = kTaps == 1 ? 0 : p.channels / kWidth * kWidth;
  for (Index first = 0; first < p.outputs; first += kNeighbours) {
    const Index column = p.first_column + first * kStride;
    const bool inside = column >= 0 && column + (kNeighbours - 1) * kStride + kTaps <= p.width &&
                        first + kNeighbours <= p.outputs;
    if constexpr (kTaps > 1) {
      (inside ? depthwise_neighbours<kTaps, kStride, false>
              : depthwise_neighbours<kTaps, kStride, true>)(p, filters, epilogue, first, 0, whole);
    }
    if (whole < p.channels) depthwise_neighbours<1, 1, true>(p, filters, epilogue, first, whole, p.channels);
  }
}

inline void depthwise(const conv::SlidingRow& p, const conv::DepthwiseFilters& filters,
                      const conv::Epilogue& epilogue) {
  const auto is = [&](Index taps, Index stride) {
    return p.dilation == 1 && p.columns == taps && p.stride == stride;
  };
  if (is(3, 1)) return depthwise_row<3, 1>(p, filters, epilogue);
  if (is(3, 2)) return depthwise_row<3, 2>(p, filters, epilogue);
  if (is(5, 1)) return depthwise_row<5, 1>(p, filters, epilogue);
  if (is(5, 2)) return depthwise_row<5, 2>(p, filters, epilogue);
  if (is(7, 1)) return depthwise_row<7, 1>(p, filters, epilogue);
  depthwise_row<1, 1>(p, filters, epilogue);
}

}  // namespace headrace::HEADRACE_TARGET
