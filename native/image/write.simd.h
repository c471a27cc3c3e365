// Writes finished rows into the batch: packed bytes, or normalised planes of floats.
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

// A batch is far larger than the cache and is not read here again, so it is streamed past it.
inline void write_floats(const image::Rows& from, int width, const image::ToFloat& conversion, float* to,
                         size_t plane_size) {
  for (int c = 0; c < image::kChannels; ++c, to += plane_size) {
    const uint8_t* levels = from[c];
    const float scale = conversion.scale[c], bias = conversion.bias[c];
    // In double, to round once like the vectors' fused multiply-add.
    const auto write_one = [&](int x) { to[x] = static_cast<float>(levels[x] * double{scale} + bias); };
    int x = 0;
    for (; x < width && reinterpret_cast<uintptr_t>(to + x) % kBytes != 0; ++x) write_one(x);
    for (; x + kFloats <= width; x += kFloats) stream_floats(to + x, levels + x, scale, bias);
    for (; x < width; ++x) write_one(x);
  }
}

inline void finish_writes() { finish_streaming(); }

}  // namespace headrace::HEADRACE_TARGET
