// Chroma upsampling with libjpeg's triangle filter, and YCbCr to RGB with its rounding.
// A vector of pixels is widened to two of 16 bits, which hold the low and the high half of each lane.
#pragma once

#include "jpeg/kernels.h"
#include "simd/vector.h"

namespace headrace::HEADRACE_TARGET {

inline constexpr int kNoColour = 128;

struct Halves {
  Vec low, high;
};

HEADRACE_INLINE Halves widened(Vec bytes) { return {zip_low8(bytes, zero()), zip_high8(bytes, zero())}; }

// Two weights, repeated, for `madd8`.
HEADRACE_INLINE Vec splat_bytes(int first, int second) {
  return splat16(static_cast<int16_t>(first | second << 8));
}

// For each pixel of a half, where chroma is halved across: the sample that it lies in, and the nearer of that
// one's neighbours. They are counted from the sample before the first that a stretch of pixels lies in.
inline constexpr auto kSamplePairs = [] {
  std::array<std::array<uint8_t, kBytes>, 2> pairs{};
  for (int pixel = 0; pixel < kBytes; ++pixel) {
    uint8_t* pair = &pairs[pixel / 8 % 2][pixel / 16 * 16 + pixel % 8 * 2];
    pair[0] = static_cast<uint8_t>(1 + pixel % kPickBytes / 2);
    pair[1] = static_cast<uint8_t>(pixel % 2 ? pair[0] + 1 : pair[0] - 1);
  }
  return pairs;
}();

HEADRACE_INLINE Halves load_sample_pairs(const uint8_t* row, ptrdiff_t x) {
  static constexpr int32_t kStretches[] = {0, kPickBytes / 2};
  const Vec samples = load_for_picking(row + (x >> 1) - 1, kStretches);
  return {pick(samples, load(kSamplePairs[0].data())), pick(samples, load(kSamplePairs[1].data()))};
}

// libjpeg alternates its rounding between neighbours, so even and odd pixels have biases of their own.
template <int Shift>
HEADRACE_INLINE Halves descale(Vec low, Vec high, int even_bias, int odd_bias) {
  const Vec biases = splat_pair(even_bias - (kNoColour << Shift), odd_bias - (kNoColour << Shift));
  return {shift_right16<Shift>(add16(low, biases)), shift_right16<Shift>(add16(high, biases))};
}

// Signed chroma for the pixels from `x` on.
template <int Across, int Down>
HEADRACE_INLINE Halves upsample(const uint8_t* near, const uint8_t* far, bool is_lower, ptrdiff_t x) {
  const Vec three_to_one = splat_bytes(3, 1);
  if constexpr (Across == 1 && Down == 1) {
    const Halves samples = widened(load(near + x));
    return {sub16(samples.low, splat16(kNoColour)), sub16(samples.high, splat16(kNoColour))};
  } else if constexpr (Across == 1) {
    const Vec a = load(near + x), b = load(far + x);
    const int bias = is_lower ? 2 : 1;
    return descale<2>(madd8(zip_low8(a, b), three_to_one), madd8(zip_high8(a, b), three_to_one), bias, bias);
  } else if constexpr (Down == 1) {
    const Halves pairs = load_sample_pairs(near, x);
    return descale<2>(madd8(pairs.low, three_to_one), madd8(pairs.high, three_to_one), 1, 2);
  } else {
    const Halves a = load_sample_pairs(near, x), b = load_sample_pairs(far, x);
    const Vec nine_to_three = splat_bytes(9, 3);
    return descale<4>(add16(madd8(a.low, nine_to_three), madd8(b.low, three_to_one)),
                      add16(madd8(a.high, nine_to_three), madd8(b.high, three_to_one)), 8, 7);
  }
}

struct Rgb {
  Vec red, green, blue;
};

// R = Y + 1.402 Cr, G = Y - 0.34414 Cb - 0.71414 Cr and B = Y + 1.772 Cb. The fractions are what remains
// after whole multiples, chosen so that all 256 chroma values round as they do in libjpeg.
HEADRACE_INLINE Rgb convert(Vec luma, Vec cb, Vec cr) {
  const auto weighted = [](Vec pairs) {
    return add_madd16(splat32(1 << 15), pairs, splat_pair(-22554, 18734));
  };
  const Vec green_part = shift_and_pack32to16<16>(weighted(zip_low16(cb, cr)), weighted(zip_high16(cb, cr)));
  return {add16(add16(luma, cr), scale16(cr, splat16(13173))), add16(sub16(luma, cr), green_part),
          add16(add16(luma, add16(cb, cb)), scale16(cb, splat16(-7471)))};
}

template <int Across, int Down>
void convert_row(const jpeg::YccRow& row, int width, const image::MutableRows& rgb) {
  const uint8_t* const luma_row = row.luma;
  const auto [near_cb, near_cr] = row.near;
  const auto [far_cb, far_cr] = row.far;
  const bool is_lower = row.is_lower;
  const auto [red, green, blue] = rgb;
  for (ptrdiff_t x = 0; x < width; x += kBytes) {
    const Halves luma = widened(load(luma_row + x));
    const Halves cb = upsample<Across, Down>(near_cb, far_cb, is_lower, x);
    const Halves cr = upsample<Across, Down>(near_cr, far_cr, is_lower, x);
    const Rgb low = convert(luma.low, cb.low, cr.low), high = convert(luma.high, cb.high, cr.high);
    store(red + x, pack16to8(low.red, high.red));
    store(green + x, pack16to8(low.green, high.green));
    store(blue + x, pack16to8(low.blue, high.blue));
  }
}

inline void to_rgb(jpeg::Subsampling subsampling, const jpeg::YccRow& row, int width,
                   const image::MutableRows& rgb) {
  constexpr decltype(&convert_row<1, 1>) kBySampling[2][2] = {{convert_row<1, 1>, convert_row<1, 2>},
                                                              {convert_row<2, 1>, convert_row<2, 2>}};
  kBySampling[subsampling.across - 1][subsampling.down - 1](row, width, rgb);
}

}  // namespace headrace::HEADRACE_TARGET
