#include "pool/shared_indexes.h"

#include <algorithm>

#include "pool/fingerprint.h"
#include "pool/index_log.h"

namespace headrace::pool {
namespace {

constexpr uint64_t kSlotsPerBucket = 8, kBucketBytes = kSlotsPerBucket * sizeof(uint64_t);
constexpr uint64_t kFirstBuckets = 1024, kTableShare = 16;
// A slot's low bits count eight bytes from the start of the memory, and the rest are the fingerprint's.
constexpr uint64_t kPlaceUnit = 8, kPlaceMask = (uint64_t{1} << 40) - 1;

struct RecordHeader {
  uint64_t fingerprint, points, checksum;
};

// The records of a rank that runs another release then count as damaged.
uint64_t versioned_checksum(uint64_t image, std::span<const jpeg::SeekPoint> points) {
  const std::span version(reinterpret_cast<const uint8_t*>(kLogVersion.data()), kLogVersion.size());
  return checksum(image, points) ^ fingerprint(version);
}

uint64_t table_bytes(uint64_t size) { return size / kTableShare / kBucketBytes * kBucketBytes; }

}  // namespace

SharedIndexes::SharedIndexes(int descriptor, uint64_t size)
    : records_start_(table_bytes(size)),
      record_bytes_(size - records_start_),
      memory_(descriptor, records_start_) {}

template <class Visit>
bool SharedIndexes::any_slot(uint64_t fingerprint, Visit visit) const {
  std::span<uint64_t> rest = memory_.words().subspan(kSlotsPerBucket);
  for (uint64_t buckets = kFirstBuckets; !rest.empty(); buckets *= 2) {
    buckets = std::min<uint64_t>(buckets, rest.size() / kSlotsPerBucket);
    for (uint64_t& slot : rest.subspan(fingerprint % buckets * kSlotsPerBucket, kSlotsPerBucket)) {
      if (visit(Word(slot))) return true;
    }
    rest = rest.subspan(buckets * kSlotsPerBucket);
  }
  return false;
}

std::vector<jpeg::SeekPoint> SharedIndexes::find(uint64_t fingerprint) const {
  std::vector<jpeg::SeekPoint> points;
  any_slot(fingerprint, [&](Word slot) {
    const uint64_t entry = slot.load(std::memory_order_acquire);
    if (entry == 0) return true;
    if ((entry ^ fingerprint) <= kPlaceMask) points = read((entry & kPlaceMask) * kPlaceUnit, fingerprint);
    return !points.empty();
  });
  return points;
}

std::vector<jpeg::SeekPoint> SharedIndexes::read(uint64_t place, uint64_t fingerprint) const {
  RecordHeader header;
  if (!memory_.read(place, std::as_writable_bytes(std::span(&header, 1)))) return {};
  if (header.fingerprint != fingerprint || header.points > kMaxPoints) return {};
  std::vector<jpeg::SeekPoint> points(header.points);
  if (!memory_.read(place + sizeof header, std::as_writable_bytes(std::span(points)))) return {};
  if (header.checksum != versioned_checksum(fingerprint, points)) return {};
  return points;
}

void SharedIndexes::add(uint64_t fingerprint, std::span<const jpeg::SeekPoint> points) {
  const uint64_t size =
      (sizeof(RecordHeader) + points.size_bytes() + kPlaceUnit - 1) / kPlaceUnit * kPlaceUnit;
  if (points.size() > kMaxPoints || size > record_bytes_) return;
  if (!any_slot(fingerprint, [](Word slot) { return slot.load(std::memory_order_relaxed) == 0; })) return;
  uint64_t before = used().load(std::memory_order_relaxed);
  do {
    if (before > record_bytes_ - size) return;
  } while (!used().compare_exchange_weak(before, before + size, std::memory_order_relaxed));

  const uint64_t place = records_start_ + before;
  const RecordHeader header{fingerprint, points.size(), versioned_checksum(fingerprint, points)};
  if (place / kPlaceUnit > kPlaceMask || !memory_.write(place, std::as_bytes(std::span(&header, 1))) ||
      !memory_.write(place + sizeof header, std::as_bytes(points))) {
    return;
  }
  const uint64_t entry = (fingerprint & ~kPlaceMask) | place / kPlaceUnit;
  any_slot(fingerprint, [&](Word slot) {
    uint64_t empty = 0;
    return slot.load(std::memory_order_relaxed) == 0 && slot.compare_exchange_strong(empty, entry);
  });
}

uint64_t SharedIndexes::bytes() const {
  return std::min(used().load(std::memory_order_relaxed), record_bytes_);
}

}  // namespace headrace::pool
