// Samples an image along a line, as Pillow's `transform` does: a point outside the image is the fill, and a
// filter's taps outside it repeat the edge.
//
// The source is one word per pixel, so that a tap is one load and not one for each plane.
#pragma once

#include "image/bicubic.simd.h"

namespace headrace::HEADRACE_TARGET {

HEADRACE_INLINE float channel_of(uint32_t word, int channel) {
  return static_cast<int>(word >> 8 * channel & 0xFF);
}

HEADRACE_INLINE float linear(float first, float second, float at) { return first + (second - first) * at; }

template <bool kPerspective>
[[gnu::flatten]] void sample_nearest(const image::WordImage from, const image::RowMapping& mapping, int start,
                                     int count, uint32_t* to) {
  const int width = from.size.width, height = from.size.height;
  uint32_t places[kChunk];
  for_each_point<kPerspective>(mapping, from.size, start, count, [&](int i, float x, float y, bool inside) {
    const int place = least(static_cast<int>(y), height - 1) * width + least(static_cast<int>(x), width - 1);
    places[i] = inside ? place : width * height;
  });
  // Volatile keeps these as plain loads, which beat the gather that a compiler would build from them.
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) to[i] = *static_cast<const volatile uint32_t*>(from.data + places[i]);
}

// Past the last column or row a tap reads what follows, and has no weight.
template <bool kPerspective>
[[gnu::flatten]] void sample_bilinear(const image::WordImage from, const image::RowMapping& mapping,
                                      int start, int count, uint32_t* to) {
  const int width = from.size.width, height = from.size.height;
  uint32_t places[kChunk], upper[2 * kChunk], lower[2 * kChunk];
  float across[kChunk], down[kChunk];
  for_each_point<kPerspective>(mapping, from.size, start, count, [&](int i, float x, float y, bool inside) {
    x = least(most(x - 0.5f, 0.f), width - 1.f);
    y = least(most(y - 0.5f, 0.f), height - 1.f);
    const int left = least(static_cast<int>(x), width - 1), top = least(static_cast<int>(y), height - 1);
    places[i] = inside ? top * width + left : width * height;
    across[i] = x - left;
    down[i] = y - top;
  });
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) {
    __builtin_memcpy(upper + 2 * i, from.data + places[i], 2 * sizeof(uint32_t));
    __builtin_memcpy(lower + 2 * i, from.data + places[i] + width, 2 * sizeof(uint32_t));
  }
  for (int i = 0; i < count; ++i) {
    const auto level = [&](int channel) {
      const auto row = [&](const uint32_t* pairs) {
        return linear(channel_of(pairs[2 * i], channel), channel_of(pairs[2 * i + 1], channel), across[i]);
      };
      return static_cast<int>(linear(row(upper), row(lower), down[i])) << 8 * channel;
    };
    to[i] = level(0) | level(1) | level(2);
  }
}

inline void sample(const image::WordImage& from, const image::RowMapping& mapping, image::Filter filter,
                   int width, uint32_t* to) {
  const bool flat = mapping.w0 == 1 && mapping.dw == 0;
  const auto sampler =
      filter == image::Filter::bicubic   ? (flat ? sample_bicubic<false> : sample_bicubic<true>)
      : filter == image::Filter::nearest ? (flat ? sample_nearest<false> : sample_nearest<true>)
                                         : (flat ? sample_bilinear<false> : sample_bilinear<true>);
  for (int start = 0; start < width; start += kChunk)
    sampler(from, mapping, start, least(kChunk, width - start), to + start);
}

}  // namespace headrace::HEADRACE_TARGET
