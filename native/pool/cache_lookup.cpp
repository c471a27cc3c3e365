#include "pool/cache_lookup.h"

#include "image/random.h"
#include "pool/fingerprint.h"

namespace headrace::pool {
namespace {

uint64_t joined(uint64_t key, uint64_t more) { return image::Random(key).fork(more).bits(); }

uint64_t key_of(const fetch::Location& location) {
  const uint64_t path =
      fingerprint({reinterpret_cast<const uint8_t*>(location.path.data()), location.path.size()});
  return location.member ? joined(path, location.member->offset) : path;
}

}  // namespace

CacheLookup::CacheLookup(PixelCache& cache, const FixedSteps& steps, const fetch::Location& location)
    : cache_(&cache),
      location_(&location),
      key_(location.content ? steps.key : joined(steps.key, key_of(location))) {}

std::optional<uint64_t> CacheLookup::find_unread(fetch::Reader& reader) {
  if (location_->content) return std::nullopt;
  std::optional<PixelCache::Entry> entry = cache_->find(key_);
  if (!entry || !entry->version.stamp || entry->version.stamp != reader.stamp_of(*location_))
    return std::nullopt;
  image_ = std::move(entry->image);
  return entry->version.stamp;
}

void CacheLookup::find_by(const fetch::Content& content) {
  version_ = {fingerprint(content.bytes), content.is_settled ? content.stamp : std::nullopt};
  if (location_->content) key_ = joined(key_, version_.fingerprint);
  std::optional<PixelCache::Entry> entry = cache_->find(key_);
  if (!entry) return;
  if (entry->version.fingerprint != version_.fingerprint) return cache_->forget(key_);
  image_ = std::move(entry->image);
  if (entry->version.stamp != version_.stamp) keep(*image_);
}

}  // namespace headrace::pool
