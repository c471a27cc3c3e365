// Bicubic sampling in fixed point, with Pillow's cubic for `transform`.
//
// The source is one word per pixel, with its edges repeated kBicubicMargin times. So the four taps of a row
// are one lane, whatever the place, and each lane of a vector works on all channels of one output pixel.
#pragma once

#include "image/points.simd.h"

namespace headrace::HEADRACE_TARGET {

// Sums across keep six fractional bits. With the cubic's overshoot of a quarter, they then fit 16.
inline constexpr int kCubicBits = 14, kCubicFraction = 6;

// The weights of the four taps, two to a word. They add up to exactly 1.
struct CubicWeights {
  uint32_t first[kChunk], second[kChunk];

  HEADRACE_INLINE void set(int i, float at) {
    constexpr int kOne = 1 << kCubicBits;
    const float dip = at * (1 - at) * kOne;
    const int before = -static_cast<int>(dip * (1 - at) + 0.5f), after = -static_cast<int>(dip * at + 0.5f);
    const int right = static_cast<int>(at * (kOne + dip) + 0.5f), left = kOne - before - right - after;
    first[i] = static_cast<uint16_t>(before) | static_cast<uint32_t>(left) << 16;
    second[i] = static_cast<uint16_t>(right) | static_cast<uint32_t>(after) << 16;
  }
};

// The channels, in 32 bits each, of the pixels `start + kPixel`, and so on at every fourth.
template <int kPixel>
HEADRACE_INLINE Vec bicubic_pixels(const uint8_t* words, ptrdiff_t stride, const int32_t* places,
                                   const CubicWeights& across, const CubicWeights& down, int start) {
  constexpr uint8_t kZero = 0x80;
  static constexpr std::array<uint8_t, 16> kFirstPair{0, kZero, 4, kZero, 1,     kZero, 5,     kZero,
                                                      2, kZero, 6, kZero, kZero, kZero, kZero, kZero};
  const Vec first_pair = splat_lane(kFirstPair), second_pair = add16(first_pair, splat16(8));
  const auto own = [&](const uint32_t* weights) {
    return shuffle8(load(weights + start), splat32(0x03020100 + 0x04040404 * kPixel));
  };
  int32_t offsets[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = places[start + 4 * lane + kPixel];
  const Vec first = own(across.first), second = own(across.second);
  const auto row = [&](int i) {
    const Vec taps = load_lanes(words + i * stride, offsets);
    return shift_right32<kCubicBits - kCubicFraction>(
        add32(madd16(shuffle8(taps, first_pair), first), madd16(shuffle8(taps, second_pair), second)));
  };
  const Vec evens = pack32to16(row(0), row(2)), odds = pack32to16(row(1), row(3));
  return shift_right32<kCubicBits + kCubicFraction>(add32(madd16(zip_low16(evens, odds), own(down.first)),
                                                          madd16(zip_high16(evens, odds), own(down.second))));
}

// It writes whole vectors of words.
template <bool kPerspective>
[[gnu::flatten]] void sample_bicubic(const image::WordImage from, const image::RowMapping& mapping, int start,
                                     int count, uint32_t* to) {
  constexpr int kMargin = image::kBicubicMargin, kWord = sizeof(uint32_t);
  const int width = from.size.width + 2 * kMargin, height = from.size.height + 2 * kMargin;
  const int padded = (count + kFloats - 1) / kFloats * kFloats;
  int32_t places[kChunk], insides[kChunk];
  CubicWeights across, down;
  for_each_point<kPerspective>(mapping, from.size, start, padded, [&](int i, float x, float y, bool inside) {
    // Among the margins, these are the column and the row of the first tap.
    const int left = least(static_cast<int>(x + 0.5f), from.size.width);
    const int top = least(static_cast<int>(y + 0.5f), from.size.height);
    places[i] = (top * width + left) * kWord;
    insides[i] = -static_cast<int32_t>(inside);
    across.set(i, x + 0.5f - left);
    down.set(i, y + 0.5f - top);
  });
  const auto* words = reinterpret_cast<const uint8_t*>(from.data);
  const ptrdiff_t stride = ptrdiff_t{width} * kWord;
  const Vec fill = splat32(static_cast<int32_t>(from.data[width * height]));
  for (int i = 0; i < padded; i += kFloats) {
    const Vec pixels = pack16to8(pack32to16(bicubic_pixels<0>(words, stride, places, across, down, i),
                                            bicubic_pixels<1>(words, stride, places, across, down, i)),
                                 pack32to16(bicubic_pixels<2>(words, stride, places, across, down, i),
                                            bicubic_pixels<3>(words, stride, places, across, down, i)));
    store(to + i, add32(fill, bit_and(sub32(pixels, fill), load(insides + i))));
  }
}

}  // namespace headrace::HEADRACE_TARGET
