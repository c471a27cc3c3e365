// The rows that a pass reads, from top to bottom: those of whole planes, or those of a RowReader. A reader
// fills a ring that holds only the rows which are blended at once, and so stays in the cache.
#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "image/row_reader.h"

namespace headrace::image {

class SourceRows {
 public:
  explicit SourceRows(const Planes& whole) : planes_(whole) {}

  // `ring` is the width of the rows, and the most of them that are needed at once.
  SourceRows(RowReader& reader, Size ring, system::Scratch& memory)
      : reader_(&reader), height_(ring.height), ready_(0) {
    // An odd number of cache lines spreads the rows over the cache's sets.
    const size_t stride =
        (simd::divide_up(ring.width + simd::kSlack, simd::kCacheLine) | 1) * simd::kCacheLine;
    const size_t plane = stride * ring.height + simd::kSlack;
    uint8_t* first = memory.take(kChannels * plane).data() + simd::kSlack;
    planes_ = {{first, first + plane, first + 2 * plane}, static_cast<ptrdiff_t>(stride)};
  }

  const Planes& planes() const { return planes_; }

  // No call may go back above the rows of an earlier one.
  MutableRows row(int y) {
    read_until(y + 1);
    return planes_.row(place_of(y));
  }

  // Says how far each row from `first` on lies from the origin of `planes`.
  void locate(int first, std::span<ptrdiff_t> offsets) {
    read_until(first + static_cast<int>(offsets.size()));
    int place = place_of(first);
    for (ptrdiff_t& offset : offsets) {
      offset = place * planes_.stride;
      if (++place == height_) place = 0;
    }
  }

 private:
  static constexpr int kAll = std::numeric_limits<int>::max();

  int place_of(int y) const { return y < height_ ? y : y % height_; }

  void read_until(int end) {
    while (ready_ < end) {
      const int place = place_of(ready_), count = std::min(end - ready_, height_ - place);
      reader_->read(count, planes_.from(0, place));
      ready_ += count;
    }
  }

  Planes planes_;
  RowReader* reader_ = nullptr;
  int height_ = kAll, ready_ = kAll;
};

}  // namespace headrace::image
