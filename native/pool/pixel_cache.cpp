#include "pool/pixel_cache.h"

#include <algorithm>

namespace headrace::pool {
namespace {

constexpr size_t kBlockBytes = size_t{32} << 20;
// A larger image gets a block of its own, so that little is left over at a block's end.
constexpr size_t kMostSharedBytes = kBlockBytes / 8;
constexpr size_t kBytesPerEntry = 144;  // The map's node and bucket, and the allocator's header.

size_t bytes_for(image::Size size) {
  return simd::round_up(image::kChannels * static_cast<size_t>(size.pixels()) + simd::kSlack,
                        simd::kCacheLine);
}

}  // namespace

std::optional<PixelCache::Entry> PixelCache::find(uint64_t key) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

bool PixelCache::has_room(image::Size size) const {
  const std::lock_guard lock(mutex_);
  return fits(bytes_for(size));
}

bool PixelCache::fits(size_t needed) const {
  return bytes() + kBytesPerEntry + (needed > room_.size() ? needed : 0) <= max_bytes_;
}

std::optional<CachedImage> PixelCache::make_room(image::Size size) {
  const size_t plane = size.pixels(), needed = bytes_for(size);
  const auto image_at = [&](uint8_t* first, std::shared_ptr<system::Pages> block) {
    return CachedImage{{}, {{first, first + plane, first + 2 * plane}, size.width}, std::move(block)};
  };

  const std::lock_guard lock(mutex_);
  if (!fits(needed)) return std::nullopt;
  if (needed > room_.size()) {
    const size_t left = max_bytes_ - bytes();
    // A shared block takes at most half of what is left, since its images' entries need room too.
    const bool is_shared = needed <= kMostSharedBytes;
    const auto block = new_block(is_shared ? std::clamp(left / 2, needed, kBlockBytes) : needed);
    if (!block) return std::nullopt;
    if (!is_shared) return image_at(block->bytes().data(), block);
    open_block_ = block;
    room_ = block->bytes();
  }
  uint8_t* first = room_.data();
  room_ = room_.subspan(needed);
  return image_at(first, open_block_);
}

// Null if the system has no memory for it. The image is then decoded as usual.
std::shared_ptr<system::Pages> PixelCache::new_block(size_t size) try {
  auto pages = std::make_unique<system::Pages>(size);
  pages->set_inherited(false);  // A forked child makes a pool of its own.
  *bytes_ += size;
  return {pages.release(), [bytes = bytes_, size](const system::Pages* unused) {
            delete unused;
            *bytes -= size;
          }};
} catch (const std::bad_alloc&) {
  return nullptr;
}

void PixelCache::keep(uint64_t key, Entry entry) {
  const std::lock_guard lock(mutex_);
  if (!entries_.contains(key) && bytes() + kBytesPerEntry > max_bytes_) return;
  if (entries_.insert_or_assign(key, std::move(entry)).second) *bytes_ += kBytesPerEntry;
}

void PixelCache::forget(uint64_t key) {
  const std::lock_guard lock(mutex_);
  *bytes_ -= entries_.erase(key) * kBytesPerEntry;
}

void PixelCache::clear() {
  const std::lock_guard lock(mutex_);
  *bytes_ -= entries_.size() * kBytesPerEntry;
  entries_ = {};
  open_block_.reset();
  room_ = {};
}

}  // namespace headrace::pool
