// Finds where blocks start, and their DC differences, in 32 parts of a scan at once.
//
// The idea is that of jpeg/speculation.simd.h. Here a reader that is free takes the next restart interval or,
// if there is none, the far half of the longest stretch that another still has before it. The other goes on a
// little past that place, to where the new reader has probably fallen into step.
#pragma once

#include <bit>

#include "jpeg/wide/readers.simd.h"
#include "jpeg/wide/traces.simd.h"

namespace headrace::HEADRACE_TARGET::wide {

class SpeculativeReaders {
 public:
  SpeculativeReaders(const jpeg::Frame& frame, const Tables& tables, const jpeg::Scan& scan,
                     std::span<uint32_t> workspace)
      : block_tables_(frame, tables),
        frame_(frame),
        tables_(tables),
        scan_(scan),
        workspace_(workspace.data()),
        traces_(reinterpret_cast<Trace*>(workspace.data())),
        most_traces_(most_traces(scan)),
        words_each_((workspace.size() - kTraceWords * most_traces_) / kReaders),
        overlap_(overlap(frame, scan)) {
    for (int reader = 0; reader < kReaders; ++reader) list_ends_[reader] = list_of(reader);
  }

  static size_t workspace_words(const jpeg::Frame& frame, const jpeg::Scan& scan) {
    constexpr size_t kRecordsPerBlock = 3, kLeastEach = 16 * kWords;
    const size_t blocks = size_t{1} * frame.mcus_across() * frame.mcus_down() * frame.mcu_blocks();
    return kTraceWords * most_traces(scan) + kRecordsPerBlock * blocks + kReaders * kLeastEach;
  }

  Traces run() {
    for (uint32_t free = ~0u;;) {
      for (; free; free &= free - 1) launch(std::countr_zero(free));
      if (!busy_) break;
      for (size_t turns = safe_turns(); turns > 0 && !free; --turns) free = take_turn();
      for (uint32_t rest = busy_; rest; rest &= rest - 1) {
        const int reader = std::countr_zero(rest);
        if (turns_left(reader) == 0) free |= 1u << reader;
      }
      for (uint32_t rest = free; rest; rest &= rest - 1) close_trace(std::countr_zero(rest));
    }
    sort_traces();
    return {frame_, workspace_, {traces_, trace_count_}};
  }

 private:
  static constexpr size_t kTraceWords = sizeof(Trace) / sizeof(uint32_t), kMostSplits = 256;

  static size_t most_traces(const jpeg::Scan& scan) { return scan.restarts.size() + 1 + kMostSplits; }

  // In bits. A reader finds the start of a symbol at once, but the start of an MCU only after some blocks.
  static uint32_t overlap(const jpeg::Frame& frame, const jpeg::Scan& scan) {
    constexpr size_t kLeastBits = 256, kMcus = 4, kMostBits = 1 << 16;
    const size_t mcu_bits = 8 * scan.bytes.size() / (frame.mcus_across() * frame.mcus_down());
    return static_cast<uint32_t>(std::min(kLeastBits + kMcus * mcu_bits, kMostBits));
  }

  uint32_t* list_of(int reader) const {
    return workspace_ + kTraceWords * most_traces_ + reader * words_each_;
  }
  // A turn appends up to kWords records, and one more vector's room is for when the reader stands idle.
  size_t turns_left(int reader) const { return (list_of(reader + 1) - list_ends_[reader]) / kWords - 1; }

  size_t safe_turns() const {
    size_t turns = SIZE_MAX;
    for (uint32_t rest = busy_; rest; rest &= rest - 1)
      turns = std::min(turns, turns_left(std::countr_zero(rest)));
    return turns;
  }

  void launch(int reader) {
    if (turns_left(reader) == 0) return;
    uint32_t start;
    if (const size_t restarts = scan_.restarts.size(); intervals_ <= restarts) {
      start = intervals_ == 0 ? 0 : scan_.restarts[intervals_ - 1];
      limit_[reader] = intervals_ < restarts ? scan_.restarts[intervals_] : 8 * scan_.bytes.size();
      ++intervals_;
    } else {
      int other = 0;
      uint32_t longest = 0;
      for (int each = 0; each < kReaders; ++each) {
        const uint32_t left = limit_[each] - std::min(limit_[each], places_.position[each]);
        if (left > longest) {
          longest = left;
          other = each;
        }
      }
      if (longest < 3 * overlap_ || trace_count_ == most_traces_) return;
      start = places_.position[other] + (longest - overlap_) / 2;
      limit_[reader] = limit_[other];
      limit_[other] = start + overlap_;
    }
    places_.start(reader, start, tables_);
    trace_of_[reader] = traces_ + trace_count_++;
    *trace_of_[reader] = {start, static_cast<uint32_t>(list_ends_[reader] - workspace_), 0};
    busy_ |= 1u << reader;
  }

