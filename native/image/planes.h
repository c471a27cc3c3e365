// Sizes, boxes, and the planar RGB form in which pixels travel between decoding and the batch.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "simd/sizes.h"
#include "system/scratch.h"

namespace headrace::image {

inline constexpr int kChannels = 3;

// The most pixels of any image, decoded or resized. Pillow stops at the same count.
inline constexpr int64_t kMaxPixels = 178'956'970;

struct Size {
  int width = 0, height = 0;

  int64_t pixels() const { return int64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

inline std::string describe(Size size) {
  return std::to_string(size.width) + "x" + std::to_string(size.height);
}

struct Box {
  int x = 0, y = 0, width = 0, height = 0;
};

// One row of each channel.
using Rows = std::array<const uint8_t*, kChannels>;
using MutableRows = std::array<uint8_t*, kChannels>;

inline Rows readable(const MutableRows& rows) { return {rows[0], rows[1], rows[2]}; }

inline void copy_rows(const Rows& from, int width, const MutableRows& to) {
  for (int c = 0; c < kChannels; ++c) std::copy_n(from[c], width, to[c]);
}

// A view of three planes. Each row may be read simd::kSlack bytes past its end.
struct Planes {
  MutableRows origin{};
  ptrdiff_t stride = 0;

  MutableRows row(int y) const { return from(0, y).origin; }

  Planes from(int x, int y) const {
    const ptrdiff_t offset = y * stride + x;
    return {{origin[0] + offset, origin[1] + offset, origin[2] + offset}, stride};
  }
};

inline Planes allocate_planes(system::Scratch& memory, Size size) {
  const size_t plane = static_cast<size_t>(size.pixels());
  uint8_t* first = memory.take(kChannels * plane).data();
  return {{first, first + plane, first + 2 * plane}, size.width};
}

// Each row starts a cache line, and has slack of its own.
inline Planes black_rows(system::Scratch& memory, Size size) {
  size.width = static_cast<int>(simd::round_up(size.width + simd::kSlack, simd::kCacheLine));
  const Planes rows = allocate_planes(memory, size);
  std::fill_n(rows.origin[0], kChannels * size.pixels(), 0);
  return rows;
}

}  // namespace headrace::image
