#include "pool/index_store.h"

namespace headrace::pool {
namespace {

IndexStore::Index index_of(std::vector<jpeg::SeekPoint> points) {
  return points.empty() ? nullptr : std::make_shared<const std::vector<jpeg::SeekPoint>>(std::move(points));
}

}  // namespace

IndexStore::Index IndexStore::find(uint64_t sample, uint64_t fingerprint) {
  if (Index known = recall(sample, fingerprint); known || !cache_) return known;
  const Index index = index_of(cache_->find(fingerprint));
  if (index) remember(sample, fingerprint, index);
  return index;
}

void IndexStore::keep(uint64_t sample, uint64_t fingerprint, Index index) {
  if (cache_) cache_->add(fingerprint, *index);
  remember(sample, fingerprint, std::move(index));
}

IndexStore::Index IndexStore::recall(uint64_t sample, uint64_t fingerprint) {
  if (shared_) return index_of(shared_->find(fingerprint));
  Shard& shard = shards_[sample % kShards];
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.entries.find(sample);
  if (found == shard.entries.end()) return nullptr;
  if (found->second.fingerprint == fingerprint) return found->second.index;
  bytes_ -= cost(found->second.index->size());
  shard.entries.erase(found);
  return nullptr;
}

void IndexStore::remember(uint64_t sample, uint64_t fingerprint, Index index) {
  if (shared_) return shared_->add(fingerprint, *index);
  Shard& shard = shards_[sample % kShards];
  const std::lock_guard lock(shard.mutex);
  if (shard.entries.contains(sample)) return;
  const size_t needed = cost(index->size());
  size_t used = bytes();
  do {
    if (used + needed > max_bytes_) return;
  } while (!bytes_.compare_exchange_weak(used, used + needed));
  shard.entries.emplace(sample, Entry{fingerprint, std::move(index)});
}

}  // namespace headrace::pool