  // What a reader that is out of room has not reached is left to the walker.
  void close_trace(int reader) {
    trace_of_[reader]->end = static_cast<uint32_t>(list_ends_[reader] - workspace_);
    limit_[reader] = 0;
    busy_ &= ~(1u << reader);
  }

  // Only the few that came from splitting are out of order.
  void sort_traces() {
    for (size_t sorted = 1; sorted < trace_count_; ++sorted) {
      const Trace trace = traces_[sorted];
      size_t place = sorted;
      for (; place > 0 && traces_[place - 1].position > trace.position; --place)
        traces_[place] = traces_[place - 1];
      traces_[place] = trace;
    }
  }

  // Returns a bit for each reader that has reached its limit.
  [[gnu::noinline]] uint32_t take_turn() {
    const uint32_t* const entries = tables_.entries.data();
    const uint8_t* const scan = scan_.bytes.data();
    const auto active = [busy = busy_](int group) { return static_cast<Mask>(busy >> group * kWords); };
    Readers groups[kGroups];
    Words worst[kGroups], records[kGroups][kWords];
#pragma GCC unroll 2
    for (int group = 0; group < kGroups; ++group) {
      groups[group].resume(places_, group, scan);
      worst[group] = load_words(worst_ + group * kWords);
    }
    // A block takes two steps or more, so two steps need one row of records.
    constexpr int kRowsPerRefill = kStepsPerRefill / 2;
#pragma GCC unroll 1
    for (int first_row = 0; first_row < kWords; first_row += kRowsPerRefill) {
      Readers::Step last[kGroups];
#pragma GCC unroll 8
      for (int number = 0; number < kStepsPerRefill; ++number) {
#pragma GCC unroll 2
        for (int group = 0; group < kGroups; ++group)
          groups[group].look_up(kStepsPerRefill + number, active(group), scan, entries);
#pragma GCC unroll 2
        for (int group = 0; group < kGroups; ++group) {
          const auto step = groups[group].take(block_tables_);
          if (number % 2) records[group][first_row + number / 2] = record(last[group], step, worst[group]);
          last[group] = step;
        }
      }
    }
    uint32_t ended = 0;
#pragma GCC unroll 2
    for (int group = 0; group < kGroups; ++group) {
      groups[group].save(places_, group);
      store_words(worst_ + group * kWords, worst[group]);
      const Mask at_limit = at_least(groups[group].position(), load_words(limit_ + group * kWords));
      ended |= uint32_t{at_limit} << group * kWords;
    }
#pragma GCC unroll 1
    for (int group = 0; group < kGroups; ++group)
      append_columns(records[group], 1, list_ends_ + group * kWords);
    return ended & busy_;
  }

  // The record of a block that starts in either step, or zero. `worst` is the highest of what blocks lacked
  // after a step since the last record. The end of a block takes that to between 128 and 191, and a fault
  // higher.
  HEADRACE_INLINE static Words record(const Readers::Step& first, const Readers::Step& second, Words& worst) {
    const Mask is_second = equal(second.lacked, every(kEmptyBlock));
    const Words entries = choose(is_second, second.entries, first.entries);
    const Words position = choose(is_second, second.position, first.position);
    const Words difference = value_of(entries, choose(is_second, second.bits, first.bits));
    const Mask starts = (is_second | equal(first.lacked, every(kEmptyBlock))) & ~is_link(entries);

    Words record = difference << kDcShift | kIsRecord | (entries & kIsRare) | (position & kPositionBits);
    worst = maximum(worst, maximum(first.lacks, second.lacks));
    record = choose(at_least(worst, every((kEndsBlock + jpeg::kBlockSize) << kAdvance)), record | kIsFaulty,
                    record);
    worst = choose(starts, Words{}, worst);
    return choose(starts, record, Words{});
  }

  Places places_;
  alignas(simd::kCacheLine) uint32_t limit_[kReaders]{};  // The position at which each stops.
  alignas(simd::kCacheLine) uint32_t worst_[kReaders]{};
  const BlockTables block_tables_;
  uint32_t* list_ends_[kReaders];
  Trace* trace_of_[kReaders];
  uint32_t busy_ = 0;     // A bit for each reader that is on its way.
  size_t intervals_ = 0;  // Given out so far.
  size_t trace_count_ = 0;

  const jpeg::Frame& frame_;
  const Tables& tables_;
  const jpeg::Scan& scan_;
  uint32_t* const workspace_;  // Holds the traces, and then a list of records for each reader.
  Trace* const traces_;
  const size_t most_traces_, words_each_;
  const uint32_t overlap_;
};

inline jpeg::Walk walk(const jpeg::Frame& frame, const Tables& tables, const jpeg::Scan& scan,
                       std::span<uint32_t> workspace, std::span<jpeg::SeekPoint> points) {
  return walk_along(SpeculativeReaders(frame, tables, scan, workspace).run(), frame, WalkerTables{tables},
                    scan, points);
}

}  // namespace headrace::HEADRACE_TARGET::wide
