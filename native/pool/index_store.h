// The seek indexes of the samples seen so far, under a memory cap.
//
// Nothing is evicted. Each epoch visits every sample once, so swapping one index for another gains
// nothing, and a full store simply keeps the ones that came first.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "jpeg/seek_point.h"

namespace headrace::pool {

// A hash of a file's whole content. It ties an index to one version of the file, which size and
// modification time cannot do. It is not proof against forgery, and the decoder does not rely on it for
// safety.
uint64_t fingerprint(std::span<const uint8_t> bytes);

class IndexStore {
 public:
  using Index = std::shared_ptr<const std::vector<jpeg::SeekPoint>>;

  explicit IndexStore(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Null if there is none. One that was made from other content is dropped.
  Index find(uint64_t sample, uint64_t fingerprint);

  // Does nothing if there is no room.
  void keep(uint64_t sample, uint64_t fingerprint, Index index);

  size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  static constexpr size_t kShards = 64;
  static constexpr size_t kBytesPerEntry = 128;  // The map's node and bucket, and the allocator's headers.

  struct Entry {
    uint64_t fingerprint;
    Index index;
  };
  struct Shard {
    std::mutex mutex;
    std::unordered_map<uint64_t, Entry> entries;
  };

  static size_t cost(size_t points) { return kBytesPerEntry + points * sizeof(jpeg::SeekPoint); }

  const size_t max_bytes_;
  std::atomic<size_t> bytes_{0};
  std::array<Shard, kShards> shards_;
};

}  // namespace headrace::pool
