#include "system/scratch.h"

#include <new>

#include "simd/sizes.h"

namespace headrace::system {
namespace {

// Growing buffers would leave ever more holes in the heap, so only small ones live there.
constexpr size_t kSmall = size_t{128} << 10;
// Up to this size a buffer is kept for good.
constexpr size_t kMedium = size_t{3} << 20;
// A larger one stays only while needs are at least this fraction of it. So a set of large photos reuses
// it, and one giant among small ones does not leave every worker holding its size.
constexpr size_t kKeptFraction = 8;

// AddressSanitizer cannot see a step into mapped pages, or into what is left of an earlier, larger need.
// Under it, every span is therefore a new allocation of just its size.
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr bool kReuse = false;
#else
constexpr bool kReuse = true;
#endif

constexpr std::align_val_t kAlignment{simd::kCacheLine};

uint8_t* grow(std::unique_ptr<Pages>& pages, size_t needed) {
  if (!pages) pages = std::make_unique<Pages>(needed);
  if (pages->bytes().size() < needed) pages->grow(needed);
  return pages->bytes().data();
}

}  // namespace

std::span<uint8_t> Scratch::take(size_t size) {
  const size_t needed = size + simd::kSlack;
  if (large_ && needed < large_->bytes().size() / kKeptFraction) large_.reset();
  if (kReuse && needed > kSmall) return {grow(needed > kMedium ? large_ : medium_, needed), size};
  if (!kReuse || needed > small_size_) {
    small_.reset(static_cast<uint8_t*>(operator new(needed, kAlignment)));
    small_size_ = needed;
  }
  return {small_.get(), size};
}

void Scratch::Free::operator()(uint8_t* bytes) const { operator delete(bytes, kAlignment); }

}  // namespace headrace::system
