// The two halves of a separable resize. Both bring pixels together in pairs, so that one `madd16` applies two
// taps. The usual counts of pairs are template arguments, which keeps the weights in registers; 0 means any
// count.
#pragma once

#include <algorithm>

#include "image/kernels.h"
#include "simd/vector.h"

namespace headrace::HEADRACE_TARGET {

inline constexpr int32_t kHalfLevel = 1 << (image::kWeightBits - 1);

HEADRACE_INLINE Vec to_levels(Vec sums) { return shift_right32<image::kWeightBits>(sums); }

// A kernel's own copy of its rows, which its stores cannot alias. It is made one pointer at a time, since a
// wider load would wait for the caller's stores to reach the cache.
template <class Pointer>
HEADRACE_INLINE std::array<Pointer, image::kChannels> own(const std::array<Pointer, image::kChannels>& rows) {
  Pointer red = rows[0], green = rows[1], blue = rows[2];
  asm("" : "+r"(red), "+r"(green), "+r"(blue));
  return {red, green, blue};
}

template <int Pairs>
HEADRACE_INLINE void blend_row_pairs(image::MutableRows from, const image::RowTaps& taps, int width,
                                     const image::MutableRows to) {
  const int pairs = Pairs ? Pairs : taps.pairs;
  const auto weights_of = [weights = taps.weights](ptrdiff_t pair) {
    int32_t both;
    __builtin_memcpy(&both, weights + 2 * pair, sizeof both);
    return splat32(both);
  };
  Vec known_weights[Pairs + 1];
  ptrdiff_t known_offsets[2 * Pairs + 1];
  for (int pair = 0; pair < Pairs; ++pair) known_weights[pair] = weights_of(pair);
  for (int tap = 0; tap < 2 * Pairs; ++tap) known_offsets[tap] = taps.offsets[tap];
  const ptrdiff_t* offsets = Pairs ? known_offsets : taps.offsets;

  for (ptrdiff_t x = 0; x < width; x += kBytes) {
#pragma GCC unroll 3
    for (int c = 0; c < image::kChannels; ++c) {
      const uint8_t* column = from[c];
      from[c] += kBytes;
      Vec sums[4] = {splat32(kHalfLevel), splat32(kHalfLevel), splat32(kHalfLevel), splat32(kHalfLevel)};
      for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
        const Vec both = Pairs ? known_weights[pair] : weights_of(pair);
        const Vec upper = load(column + offsets[2 * pair]), lower = load(column + offsets[2 * pair + 1]);
        const Vec low = zip_low8(upper, lower), high = zip_high8(upper, lower);
        sums[0] = add_madd16(sums[0], zip_low8(low, zero()), both);
        sums[1] = add_madd16(sums[1], zip_high8(low, zero()), both);
        sums[2] = add_madd16(sums[2], zip_low8(high, zero()), both);
        sums[3] = add_madd16(sums[3], zip_high8(high, zero()), both);
      }
      store(to[c] + x, pack16to8(pack32to16(to_levels(sums[0]), to_levels(sums[1])),
                                 pack32to16(to_levels(sums[2]), to_levels(sums[3]))));
    }
  }
}

inline void blend_rows(const image::MutableRows& from, const image::RowTaps& taps, int width,
                       const image::MutableRows& to) {
  switch (taps.pairs) {
    case 1:
      return blend_row_pairs<1>(own(from), taps, width, own(to));
    case 2:
      return blend_row_pairs<2>(own(from), taps, width, own(to));
    case 3:
      return blend_row_pairs<3>(own(from), taps, width, own(to));
    default:
      return blend_row_pairs<0>(own(from), taps, width, own(to));
  }
}

// The weighted sums of kFloats neighbouring outputs.
struct Sums {
  Vec of[image::kChannels] = {splat32(kHalfLevel), splat32(kHalfLevel), splat32(kHalfLevel)};
};

// `sums_at(x)` gives those from output x on.
template <class SumsAt>
HEADRACE_INLINE void write_sums(int count, const image::MutableRows& rows, SumsAt sums_at) {
  const image::MutableRows to = own(rows);
  for (ptrdiff_t x = 0; x < count; x += kBytes) {
    Sums parts[4];
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) parts[part] = sums_at(x + part * kFloats);
#pragma GCC unroll 3
    for (int c = 0; c < image::kChannels; ++c) {
      store(to[c] + x, pack32to8(to_levels(parts[0].of[c]), to_levels(parts[1].of[c]),
                                 to_levels(parts[2].of[c]), to_levels(parts[3].of[c])));
    }
  }
}

