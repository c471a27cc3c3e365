// Transposes in tiles of 16x16 bytes. There both mirrors are free: each is an order of rows, one in reading
// and the other in writing.
#include "image/turn.h"

#include <algorithm>
#include <cstring>

namespace headrace::image {
namespace {

constexpr int kSide = 16;
using TileRow = uint8_t __attribute__((vector_size(kSide)));
using Tile = std::array<TileRow, kSide>;

// Rotates the eight bits that number a byte's row and column by one place, so four of these transpose.
Tile interleaved(const Tile& tile) {
  Tile result;
  for (int i = 0; i < kSide / 2; ++i) {
    const TileRow a = tile[i], b = tile[i + kSide / 2];
    result[2 * i] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    result[2 * i + 1] =
        __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  }
  return result;
}

// Reads and writes whole rows of tiles, which the slack of `from` and the stride of `to` allow.
void transpose(const Planes& from, Size size, const Planes& to, int channel) {
  constexpr int kBand = simd::kCacheLine;  // So many rows make whole cache lines of the result.
  for (int band = 0; band < size.height; band += kBand) {
    for (int x = 0; x < size.width; x += kSide) {
      for (int y = band; y < std::min(band + kBand, size.height); y += kSide) {
        Tile tile;
        for (int i = 0; i < kSide; ++i)
          std::memcpy(&tile[i], from.row(std::min(y + i, size.height - 1))[channel] + x, kSide);
        tile = interleaved(interleaved(interleaved(interleaved(tile))));
        for (int i = 0; i < std::min(kSide, size.width - x); ++i)
          std::memcpy(to.row(x + i)[channel] + y, &tile[i], kSide);
      }
    }
  }
}

Planes upside_down(const Planes& planes, int height) { return {planes.row(height - 1), -planes.stride}; }

}  // namespace

Planes turn(const Planes& stored, Size size, Orientation orientation, const Kernels& kernels,
            system::Scratch& memory) {
  if (!orientation.turns()) {
    memory.shrink();
    return stored;
  }
  const auto [width, height] = orientation.upright_size(size);
  const Planes from = orientation.mirrors_y ? upside_down(stored, size.height) : stored;
  const Planes upright = allocate_planes(memory, {width + static_cast<int>(simd::kSlack), height});
  if (orientation.transposes) {
    const Planes to = orientation.mirrors_x ? upside_down(upright, height) : upright;
    for (int c = 0; c < kChannels; ++c) transpose(from, size, to, c);
    return upright;
  }
  for (int y = 0; y < height; ++y) {
    const MutableRows row = from.row(y), to = upright.row(y);
    if (orientation.mirrors_x) {
      kernels.mirror({row[0], row[1], row[2]}, width, to);
    } else {
      for (int c = 0; c < kChannels; ++c) std::copy_n(row[c], width, to[c]);
    }
  }
  return upright;
}

}  // namespace headrace::image
