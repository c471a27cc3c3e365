// Converts planes or packed bytes to one 32-bit word per pixel, with red in the lowest byte, and back.
#pragma once

#include "image/write.simd.h"

namespace headrace::HEADRACE_TARGET {

inline constexpr int kWordsPerLane = 4, kWordBytesPerLane = 16 * sizeof(uint32_t);

inline void join_words(const image::MutableRows& from, ptrdiff_t count, uint32_t* to) {
  const auto [red, green, blue] = from;
  for (ptrdiff_t i = 0; i < count; i += kBytes) {
    const Vec r = load(red + i), g = load(green + i), b = load(blue + i);
    const Vec pairs[] = {zip_low8(r, g), zip_high8(r, g)},
              blues[] = {zip_low8(b, zero()), zip_high8(b, zero())};
    auto* bytes = reinterpret_cast<uint8_t*>(to + i);
    for (int half = 0; half < 2; ++half) {
      store_lanes(bytes + 32 * half, kWordBytesPerLane, zip_low16(pairs[half], blues[half]));
      store_lanes(bytes + 32 * half + 16, kWordBytesPerLane, zip_high16(pairs[half], blues[half]));
    }
  }
}

inline void split_words(const uint32_t* from, ptrdiff_t count, const image::MutableRows& to) {
  static constexpr std::array<uint8_t, 16> kByChannel{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const auto [red, green, blue] = to;
  ptrdiff_t i = 0;
  for (; i + kBytes <= count; i += kBytes) {
    const auto quad = [&](int part) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(from + i + kWordsPerLane * part);
      return shuffle8(load_lanes(bytes, kLaneOffsets<0, kWordBytesPerLane>.data()), splat_lane(kByChannel));
    };
    const Vec a = quad(0), b = quad(1), c = quad(2), d = quad(3);
    const Vec evens[] = {evens32(a, b), evens32(c, d)};
    store(red + i, evens32(evens[0], evens[1]));
    store(green + i, evens32(odds32(a, b), odds32(c, d)));
    store(blue + i, odds32(evens[0], evens[1]));
  }
  for (; i < count; ++i) {
    red[i] = static_cast<uint8_t>(from[i]);
    green[i] = static_cast<uint8_t>(from[i] >> 8);
    blue[i] = static_cast<uint8_t>(from[i] >> 16);
  }
}

// A lane moves four pixels and touches four bytes more, so the last pixels go one by one.
inline constexpr int kPackedMargin = 2;

inline void words_from_packed(const uint8_t* from, ptrdiff_t count, uint32_t* to) {
  static constexpr std::array<uint8_t, 16> kSpread{0, 1, 2, 0x80, 3, 4,  5,  0x80,
                                                   6, 7, 8, 0x80, 9, 10, 11, 0x80};
  ptrdiff_t i = 0;
  for (; i + kFloats + kPackedMargin <= count; i += kFloats) {
    store(to + i,
          shuffle8(load_lanes(from + 3 * i, kLaneOffsets<0, 3 * kWordsPerLane>.data()), splat_lane(kSpread)));
  }
  for (; i < count; ++i) to[i] = from[3 * i] | from[3 * i + 1] << 8 | from[3 * i + 2] << 16;
}

inline void words_to_packed(const uint32_t* from, ptrdiff_t count, uint8_t* to) {
  static constexpr std::array<uint8_t, 16> kGather{0,  1,  2,  4,  5,    6,    8,    9,
                                                   10, 12, 13, 14, 0x80, 0x80, 0x80, 0x80};
  ptrdiff_t i = 0;
  for (; i + kFloats + kPackedMargin <= count; i += kFloats) {
    store_lanes(to + 3 * i, 3 * kWordsPerLane, shuffle8(load(from + i), splat_lane(kGather)));
  }
  for (; i < count; ++i) {
    for (int c = 0; c < image::kChannels; ++c) to[3 * i + c] = static_cast<uint8_t>(from[i] >> 8 * c);
  }
}

// A lane turns five pixels round, and touches one byte more at either end of the way.
inline void mirror_packed(const uint8_t* from, ptrdiff_t count, uint8_t* to) {
  static constexpr std::array<uint8_t, 16> kBackwards{13, 14, 15, 10, 11, 12, 7, 8, 9, 4, 5, 6, 1, 2, 3, 0};
  constexpr int kPixels = 5;
  ptrdiff_t i = 0;
  for (; i + kPixels * kLanes < count; i += kPixels * kLanes) {
    const Vec pixels = load_lanes(from + 3 * (count - i), kLaneOffsets<-16, -3 * kPixels>.data());
    store_lanes(to + 3 * i, 3 * kPixels, shuffle8(pixels, splat_lane(kBackwards)));
  }
  for (; i < count; ++i) {
    for (int c = 0; c < image::kChannels; ++c) to[3 * i + c] = from[3 * (count - 1 - i) + c];
  }
}

}  // namespace headrace::HEADRACE_TARGET
