// Samples an image along a line, as Pillow's `transform` does: a point outside the image is the fill, and a
// filter's taps outside it repeat the edge.
//
// The source is one word per pixel, so that a tap is one load and not one for each plane.
#pragma once

#include "image/colour.simd.h"

namespace headrace::HEADRACE_TARGET {

inline void join_words(const image::MutableRows& from, ptrdiff_t count, uint32_t* to) {
  const uint8_t *red = from[0], *green = from[1], *blue = from[2];
  HEADRACE_VECTORISE
  for (ptrdiff_t i = 0; i < count; ++i) to[i] = red[i] | green[i] << 8 | blue[i] << 16;
}

inline void split_words(const uint32_t* from, ptrdiff_t count, const image::MutableRows& to) {
  uint8_t *red = to[0], *green = to[1], *blue = to[2];
  HEADRACE_VECTORISE
  for (ptrdiff_t i = 0; i < count; ++i) {
    red[i] = static_cast<uint8_t>(from[i]);
    green[i] = static_cast<uint8_t>(from[i] >> 8);
    blue[i] = static_cast<uint8_t>(from[i] >> 16);
  }
}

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

// Each is given a point inside the image.
struct Nearest {
  HEADRACE_INLINE static uint32_t at(const uint32_t* words, int width, int height, float x, float y) {
    return words[least(static_cast<int>(y), height - 1) * width + least(static_cast<int>(x), width - 1)];
  }
};

struct Bilinear {
  // Past the last column or row a tap reads what follows, and has no weight.
  HEADRACE_INLINE static uint32_t at(const uint32_t* words, int width, int height, float x, float y) {
    x = least(most(x - 0.5f, 0.f), width - 1.f);
    y = least(most(y - 0.5f, 0.f), height - 1.f);
    const int left = least(static_cast<int>(x), width - 1), top = least(static_cast<int>(y), height - 1);
    const int first = top * width + left;
    const uint32_t a = words[first], b = words[first + 1], c = words[first + width],
                   d = words[first + width + 1];
    return word_of([&](int channel) {
      const auto across = [&](uint32_t p, uint32_t q) {
        return linear(channel_of(p, channel), channel_of(q, channel), x - left);
      };
      return linear(across(a, b), across(c, d), y - top);
    });
  }
};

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

template <class Sampler>
[[gnu::flatten]] void sample_with(const image::Words& from, const image::Ray ray, int count,
                                  uint32_t* __restrict to) {
  const uint32_t* __restrict words = from.data;
  const int width = from.size.width, height = from.size.height;
  const uint32_t fill = words[width * height];
  for (int i = 0; i < count; ++i) {
    const float w = ray.w0 + i * ray.dw, x = (ray.x0 + i * ray.dx) / w, y = (ray.y0 + i * ray.dy) / w;
    // Any point, NaN too, is moved inside. That needs no branch, and the fill then replaces it.
    const float safe_x = least<float>(most(x, 0.f), width), safe_y = least<float>(most(y, 0.f), height);
    const uint32_t outside = ((x >= 0) & (x < width) & (y >= 0) & (y < height)) - 1u;
    to[i] = (Sampler::at(words, width, height, safe_x, safe_y) & ~outside) | (fill & outside);
  }
}

inline void sample(const image::Words& from, const image::Ray& ray, image::Filter filter, int width,
                   uint32_t* to) {
  if (filter == image::Filter::nearest) return sample_with<Nearest>(from, ray, width, to);
  if (filter == image::Filter::bicubic) return sample_with<Bicubic>(from, ray, width, to);
  sample_with<Bilinear>(from, ray, width, to);
}

}  // namespace headrace::HEADRACE_TARGET
