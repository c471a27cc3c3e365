// Entropy decoding of 32 jobs at once, one in each word of two vectors.
//
// That many segment buffers would not fit the first-level cache. So each reader appends its coefficients
// that are not zero to a list, as records of a value above a place in the buffer. When its job ends, the list
// is written out into the one buffer, just before the IDCT reads that.
#pragma once

#include <bit>

#include "jpeg/segment.simd.h"
#include "jpeg/wide/readers.simd.h"

namespace headrace::HEADRACE_TARGET::wide {

class Lanes {
 public:
  Lanes(const jpeg::Frame& frame, const Tables& tables, const jpeg::Scan& scan,
        std::span<const jpeg::Job> jobs, uint32_t* workspace, const jpeg::Window& window)
      : block_tables_(frame, tables),
        layout_(frame),
        tables_(tables),
        scan_(scan.bytes.data()),
        waiting_(jobs),
        workspace_(workspace),
        window_(window),
        mcu_blocks_(frame.mcu_blocks()) {
    for (int block = 0; block < jpeg::kMaxSegmentBlocks; ++block)
      block_places_[block] = layout_.block(block).place;
    layout_.clear(buffer_);
    for (int reader = 0; reader < kReaders; ++reader) take_job(reader);
  }

  void run() {
    while (busy_) {
      for (uint32_t ended = take_turn(); ended; ended &= ended - 1) {
        const int reader = std::countr_zero(ended);
        write_out(list_of(reader), list_ends_[reader]);
        layout_.reconstruct(*job_[reader], buffer_, window_);
        take_job(reader);
      }
    }
  }

 private:
  static constexpr int kStepsPerTurn = 2 * kStepsPerRefill;
  // Each record is of another coefficient, so no list outgrows its room.
  static constexpr size_t kListRoom = jpeg::kMaxSegmentBlocks * jpeg::kBlockSize + kWords;
  static_assert(kReaders * kListRoom <= jpeg::WideKernels::kDecodeWords);

  // The place in its block of a coefficient, by how many follow it.
  static constexpr auto kPlaceFromEnd = [] {
    std::array<uint16_t, jpeg::kBlockSize> places{};
    for (int i = 0; i < jpeg::kBlockSize; ++i) places[jpeg::kBlockSize - 1 - i] = kPlaceInGroup[i];
    return places;
  }();

  uint32_t* list_of(int reader) const { return workspace_ + reader * kListRoom; }

  void take_job(int reader) {
    list_ends_[reader] = list_of(reader);
    busy_ &= ~(1u << reader);
    if (waiting_.empty()) return;
    const jpeg::Job* job = job_[reader] = &waiting_.front();
    waiting_ = waiting_.subspan(1);
    places_.start(reader, job->start.bit, tables_);
    done_[reader] = 0;
    end_[reader] = job->mcus * mcu_blocks_;
    busy_ |= 1u << reader;
  }

  // Returns a bit for each reader whose job has ended.
  [[gnu::noinline]] uint32_t take_turn() {
    constexpr int kStepsPerAppend = kWords / 2;
    const uint32_t* const entries = tables_.entries.data();
    const uint8_t* const scan = scan_;
    Readers groups[kGroups];
    Words done[kGroups];
    const auto unfinished = [&](int group) { return below(done[group], load_words(end_ + group * kWords)); };
    Words records[kGroups][2 * kStepsPerTurn];
#pragma GCC unroll 2
    for (int group = 0; group < kGroups; ++group) {
      groups[group].resume(places_, group, scan);
      done[group] = load_words(done_ + group * kWords);
      groups[group].look_up(0, unfinished(group), scan, entries);
    }
#pragma GCC unroll 16
    for (int number = 0; number < kStepsPerTurn; ++number) {
#pragma GCC unroll 2
      for (int group = 0; group < kGroups; ++group) {
        const auto step = groups[group].take(block_tables_);
        const Words block = done[group];
        done[group] = choose(step.ends_block, block + 1, block);
        if (number + 1 < kStepsPerTurn) groups[group].look_up(number + 1, unfinished(group), scan, entries);
        note(step, block, records[group] + 2 * number);
      }
    }
    uint32_t ended = busy_;
#pragma GCC unroll 2
    for (int group = 0; group < kGroups; ++group) {
      groups[group].save(places_, group);
      store_words(done_ + group * kWords, done[group]);
      ended &= ~(uint32_t{unfinished(group)} << group * kWords);
    }
#pragma GCC unroll 1
    for (int part = 0; part < kGroups * kStepsPerTurn / kStepsPerAppend; ++part) {
      const int group = part % kGroups;
      append_columns(records[group] + part / kGroups * kWords, 1 << 16, list_ends_ + group * kWords);
    }
    return ended;
  }

  // Makes the records of the lead and of the last symbol.
  HEADRACE_INLINE void note(const Readers::Step& step, Words block, Words* records) const {
    const Words entries = choose(is_link(step.entries), Words{}, step.entries);
    const Words block_place = look_up_32(block_places_, block);
    const auto record = [&](Words value, Words lacks) {
      return look_up_low_halves(kPlaceFromEnd.data(), value | lacks) + block_place;
    };
    const Words lead_lacks = advance_of(step.lacked) - (entries >> kLeadAdvance & 15);
    records[0] = record(shift_right_signed(entries << 8, 24) << 16, lead_lacks & 63);
    records[1] = record(value_of(entries, step.bits) << 16, advance_of(step.lacks));
  }

  HEADRACE_INLINE void write_out(const uint32_t* first, const uint32_t* end) {
    using Half [[gnu::may_alias]] = uint16_t;
#pragma GCC unroll 8
    for (; first != end; ++first) {
      const Half* halves = reinterpret_cast<const Half*>(first);
      buffer_.coefficients[halves[0]] = static_cast<int16_t>(halves[1]);
    }
  }

  SegmentBuffer buffer_;
  Places places_;
  alignas(simd::kCacheLine) uint32_t done_[kReaders]{}, end_[kReaders]{};  // In blocks of the job.
  alignas(simd::kCacheLine) uint32_t block_places_[jpeg::kMaxSegmentBlocks];
  const BlockTables block_tables_;
  uint32_t* list_ends_[kReaders];
  const jpeg::Job* job_[kReaders];
  uint32_t busy_ = 0;  // A bit for each reader that has a job.

  const SegmentLayout layout_;
  const Tables& tables_;
  const uint8_t* const scan_;
  std::span<const jpeg::Job> waiting_;
  uint32_t* const workspace_;
  const jpeg::Window& window_;
  const uint32_t mcu_blocks_;
};

inline void decode(const jpeg::Frame& frame, const Tables& tables, const jpeg::Scan& scan,
                   std::span<const jpeg::Job> jobs, uint32_t* workspace, const jpeg::Window& window) {
  Lanes(frame, tables, scan, jobs, workspace, window).run();
}

}  // namespace headrace::HEADRACE_TARGET::wide
