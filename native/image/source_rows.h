// The rows that a pass reads, from top to bottom: those of whole planes, or those of a RowReader. A reader
// fills a ring that holds only the rows which are blended at once, and so stays in the cache.
#pragma once

#include <algorithm>
#include <span>

#include "image/row_reader.h"

namespace headrace::image {

class SourceRows {
 public:
  SourceRows(const Planes& whole, Size size)
      : planes_(whole), size_(size), ahead_(simd::divide_up(kBytesAhead, size.width)) {}

  // `ring` is the width of the rows, and the most of them that are needed at once.
  SourceRows(RowReader& reader, Size ring, system::Scratch& memory) : size_(ring), reader_(&reader) {
    // An odd number of cache lines spreads the rows over the cache's sets.
    const size_t stride =
        (simd::divide_up(ring.width + simd::kSlack, simd::kCacheLine) | 1) * simd::kCacheLine;
    const size_t plane = stride * ring.height + simd::kSlack;
    uint8_t* first = memory.take(kChannels * plane).data() + simd::kSlack;
    planes_ = {{first, first + plane, first + 2 * plane}, static_cast<ptrdiff_t>(stride)};
  }

  const Planes& planes() const { return planes_; }

  // Row `y` of each plane. No call may go back above the rows of an earlier one.
  MutableRows row(int y) {
    provide(y, y + 1);
    return planes_.row(place_of(y));
  }

  // Says how far each row from `first` on lies from the origin of `planes`.
  void locate(int first, std::span<ptrdiff_t> offsets) {
    provide(first, first + static_cast<int>(offsets.size()));
    int place = place_of(first);
    for (ptrdiff_t& offset : offsets) {
      offset = place * planes_.stride;
      if (++place == size_.height) place = 0;
    }
  }

 private:
  static constexpr int kBytesAhead = 1024;  // In each plane.

  int place_of(int y) const { return y < size_.height ? y : y % size_.height; }

  void provide(int first, int end) {
    if (reader_) {
      read_until(end);
    } else {
      prefetch(first + ahead_, end + ahead_);
    }
  }

  void read_until(int end) {
    while (done_ < end) {
      const int place = place_of(done_), count = std::min(end - done_, size_.height - place);
      reader_->read(count, planes_.from(0, place));
      done_ += count;
    }
  }

  // Whole planes may be far from the cache, and a crop's rows are too short for the CPU to see a pattern.
  void prefetch(int first, int end) {
    for (done_ = std::max(done_, first); done_ < std::min(end, size_.height); ++done_) {
      for (const uint8_t* row : planes_.row(done_)) {
        for (int x = 0; x < size_.width; x += simd::kCacheLine) __builtin_prefetch(row + x);
        __builtin_prefetch(row + size_.width - 1);
      }
    }
  }

  Planes planes_;
  Size size_;
  RowReader* reader_ = nullptr;
  int ahead_ = 0;  // In rows.
  int done_ = 0;   // The rows above this one are read or prefetched.
};

}  // namespace headrace::image
