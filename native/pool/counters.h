// Counts a worker's samples, bytes and time for `stats()`. Any thread may read them while it works.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace headrace::pool {

enum Counter {
  kIndexed,
  kFallbacks,
  kPixelCacheHits,
  kReadAhead,
  kBytesRead,
  kReadNs,
  kDecodeNs,
  kTransformNs,
  kCounterCount
};

inline constexpr std::array<std::string_view, kCounterCount> kCounterNames{
    "indexed",    "fallbacks", "pixel_cache_hits", "read_ahead",
    "bytes_read", "read_ns",   "decode_ns",        "transform_ns"};

using Counters = std::array<std::atomic<uint64_t>, kCounterCount>;

// Books the time since the last lap to a counter.
class Stopwatch {
 public:
  explicit Stopwatch(Counters& counters) : counters_(counters) {}

  void lap(Counter counter) {
    const auto now = std::chrono::steady_clock::now();
    counters_[counter].fetch_add(std::chrono::nanoseconds(now - last_).count(), std::memory_order_relaxed);
    last_ = now;
  }

 private:
  Counters& counters_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace headrace::pool
