// Copies a box that may reach outside its image, for one plane or for packed pixels.
#pragma once

#include <algorithm>
#include <vector>

#include "image/effects.h"

namespace headrace::image {

inline constexpr int kOutside = -1;

// The place in the image that a place beyond its edge shows, or kOutside for the fill.
inline int source_place(int place, int length, PadMode mode) {
  if (place >= 0 && place < length) return place;
  if (mode == PadMode::constant) return kOutside;
  if (mode == PadMode::edge || length == 1) return std::clamp(place, 0, length - 1);
  const int turn = mode == PadMode::reflect ? 2 * length - 2 : 2 * length - 1;
  const int period = mode == PadMode::reflect ? turn : turn + 1;
  const int phase = (place % period + period) % period;
  return phase < length ? phase : turn - phase;
}

// A pixel has kBytes, and so has `fill`. The rows of `to` have no gaps between them.
template <int kBytes>
void copy_window(const Window& window, const uint8_t* from, ptrdiff_t stride, Size size, const uint8_t* fill,
                 uint8_t* to) {
  const auto& [box, border] = window;
  const ptrdiff_t first = std::clamp(-box.x, 0, box.width), row_bytes = ptrdiff_t{box.width} * kBytes;
  const ptrdiff_t last = std::clamp<ptrdiff_t>(size.width - box.x, first, box.width);
  // Each column outside the image, and the one that it shows.
  std::vector<std::pair<ptrdiff_t, ptrdiff_t>> margins;
  std::vector<uint8_t> blank(border.mode == PadMode::constant ? row_bytes : 0);
  for (size_t i = 0; i < blank.size(); i += kBytes) std::copy_n(fill, kBytes, blank.data() + i);
  for (int x = 0; blank.empty() && x < box.width; ++x) {
    if (x < first || x >= last) margins.emplace_back(x, source_place(box.x + x, size.width, border.mode));
  }
  for (int y = 0; y < box.height; ++y, to += row_bytes) {
    std::ranges::copy(blank, to);
    const int shown = source_place(box.y + y, size.height, border.mode);
    if (shown == kOutside) continue;
    const uint8_t* row = from + shown * stride;
    if (first < last)
      std::copy_n(row + (box.x + first) * kBytes, (last - first) * kBytes, to + first * kBytes);
    for (const auto& [x, column] : margins) std::copy_n(row + column * kBytes, kBytes, to + x * kBytes);
  }
}

}  // namespace headrace::image
