// Adjustments of levels and colours. The arithmetic is Pillow's, except for hue, which is exact where
// Pillow's goes through 8-bit HSV.
//
// Each pixel stands alone, so most are plain loops that the compiler is told to vectorise. It does poorly
// with the way from bytes to floats and back, so those are written out, with the plain loop for the
// remainder.
#pragma once

#include "image/effect_kernels.h"
#include "simd/vector.h"

namespace headrace::HEADRACE_TARGET {

template <class T>
HEADRACE_INLINE T least(T a, T b) {
  return a < b ? a : b;
}

template <class T>
HEADRACE_INLINE T most(T a, T b) {
  return a > b ? a : b;
}

// Truncates, as Pillow does.
HEADRACE_INLINE uint8_t to_level(float value) {
  return static_cast<uint8_t>(static_cast<int>(least(most(value, 0.f), 255.f)));
}

HEADRACE_INLINE uint8_t blend(float base, float level, float factor) {
  return to_level(base + factor * (level - base));
}

HEADRACE_INLINE int grey(uint8_t red, uint8_t green, uint8_t blue) {
  return (red * 19595 + green * 38470 + blue * 7471 + (1 << 15)) >> 16;
}

HEADRACE_INLINE Vec grey(Vec red, Vec green, Vec blue) {
  const Vec sum = add32(madd16(red, splat32(19595)), madd16(add32(green, green), splat32(38470 / 2)));
  return shift_right32<16>(add32(sum, add32(madd16(blue, splat32(7471)), splat32(1 << 15))));
}

// Stores the 32-bit levels of `quarter(0)` to `quarter(3)` as one vector of bytes.
template <class Quarter>
HEADRACE_INLINE void store_levels(uint8_t* to, Quarter quarter) {
  store(to, pack32to8(quarter(0), quarter(1), quarter(2), quarter(3)));
}

inline void blend_with_level(uint8_t* levels, ptrdiff_t count, int level, float factor) {
  ptrdiff_t i = 0;
  for (; i + kBytes <= count; i += kBytes) {
    store_levels(levels + i, [&](int q) {
      return mix32(splat32(level), load_widened32(levels + i + q * kFloats), factor);
    });
  }
  for (; i < count; ++i) levels[i] = blend(level, levels[i], factor);
}

inline void look_up(uint8_t* levels, ptrdiff_t count, const uint8_t* table) {
  ptrdiff_t i = 0;
  for (; i + kBytes <= count; i += kBytes) store(levels + i, look_up8(table, load(levels + i)));
  for (; i < count; ++i) levels[i] = table[levels[i]];
}

inline void keep_bits(uint8_t* levels, ptrdiff_t count, uint8_t mask) {
  HEADRACE_VECTORISE
  for (ptrdiff_t i = 0; i < count; ++i) levels[i] &= mask;
}

inline void invert_from(uint8_t* levels, ptrdiff_t count, uint8_t threshold) {
  HEADRACE_VECTORISE
  for (ptrdiff_t i = 0; i < count; ++i) levels[i] ^= levels[i] < threshold ? 0 : 0xFF;
}

inline void saturate(const image::MutableRows& pixels, ptrdiff_t count, float factor) {
  uint8_t *red = pixels[0], *green = pixels[1], *blue = pixels[2];
  ptrdiff_t i = 0;
  for (; i + kBytes <= count; i += kBytes) {
    const auto at = [&](const uint8_t* plane, int q) { return load_widened32(plane + i + q * kFloats); };
    const auto grey_at = [&](int q) { return grey(at(red, q), at(green, q), at(blue, q)); };
    const Vec greys[] = {grey_at(0), grey_at(1), grey_at(2), grey_at(3)};
    for (uint8_t* plane : {red, green, blue}) {
      store_levels(plane + i,
                   [&](int q) { return factor == 0 ? greys[q] : mix32(greys[q], at(plane, q), factor); });
    }
  }
  for (; i < count; ++i) {
    const float base = grey(red[i], green[i], blue[i]);
    red[i] = blend(base, red[i], factor);
    green[i] = blend(base, green[i], factor);
    blue[i] = blend(base, blue[i], factor);
  }
}

// A hue is a place on a hexagon whose sides are as long as the chroma. Counted in levels along those sides,
// turning it needs no division, and fits 16 bits.
inline void turn_hue(const image::MutableRows& pixels, ptrdiff_t count, float turns) {
  uint8_t *red = pixels[0], *green = pixels[1], *blue = pixels[2];
  const auto sides = static_cast<uint16_t>((turns < 0 ? turns + 1 : turns) * (6 << 12));
  HEADRACE_VECTORISE
  for (ptrdiff_t i = 0; i < count; ++i) {
    const int16_t r = red[i], g = green[i], b = blue[i];
    const int16_t top = most(r, most(g, b)), chroma = top - least(r, least(g, b)), around = 6 * chroma;
    const auto wrapped = [&](int16_t place) -> int16_t { return place >= around ? place - around : place; };
    const int16_t near_red = g - b + (g < b ? around : 0), near_green = 2 * chroma + b - r,
                  near_blue = 4 * chroma + r - g;
    const uint16_t halves = static_cast<uint32_t>(static_cast<uint16_t>(chroma << 5)) * sides >> 16;
    const int16_t hue = wrapped((r == top   ? near_red
                                 : g == top ? near_green
                                            : near_blue) +
                                ((halves + 1) >> 1));
    const auto level = [&](int16_t offset) -> uint8_t {
      const int16_t place = wrapped(hue + offset * chroma);
      return top - most<int16_t>(least(least<int16_t>(place, 4 * chroma - place), chroma), 0);
    };
    red[i] = level(5);
    green[i] = level(3);
    blue[i] = level(1);
  }
}

inline void scale_floats(const float* from, ptrdiff_t count, float scale, float bias, float* to) {
  HEADRACE_VECTORISE
  for (ptrdiff_t i = 0; i < count; ++i) to[i] = from[i] * scale + bias;
}

inline void add_weighted(const uint8_t* levels, ptrdiff_t count, float weight, float* sums) {
  HEADRACE_VECTORISE
  for (ptrdiff_t i = 0; i < count; ++i) sums[i] += weight * levels[i];
}

inline void truncate(const float* sums, ptrdiff_t count, uint8_t* levels) {
  HEADRACE_VECTORISE
  for (ptrdiff_t i = 0; i < count; ++i) levels[i] = to_level(sums[i]);
}

inline uint64_t sum_grey(const image::MutableRows& pixels, ptrdiff_t count) {
  constexpr ptrdiff_t kPart = 1 << 20;  // Its sum fits 32 bits.
  const uint8_t *red = pixels[0], *green = pixels[1], *blue = pixels[2];
  uint64_t total = 0;
  for (ptrdiff_t start = 0; start < count; start += kPart) {
    uint32_t sum = 0;
    for (ptrdiff_t i = start, end = least(start + kPart, count); i < end; ++i)
      sum += grey(red[i], green[i], blue[i]);
    total += sum;
  }
  return total;
}

inline void widen_range(const uint8_t* levels, ptrdiff_t count, uint8_t& low, uint8_t& high) {
  uint8_t lowest = low, highest = high;
  for (ptrdiff_t i = 0; i < count; ++i) {
    lowest = least(lowest, levels[i]);
    highest = most(highest, levels[i]);
  }
  low = lowest;
  high = highest;
}

}  // namespace headrace::HEADRACE_TARGET
