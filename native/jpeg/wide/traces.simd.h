// Builds a seek index from the traces of the speculative readers in wide/speculation.simd.h: the walker
// skips the MCUs that a trace has, and decodes those between two traces itself.
#pragma once

#include "jpeg/walk.simd.h"
#include "jpeg/wide/tables.simd.h"

namespace headrace::HEADRACE_TARGET::wide {

// A trace has a record for each block: its DC difference, the low bits of the position at which it starts,
// and a flag for anything wrong or unusual, which is in the block's own record or in the next.
inline constexpr uint32_t kIsRecord = 1 << 15, kIsFaulty = kIsRare, kPositionBits = kIsFaulty - 1;
static_assert(6 * jpeg::kBlockSize * jpeg::kMaxSymbolBits <= kPositionBits, "the bits tell an MCU's length");
inline constexpr int kDcShift = 16;

// The records are at `first` to `end` within the workspace. An MCU is taken to start at `position`.
struct Trace {
  uint32_t position, first, end;
};

class Traces {
 public:
  Traces(const jpeg::Frame& frame, const uint32_t* workspace, std::span<const Trace> traces)
      : workspace_(workspace),
        later_(traces),
        blocks_(frame.mcu_blocks()),
        luma_blocks_(blocks_ - frame.component_count + 1) {}

  // Moves past up to `most` MCUs that a trace has and that end by `end`, and returns how many.
  // Positions must come in rising order.
  HEADRACE_INLINE int pass_mcus(Progress& progress, int most, size_t end) {
    if (!find(progress.position)) return 0;
    const uint32_t *records = workspace_ + trace_.first, *const records_end = workspace_ + trace_.end;
    uint32_t position = trace_.position, luma = 0, cb = 0, cr = 0;
    int passed = 0;
    for (; passed < most && records_end - records > blocks_; ++passed, records += blocks_) {
      const uint32_t after = position + ((records[blocks_] - position) & kPositionBits);
      // Grey has no chroma, and its sums are not kept.
      const uint32_t cb_record = records[luma_blocks_], cr_record = records[blocks_ - 1];
      uint32_t flags = records[blocks_] | cb_record | cr_record | records[0], sum = records[0] >> kDcShift;
      if (luma_blocks_ > 1) {
        flags |= records[1];
        sum += records[1] >> kDcShift;
      }
      if (luma_blocks_ > 2) {
        flags |= records[2] | records[3];
        sum += (records[2] >> kDcShift) + (records[3] >> kDcShift);
      }
      if (flags & kIsFaulty || after > end) break;
      position = after;
      luma += sum;
      cb += cb_record >> kDcShift;
      cr += cr_record >> kDcShift;
    }
    progress.position = trace_.position = position;
    trace_.first += passed * blocks_;
    progress.dc[0] += luma;
    if (blocks_ > 1) {
      progress.dc[1] += cb;
      progress.dc[2] += cr;
    }
    return passed;
  }

 private:
  // Drops what lies before `position`. True if an MCU of a trace starts there.
  HEADRACE_INLINE bool find(size_t position) {
    for (;;) {
      if (trace_.end - trace_.first <= blocks_) [[unlikely]] {
        if (later_.empty()) return false;
        trace_ = later_.front();
        later_ = later_.subspan(1);
      } else if (trace_.position >= position) [[likely]] {
        return trace_.position == position;
      } else {
        trace_.first += blocks_;
        trace_.position += (workspace_[trace_.first] - trace_.position) & kPositionBits;
      }
    }
  }

  const uint32_t* const workspace_;
  Trace trace_{};
  std::span<const Trace> later_;
  const uint32_t blocks_, luma_blocks_;
};

// The walker reads the speculative readers' tables, so that an image needs no others.
struct WalkerTables {
  const Tables& tables;

  // Follows links. The entry's bits include theirs, unless there is no code.
  HEADRACE_INLINE uint32_t look_up(uint32_t table, uint64_t bits) const {
    for (uint32_t consumed = 0;;) {
      const uint32_t entry = tables.entries[table + (bits << consumed >> (64 - table % 32))];
      if (entry >> kAdvance) [[likely]]
        return entry == kNoDcCode || entry == kNoAcCode ? entry : entry + consumed;
      consumed += entry % 256;
      table = entry >> kLink;
    }
  }
};

// As for the narrow tables.
HEADRACE_INLINE bool skip_block(BitReader& reader, WalkerTables walker, int c, uint32_t& dc, bool& unusual) {
  const uint32_t start = walker.tables.start[c];
  reader.refill();
  uint32_t entry = walker.look_up(start + Tables::kShortDc, reader.bits());
  if (entry == kNoDcCode) return false;
  const int size = entry >> kSize & 15;
  dc += jpeg::extend(static_cast<int>(reader.bits() >> (64 - entry % 256) & ((1u << size) - 1)), size);
  reader.consume(entry % 256);

  int lacks = jpeg::kBlockSize - 1;
  while (lacks > 0) {
    entry = walker.look_up(start + (lacks > int{kMaxLeadAdvance} ? Tables::kPairs : Tables::kFullAc),
                           reader.bits());
    if (entry == kNoAcCode) return false;
    reader.refill();
    reader.consume(entry % 256);
    lacks -= static_cast<int>(entry >> kAdvance);
  }
  if (lacks == 0 || entry >> kAdvance >= kEndsBlock) return true;
  unusual = true;
  return (entry >> kSize & 15) == 0;
}

}  // namespace headrace::HEADRACE_TARGET::wide
