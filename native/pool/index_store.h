// The seek indexes of the samples seen so far, under a memory cap, and optionally in a cache on disk.
// The memory is the pool's own, or else one that ranks share.
//
// Nothing is evicted. Each epoch visits every sample once, so swapping one index for another gains
// nothing, and a full store simply keeps the ones that came first.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "jpeg/seek_point.h"
#include "pool/fingerprint.h"
#include "pool/index_cache.h"
#include "pool/shared_indexes.h"

namespace headrace::pool {

class IndexStore {
 public:
  using Index = std::shared_ptr<const std::vector<jpeg::SeekPoint>>;

  explicit IndexStore(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Before any other call. The descriptor's file takes the place of the store's own memory.
  void share_memory(int descriptor, size_t size) { shared_.emplace(descriptor, size); }
  void share_through(const std::string& folder) { cache_.emplace(folder); }
  // Others may have filled the cache since the last epoch.
  void note_epoch(uint64_t epoch) {
    if (cache_) cache_->note_epoch(epoch);
  }

  // Null if there is none. One that was made from other content is dropped.
  Index find(uint64_t sample, uint64_t fingerprint);

  // Stores an index that `find` did not have. Where there is no room, it is dropped.
  void keep(uint64_t sample, uint64_t fingerprint, Index index);

  size_t bytes() const { return shared_ ? shared_->bytes() : bytes_.load(std::memory_order_relaxed); }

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

  Index recall(uint64_t sample, uint64_t fingerprint);
  void remember(uint64_t sample, uint64_t fingerprint, Index index);

  const size_t max_bytes_;
  std::atomic<size_t> bytes_{0};
  std::array<Shard, kShards> shards_;
  std::optional<SharedIndexes> shared_;
  std::optional<IndexCache> cache_;
};

}  // namespace headrace::pool