// Writes a whole cache line of each plane at a time.
template <class SumsAt>
HEADRACE_INLINE void write_sums(int count, const image::FloatRows& rows, SumsAt sums_at) {
  constexpr int kParts = simd::kCacheLine / kBytes;
  float* const red = rows.red;
  const ptrdiff_t plane_length = rows.plane_length;
  const std::array scale = rows.scale, bias = rows.bias;
  for (ptrdiff_t x = 0; x < count; x += kParts * kFloats) {
    Sums parts[kParts];
#pragma GCC unroll 4
    for (int part = 0; part < kParts; ++part) parts[part] = sums_at(x + part * kFloats);
#pragma GCC unroll 3
    for (int c = 0; c < image::kChannels; ++c) {
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part) {
        const Vec levels = clamp32(to_levels(parts[part].of[c]), 0, UINT8_MAX);
        stream(red + c * plane_length + x + part * kFloats, scaled_floats(levels, scale[c], bias[c]));
      }
    }
  }
}

// One load of a row serves `PerLoad` pairs.
template <int Pairs, int PerLoad>
HEADRACE_INLINE Sums narrow_sums(const image::Rows& from, const image::NarrowTaps& taps, ptrdiff_t x) {
  const int pairs = Pairs ? Pairs : taps.pairs;
  const Vec first_places = load(taps.places + 2 * x);
  const int32_t* starts = taps.starts + static_cast<size_t>(x) / (kPickBytes / 4);
  Sums sums;
  const auto add_pairs = [&](ptrdiff_t pair, int count) __attribute__((always_inline)) {
#pragma GCC unroll 3
    for (int c = 0; c < image::kChannels; ++c) {
      const Vec pixels = load_for_picking(from[c] + 2 * pair, starts);
#pragma GCC unroll 4
      for (int i = 0; i < count; ++i) {
        const Vec places = add16(first_places, splat16(static_cast<int16_t>(2 * i)));
        const Vec weights = load(taps.weights + 2 * ((pair + i) * taps.count + x));
        sums.of[c] = add_madd16(sums.of[c], pick_widened(pixels, places), weights);
      }
    }
  };
  ptrdiff_t pair = 0;
  for (; pair + PerLoad <= pairs; pair += PerLoad) add_pairs(pair, PerLoad);
  if (pair < pairs) add_pairs(pair, 1);
  return sums;
}

template <int Pairs, int PerLoad, class Output>
void blend_narrow_pairs(const image::Rows& rows, const image::NarrowTaps& layout, const Output& to) {
  const image::Rows from = own(rows);
  const image::NarrowTaps taps = layout;
  write_sums(taps.outputs, to, [&](ptrdiff_t x) __attribute__((always_inline)) {
    return narrow_sums<Pairs, PerLoad>(from, taps, x);
  });
}

template <class Output>
void blend_narrow(const image::Rows& from, const image::NarrowTaps& taps, const Output& to) {
  if (taps.pairs == 1) return blend_narrow_pairs<1, 1>(from, taps, to);
  if (!taps.holds_two_pairs) return blend_narrow_pairs<0, 1>(from, taps, to);
  switch (taps.pairs) {
    case 2:
      return blend_narrow_pairs<2, 2>(from, taps, to);
    case 3:
      return blend_narrow_pairs<3, 2>(from, taps, to);
    default:
      return blend_narrow_pairs<0, 2>(from, taps, to);
  }
}

// A lane sums the taps of one output in four parts. Four such vectors then fold into one of whole sums.
HEADRACE_INLINE Sums wide_sums(const image::Rows& from, const image::WideTaps& taps, ptrdiff_t x) {
  const auto fold = [](Vec a, Vec b) { return add32(evens32(a, b), odds32(a, b)); };
  const ptrdiff_t quads = taps.count / 4;
  const auto parts_of = [&](ptrdiff_t member) __attribute__((always_inline)) {
    const ptrdiff_t slot = member * quads + x / 4;
    Sums parts{{zero(), zero(), zero()}};
    for (ptrdiff_t tap = 0; tap < taps.length; tap += 16) {
      const int16_t* weights = taps.weights + tap * taps.count + 8 * slot;
      const Vec low = load(weights), high = load(weights + 8 * taps.count);
#pragma GCC unroll 3
      for (int c = 0; c < image::kChannels; ++c) {
        const Vec pixels = load_lanes(from[c] + tap, taps.starts + slot);
        parts.of[c] = add32(
            parts.of[c], add_madd16(madd16(zip_low8(pixels, zero()), low), zip_high8(pixels, zero()), high));
      }
    }
    return parts;
  };
  const Sums members[] = {parts_of(0), parts_of(1), parts_of(2), parts_of(3)};
  Sums sums;
#pragma GCC unroll 3
  for (int c = 0; c < image::kChannels; ++c) {
    sums.of[c] = add32(
        sums.of[c], fold(fold(members[0].of[c], members[1].of[c]), fold(members[2].of[c], members[3].of[c])));
  }
  return sums;
}

inline void blend_wide(const image::Rows& from, const image::WideTaps& taps, const image::MutableRows& to) {
  write_sums(taps.outputs, to,
             [&](ptrdiff_t x) __attribute__((noinline)) { return wide_sums(from, taps, x); });
}

}  // namespace headrace::HEADRACE_TARGET
