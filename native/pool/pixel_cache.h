// Images as they are after a recipe's fixed steps, under a memory cap.
//
// Nothing is evicted. Each epoch visits every sample once, so swapping one image for another gains nothing,
// and a full cache keeps those that came first. Pixels are cut from large blocks, which get huge pages.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "image/planes.h"
#include "system/pages.h"

namespace headrace::pool {

struct CachedImage {
  image::Size source;  // Upright, and before the fixed steps.
  image::Planes planes;
  std::shared_ptr<system::Pages> block;
};

// Which content of a file an image was decoded from.
struct FileVersion {
  uint64_t fingerprint = 0;
  // If the file has this stamp it need not be read. None for one that may yet change and keep its stamp.
  std::optional<uint64_t> stamp = {};
};

// Any thread may call it.
class PixelCache {
 public:
  struct Entry {
    FileVersion version;
    CachedImage image;
  };

  explicit PixelCache(size_t max_bytes) : max_bytes_(max_bytes) {}

  std::optional<Entry> find(uint64_t key) const;

  // Whether an image of that size fits. Another thread may yet take the room.
  bool has_room(image::Size size) const;
  // Memory for three planes of that size, one after the other, or none if they do not fit.
  std::optional<CachedImage> make_room(image::Size size);
  // Stores the entry in place of what the key had. Its pixels must have been written.
  void keep(uint64_t key, Entry entry);
  void forget(uint64_t key);
  // Frees all that no worker is reading.
  void clear();

  size_t bytes() const { return bytes_->load(std::memory_order_relaxed); }

 private:
  // These need the lock.
  bool fits(size_t needed) const;
  std::shared_ptr<system::Pages> new_block(size_t size);

  const size_t max_bytes_;
  // Blocks count themselves off, and may outlive the cache.
  const std::shared_ptr<std::atomic<size_t>> bytes_ = std::make_shared<std::atomic<size_t>>(0);

  mutable std::mutex mutex_;
  std::unordered_map<uint64_t, Entry> entries_;
  std::shared_ptr<system::Pages> open_block_;
  std::span<uint8_t> room_;  // What is left of it.
};

}  // namespace headrace::pool
