// Seek indexes in memory that a machine's ranks share, found by their images' fingerprints.
//
//   | bytes used | table 0 | table 1 | ...            | record | record | ...
//   \------------- a sixteenth, mapped ---------------/
//
// A table is buckets of eight slots, and has twice as many as the one before it. An entry goes into the first
// table where its bucket has room, so only pages that are needed are ever touched. A slot holds a part of the
// fingerprint and the place of a record, which is a header and the seek points. All zeros is an empty store.
//
// Records are only added, and a slot is filled last, with one atomic operation. So there is no lock for a
// rank to die with. Nothing is trusted either: a record is copied out, and then checked against its checksum.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "jpeg/seek_point.h"
#include "system/shared_memory.h"

namespace headrace::pool {

// Any thread may call it. Whatever the memory holds, the worst result is a miss.
class SharedIndexes {
 public:
  // The descriptor's file has `size` bytes, at least 4096. Throws std::system_error.
  SharedIndexes(int descriptor, uint64_t size);

  // None if there is no whole record.
  std::vector<jpeg::SeekPoint> find(uint64_t fingerprint) const;
  // Where there is no room, it is dropped.
  void add(uint64_t fingerprint, std::span<const jpeg::SeekPoint> points);

  // The size of all ranks' records.
  uint64_t bytes() const;

 private:
  using Word = std::atomic_ref<uint64_t>;

  Word used() const { return Word(memory_.words()[0]); }
  // Calls `visit` with each slot in which the fingerprint may be, until it returns true.
  template <class Visit>
  bool any_slot(uint64_t fingerprint, Visit visit) const;
  std::vector<jpeg::SeekPoint> read(uint64_t place, uint64_t fingerprint) const;

  const uint64_t records_start_, record_bytes_;
  const system::SharedMemory memory_;
};

}  // namespace headrace::pool
