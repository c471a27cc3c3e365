// Sharpening and blurring. A blur runs down and then across, in 16 bits with six of them fractional, and
// adds the two pixels at each distance before it multiplies.
#pragma once

#include "image/colour.simd.h"
#include "simd/vector.h"

namespace headrace::HEADRACE_TARGET {

using image::kBlurFraction;

inline void sharpen(const uint8_t* from, ptrdiff_t stride, int width, float factor, uint8_t* to) {
  const uint8_t *above = from - stride, *below = from + stride;
  HEADRACE_VECTORISE
  for (ptrdiff_t x = 1; x < width - 1; ++x) {
    const uint16_t sum = above[x - 1] + above[x] + above[x + 1] + from[x - 1] + 5 * from[x] + from[x + 1] +
                         below[x - 1] + below[x] + below[x + 1];
    to[x] = blend(static_cast<uint16_t>(sum + 6) / 13, from[x], factor);
  }
}

inline void blur_down(const uint8_t* const* rows, const image::BlurTaps& taps, int width, int16_t* to) {
  constexpr int kStep = kBytes / 2;
  for (ptrdiff_t x = 0; x < width; x += 2 * kStep) {
    Vec sums[2] = {zero(), zero()};
    for (int i = 0; i <= taps.radius; ++i) {
      for (int half = 0; half < 2; ++half) {
        const Vec pair =
            add16(load_widened(rows[-i] + x + half * kStep), load_widened(rows[i] + x + half * kStep));
        sums[half] =
            add16(sums[half], scale16(mul16(pair, splat16(1 << kBlurFraction)), splat16(taps.weights[i])));
      }
    }
    store(to + x, sums[0]);
    store(to + x + kStep, sums[1]);
  }
}

inline void blur_across(const int16_t* from, const image::BlurTaps& taps, int width, uint8_t* to) {
  constexpr int kStep = kBytes / 2;
  for (ptrdiff_t x = 0; x < width; x += 2 * kStep) {
    Vec sums[2] = {splat16(1 << (kBlurFraction - 1)), splat16(1 << (kBlurFraction - 1))};
    for (int i = 0; i <= taps.radius; ++i) {
      for (int half = 0; half < 2; ++half) {
        const int16_t* centre = from + x + half * kStep;
        sums[half] =
            add16(sums[half], scale16(add16(load(centre - i), load(centre + i)), splat16(taps.weights[i])));
      }
    }
    store_halves(to + x, to + x + kStep,
                 pack16to8(shift_right_unsigned16<kBlurFraction>(sums[0]),
                           shift_right_unsigned16<kBlurFraction>(sums[1])));
  }
}

}  // namespace headrace::HEADRACE_TARGET
