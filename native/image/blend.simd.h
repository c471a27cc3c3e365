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

template <int Pairs>
void blend_row_pairs(const image::Planes source, std::span<const int16_t> weights, int width,
                     const image::MutableRows to) {
  const int last = static_cast<int>(weights.size()) - 1, pairs = Pairs ? Pairs : last / 2 + 1;
  const auto weights_of = [data = weights.data()](int pair) {
    int32_t both;
    __builtin_memcpy(&both, data + 2 * pair, sizeof both);
    return splat32(both);
  };
  Vec known[Pairs + 1];
  for (int pair = 0; pair < Pairs; ++pair) known[pair] = weights_of(pair);

  for (int c = 0; c < image::kChannels; ++c) {
    for (int x = 0; x < width; x += kBytes) {
      Vec sums[4] = {splat32(kHalfLevel), splat32(kHalfLevel), splat32(kHalfLevel), splat32(kHalfLevel)};
      for (int pair = 0; pair < pairs; ++pair) {
        const Vec both = Pairs ? known[pair] : weights_of(pair);
        const Vec upper = load(source.origin[c] + 2 * pair * source.stride + x);
        const Vec lower = load(source.origin[c] + std::min(2 * pair + 1, last) * source.stride + x);
        const Vec low = zip_low8(upper, lower), high = zip_high8(upper, lower);
        sums[0] = add32(sums[0], madd16(zip_low8(low, zero()), both));
        sums[1] = add32(sums[1], madd16(zip_high8(low, zero()), both));
        sums[2] = add32(sums[2], madd16(zip_low8(high, zero()), both));
        sums[3] = add32(sums[3], madd16(zip_high8(high, zero()), both));
      }
      store(to[c] + x, pack16to8(pack32to16(to_levels(sums[0]), to_levels(sums[1])),
                                 pack32to16(to_levels(sums[2]), to_levels(sums[3]))));
    }
  }
}

inline void blend_rows(const image::Planes& source, std::span<const int16_t> weights, int width,
                       const image::MutableRows& to) {
  switch ((weights.size() + 1) / 2) {
    case 1:
      return blend_row_pairs<1>(source, weights, width, to);
    case 2:
      return blend_row_pairs<2>(source, weights, width, to);
    case 3:
      return blend_row_pairs<3>(source, weights, width, to);
    default:
      return blend_row_pairs<0>(source, weights, width, to);
  }
}

// One load of a row serves `PerLoad` pairs.
template <int Pairs, int PerLoad>
void blend_quad_pairs(const image::Rows from, const image::Quads quads, const image::MutableRows to) {
  const int pairs = Pairs ? Pairs : quads.pairs;
  for (int first = 0; first < quads.count; first += 4 * kLanes) {
    Vec levels[image::kChannels][4];
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      const ptrdiff_t quad = first + part * kLanes;
      const Vec shuffle = load(quads.shuffles + 16 * quad),
                shuffles[] = {shuffle, add16(shuffle, splat16(2))};
      Vec sums[image::kChannels] = {splat32(kHalfLevel), splat32(kHalfLevel), splat32(kHalfLevel)};
      const auto add_pairs = [&](ptrdiff_t pair, int count) __attribute__((always_inline)) {
#pragma GCC unroll 3
        for (int c = 0; c < image::kChannels; ++c) {
          const Vec pixels = load_lanes(from[c] + 2 * pair, quads.starts + quad);
          for (int i = 0; i < count; ++i) {
            const Vec weights = load(quads.weights + 8 * ((pair + i) * quads.count + quad));
            sums[c] = add32(sums[c], madd16(shuffle8(pixels, shuffles[i]), weights));
          }
        }
      };
      ptrdiff_t pair = 0;
      for (; pair + PerLoad <= pairs; pair += PerLoad) add_pairs(pair, PerLoad);
      if (pair < pairs) add_pairs(pair, 1);
#pragma GCC unroll 3
      for (int c = 0; c < image::kChannels; ++c) levels[c][part] = to_levels(sums[c]);
    }
#pragma GCC unroll 3
    for (int c = 0; c < image::kChannels; ++c) {
      store(to[c] + image::Quads::kOutputs * first,
            pack32to8(levels[c][0], levels[c][1], levels[c][2], levels[c][3]));
    }
  }
}

inline void blend_quads(const image::Rows& from, const image::Quads& quads, const image::MutableRows& to) {
  if (quads.pairs == 1) return blend_quad_pairs<1, 1>(from, quads, to);
  if (!quads.holds_two_pairs) return blend_quad_pairs<0, 1>(from, quads, to);
  switch (quads.pairs) {
    case 2:
      return blend_quad_pairs<2, 2>(from, quads, to);
    case 3:
      return blend_quad_pairs<3, 2>(from, quads, to);
    case 4:
      return blend_quad_pairs<4, 2>(from, quads, to);
    default:
      return blend_quad_pairs<0, 2>(from, quads, to);
  }
}

inline void blend_wide(const image::Rows& from, const image::WideTaps& taps, const image::MutableRows& to) {
  for (int c = 0; c < image::kChannels; ++c) {
    for (ptrdiff_t x = 0; x < taps.count; ++x) {
      const uint8_t* pixels = from[c] + taps.starts[x];
      const int16_t* weights = taps.weights + x * taps.length;
      Vec sums = zero();
      for (int tap = 0; tap < taps.length; tap += kBytes / 2) {
        sums = add32(sums, madd16(load_widened(pixels + tap), load(weights + tap)));
      }
      int32_t parts[kBytes / 4], sum = kHalfLevel;
      store(parts, sums);
      for (const int32_t part : parts) sum += part;
      to[c][x] = static_cast<uint8_t>(std::clamp(sum >> image::kWeightBits, 0, 255));
    }
  }
}

}  // namespace headrace::HEADRACE_TARGET
