// Samples an image along a line, as Pillow's `transform` does: a point outside the image is the fill, and a
// filter's taps outside it repeat the edge.
//
// The source is one word per pixel, so that a tap is one load and not one for each plane.
#pragma once

#include "image/colour.simd.h"

namespace headrace::HEADRACE_TARGET {

HEADRACE_INLINE float channel_of(uint32_t word, int channel) {
  return static_cast<int>(word >> 8 * channel & 0xFF);
}

// `level(channel)` for each channel, truncated.
template <class Level>
HEADRACE_INLINE uint32_t word_of(Level level) {
  const auto byte = [&](int channel) {
    return static_cast<int>(least(most(level(channel), 0.f), 255.f)) << 8 * channel;
  };
  return byte(0) | byte(1) | byte(2);
}

HEADRACE_INLINE float linear(float first, float second, float at) { return first + (second - first) * at; }

HEADRACE_INLINE float cubic(float before, float first, float second, float after, float at) {
  const float bend = 2 * (before - first) + second - after, twist = first - before - second + after;
  return first + at * (second - before + at * (bend + at * twist));
}

// A row is sampled in chunks, in separate loops, since only the one that loads the taps cannot be vectorised.
inline constexpr int kChunk = 256;

// Calls `visit(i, x, y, inside)` with each point moved into the image, which needs no branch even for NaN.
template <bool kPerspective, class Visit>
HEADRACE_INLINE void for_each_point(const image::Ray ray, image::Size size, int start, int count,
                                    Visit visit) {
  const float width = size.width, height = size.height;
  for (int i = 0; i < count; ++i) {
    const float at = start + i, w = kPerspective ? ray.w0 + at * ray.dw : 1;
    const float x = (ray.x0 + at * ray.dx) / w, y = (ray.y0 + at * ray.dy) / w;
    visit(i, least(most(x, 0.f), width), least(most(y, 0.f), height),
          (x >= 0) & (x < width) & (y >= 0) & (y < height));
  }
}

template <bool kPerspective>
[[gnu::flatten]] void sample_nearest(const image::Words from, const image::Ray& ray, int start, int count,
                                     uint32_t* to) {
  const int width = from.size.width, height = from.size.height;
  uint32_t places[kChunk];
  for_each_point<kPerspective>(ray, from.size, start, count, [&](int i, float x, float y, bool inside) {
    const int place = least(static_cast<int>(y), height - 1) * width + least(static_cast<int>(x), width - 1);
    places[i] = inside ? place : width * height;
  });
  // Volatile keeps these as plain loads, which beat the gather that a compiler would build from them.
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) to[i] = *static_cast<const volatile uint32_t*>(from.data + places[i]);
}

// Past the last column or row a tap reads what follows, and has no weight.
template <bool kPerspective>
[[gnu::flatten]] void sample_bilinear(const image::Words from, const image::Ray& ray, int start, int count,
                                      uint32_t* to) {
  const int width = from.size.width, height = from.size.height;
  uint32_t places[kChunk], upper[2 * kChunk], lower[2 * kChunk];
  float across[kChunk], down[kChunk];
  for_each_point<kPerspective>(ray, from.size, start, count, [&](int i, float x, float y, bool inside) {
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

struct Bicubic {
  struct Levels {
    float red, green, blue;
  };

  HEADRACE_INLINE static Levels across(const uint32_t* words, int row, int width, int left, float at) {
    const auto tap = [&](int i) { return words[row * width + least(most(left + i, 0), width - 1)]; };
    const uint32_t a = tap(-1), b = tap(0), c = tap(1), d = tap(2);
    const auto level = [&](int i) {
      return cubic(channel_of(a, i), channel_of(b, i), channel_of(c, i), channel_of(d, i), at);
    };
    return {level(0), level(1), level(2)};
  }

  HEADRACE_INLINE static uint32_t at(const uint32_t* words, int width, int height, float x, float y) {
    const int left = static_cast<int>(x + 0.5f) - 1, top = static_cast<int>(y + 0.5f) - 1;
    const auto row = [&](int i) {
      return across(words, least(most(top + i, 0), height - 1), width, left, x - 0.5f - left);
    };
    const Levels a = row(-1), b = row(0), c = row(1), d = row(2);
    const float down = y - 0.5f - top;
    const float red = cubic(a.red, b.red, c.red, d.red, down),
                green = cubic(a.green, b.green, c.green, d.green, down);
    const float blue = cubic(a.blue, b.blue, c.blue, d.blue, down);
    return word_of([&](int channel) { return channel == 0 ? red : channel == 1 ? green : blue; });
  }
};

[[gnu::flatten]] inline void sample_bicubic(const image::Words from, const image::Ray& ray, int start,
                                            int count, uint32_t* __restrict to) {
  const uint32_t* __restrict words = from.data;
  const int width = from.size.width, height = from.size.height;
  const uint32_t fill = words[width * height];
  for_each_point<true>(ray, from.size, start, count, [&](int i, float x, float y, bool inside) {
    const uint32_t outside = inside - 1u;
    to[i] = (Bicubic::at(words, width, height, x, y) & ~outside) | (fill & outside);
  });
}

inline void sample(const image::Words& from, const image::Ray& ray, image::Filter filter, int width,
                   uint32_t* to) {
  const bool flat = ray.w0 == 1 && ray.dw == 0;
  const auto sampler = filter == image::Filter::bicubic ? sample_bicubic
                       : filter == image::Filter::nearest
                           ? (flat ? sample_nearest<false> : sample_nearest<true>)
                           : (flat ? sample_bilinear<false> : sample_bilinear<true>);
  for (int start = 0; start < width; start += kChunk)
    sampler(from, ray, start, least(kChunk, width - start), to + start);
}

}  // namespace headrace::HEADRACE_TARGET
