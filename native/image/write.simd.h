// Converts rows of pixels: between planes and packed bytes, into their mirror image, and into floats.
#pragma once

#include "image/kernels.h"
#include "simd/vector.h"

namespace headrace::HEADRACE_TARGET {

// [part][channel] places that channel's bytes within the part-th 16 bytes of 16 packed pixels.
inline constexpr auto kPackShuffles = [] {
  std::array<std::array<std::array<uint8_t, 16>, image::kChannels>, image::kChannels> shuffles{};
  for (int byte = 0; byte < 16 * image::kChannels; ++byte) {
    for (int c = 0; c < image::kChannels; ++c) {
      shuffles[byte / 16][c][byte % 16] = byte % image::kChannels == c ? byte / image::kChannels : 0x80;
    }
  }
  return shuffles;
}();

inline void write_packed(const image::Rows& from, int width, uint8_t* to) {
  const auto [red, green, blue] = from;
  ptrdiff_t x = 0;
  for (; x + kBytes <= width; x += kBytes) {
    const Vec r = load(red + x), g = load(green + x), b = load(blue + x);
    for (int part = 0; part < image::kChannels; ++part) {
      const auto place = [&](Vec channel, int c) {
        return shuffle8(channel, splat_lane(kPackShuffles[part][c]));
      };
      store_lanes(to + image::kChannels * x + 16 * part, 16 * image::kChannels,
                  bit_or(bit_or(place(r, 0), place(g, 1)), place(b, 2)));
    }
  }
  for (; x < width; ++x) {
    for (int c = 0; c < image::kChannels; ++c) to[image::kChannels * x + c] = from[c][x];
  }
}

// The reverse: [part][channel] picks that channel's bytes out of the part-th 16 bytes.
inline constexpr auto kSplitShuffles = [] {
  auto shuffles = kPackShuffles;
  for (int byte = 0; byte < 16 * image::kChannels; ++byte) {
    for (int part = 0; part < image::kChannels; ++part) {
      shuffles[part][byte % image::kChannels][byte / image::kChannels] = byte / 16 == part ? byte % 16 : 0x80;
    }
  }
  return shuffles;
}();

// Lane i starts `first + i * step` bytes on.
template <int kFirst, int kStep>
inline constexpr auto kLaneOffsets = [] {
  std::array<int32_t, kLanes> offsets{};
  for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = kFirst + lane * kStep;
  return offsets;
}();

inline void split_packed(const uint8_t* from, int width, const image::MutableRows& to) {
  const image::MutableRows rows = to;
  ptrdiff_t x = 0;
  for (; x + kBytes <= width; x += kBytes) {
    const auto part = [&](int i) {
      return load_lanes(from + image::kChannels * x + 16 * i, kLaneOffsets<0, 16 * image::kChannels>.data());
    };
    const Vec parts[] = {part(0), part(1), part(2)};
    for (int c = 0; c < image::kChannels; ++c) {
      const auto pick = [&](int i) { return shuffle8(parts[i], splat_lane(kSplitShuffles[i][c])); };
      store(rows[c] + x, bit_or(bit_or(pick(0), pick(1)), pick(2)));
    }
  }
  for (; x < width; ++x) {
    for (int c = 0; c < image::kChannels; ++c) rows[c][x] = from[image::kChannels * x + c];
  }
}

inline void mirror(const image::Rows& from, int width, const image::MutableRows& to) {
  static constexpr std::array<uint8_t, 16> kBackwards{15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
  for (int c = 0; c < image::kChannels; ++c) {
    const uint8_t* end = from[c] + width;
    uint8_t* row = to[c];
    ptrdiff_t x = 0;
    for (; x + kBytes <= width; x += kBytes) {
      store(row + x, shuffle8(load_lanes(end - x, kLaneOffsets<-16, -16>.data()), splat_lane(kBackwards)));
    }
    for (; x < width; ++x) row[x] = end[-1 - x];
  }
}

template <bool kStream>
void write_floats(const uint8_t* from, int width, float scale, float bias, float* to) {
  // In double, to round once like the vectors' fused multiply-add.
  const auto write_one = [&](int x) { to[x] = static_cast<float>(from[x] * double{scale} + bias); };
  int x = 0;
  for (; kStream && x < width && reinterpret_cast<uintptr_t>(to + x) % kBytes != 0; ++x) write_one(x);
  for (; x + kFloats <= width; x += kFloats) {
    const Vec floats = scaled_floats(load_widened32(from + x), scale, bias);
    if (kStream) {
      stream(to + x, floats);
    } else {
      store(to + x, floats);
    }
  }
  for (; x < width; ++x) write_one(x);
}

inline void finish_writes() { finish_streaming(); }

}  // namespace headrace::HEADRACE_TARGET
