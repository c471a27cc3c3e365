// Cutting work and memory into pieces.
#pragma once

#include <algorithm>
#include <utility>

#include "conv/problem.h"
#include "simd/sizes.h"

namespace headrace::conv {

using simd::divide_up;
using simd::round_up;

inline constexpr Index kLine = 16;  // Floats in a cache line.

struct Range {
  Index first, count;

  Index end() const { return first + count; }
  // The piece number `index` of those that have `size` each. The last may be short.
  Range piece(Index index, Index size) const {
    return {first + index * size, std::min(size, count - index * size)};
  }
  // The share number `index` of `shares` that differ by one at most.
  Range share(Index index, Index shares) const {
    const Index start = count * index / shares;
    return {first + start, count * (index + 1) / shares - start};
  }
  // The part between 0 and `size`.
  Range within(Index size) const {
    const Index start = std::clamp<Index>(first, 0, size);
    return {start, std::clamp<Index>(end(), 0, size) - start};
  }
};

// Outputs that are made together: part of a row, some whole rows, or some whole images.
struct Box {
  Range items, rows, columns;

  Index pixels() const { return items.count * rows.count * columns.count; }
};

// Those of `count` steps from `start` that land between 0 and `size`.
inline Range steps_within(Index start, Index step, Index count, Index size) {
  const auto steps_to = [&](Index place) { return place <= start ? 0 : divide_up(place - start, step); };
  return Range{steps_to(0), steps_to(size) - steps_to(0)}.within(count);
}

// Buffers that lie an odd number of cache lines apart spread over all sets of the cache.
inline Index odd_lines(Index floats) { return (divide_up(floats, kLine) | 1) * kLine; }

// Lays buffers end to end.
class WorkspaceLayout {
 public:
  Index add(Index floats) { return std::exchange(size_, size_ + round_up(floats, kLine)); }
  Index size() const { return size_; }

 private:
  Index size_ = 0;
};

}  // namespace headrace::conv
