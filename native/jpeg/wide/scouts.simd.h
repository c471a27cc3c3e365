// Finds where blocks start, and their DC differences, in 32 parts of a scan at once.
//
// The idea is that of jpeg/scouts.simd.h. Here a scout that is free takes the next restart interval or, if
// there is none, the far half of the longest stretch that another still has before it. The other goes on a
// little past that place, to where the new scout has probably fallen into step.
#pragma once

#include <bit>

#include "jpeg/wide/readers.simd.h"
#include "jpeg/wide/trails.simd.h"

namespace headrace::HEADRACE_TARGET::wide {

class Scouts {
 public:
  Scouts(const jpeg::Frame& frame, const Tables& tables, const jpeg::Scan& scan, std::span<uint32_t> room)
      : block_tables_(frame, tables),
        frame_(frame),
        tables_(tables),
        scan_(scan),
        room_(room.data()),
        trails_(reinterpret_cast<Trail*>(room.data())),
        most_trails_(most_trails(scan)),
        room_each_((room.size() - kTrailWords * most_trails_) / kReaders),
        overlap_(overlap(frame, scan)) {
    for (int scout = 0; scout < kReaders; ++scout) list_ends_[scout] = list_of(scout);
  }

  static size_t room_needed(const jpeg::Frame& frame, const jpeg::Scan& scan) {
    constexpr size_t kRecordsPerBlock = 3, kLeastEach = 16 * kWords;
    const size_t blocks = size_t{1} * frame.mcus_across() * frame.mcus_down() * frame.mcu_blocks();
    return kTrailWords * most_trails(scan) + kRecordsPerBlock * blocks + kReaders * kLeastEach;
  }

  Trails run() {
    for (uint32_t free = ~0u;;) {
      for (; free; free &= free - 1) set_out(std::countr_zero(free));
      if (!busy_) break;
      for (size_t turns = safe_turns(); turns > 0 && !free; --turns) free = take_turn();
      for (uint32_t rest = busy_; rest; rest &= rest - 1) {
        const int scout = std::countr_zero(rest);
        if (turns_left(scout) == 0) free |= 1u << scout;
      }
      for (uint32_t rest = free; rest; rest &= rest - 1) close_trail(std::countr_zero(rest));
    }
    sort_trails();
    return {frame_, room_, {trails_, trail_count_}};
  }

 private:
  static constexpr size_t kTrailWords = sizeof(Trail) / sizeof(uint32_t), kMostSplits = 256;

  static size_t most_trails(const jpeg::Scan& scan) { return scan.restarts.size() + 1 + kMostSplits; }

  // In bits. A scout finds the start of a symbol at once, but the start of an MCU only after some blocks.
  static uint32_t overlap(const jpeg::Frame& frame, const jpeg::Scan& scan) {
    constexpr size_t kLeastBits = 256, kMcus = 4, kMostBits = 1 << 16;
    const size_t mcu_bits = 8 * scan.bytes.size() / (frame.mcus_across() * frame.mcus_down());
    return static_cast<uint32_t>(std::min(kLeastBits + kMcus * mcu_bits, kMostBits));
  }

  uint32_t* list_of(int scout) const { return room_ + kTrailWords * most_trails_ + scout * room_each_; }
  // A turn appends up to kWords records, and one more vector's room is for when the scout stands idle.
  size_t turns_left(int scout) const { return (list_of(scout + 1) - list_ends_[scout]) / kWords - 1; }

  size_t safe_turns() const {
    size_t turns = SIZE_MAX;
    for (uint32_t rest = busy_; rest; rest &= rest - 1)
      turns = std::min(turns, turns_left(std::countr_zero(rest)));
    return turns;
  }

  void set_out(int scout) {
    if (turns_left(scout) == 0) return;
    uint32_t start;
    if (const size_t restarts = scan_.restarts.size(); intervals_ <= restarts) {
      start = intervals_ == 0 ? 0 : scan_.restarts[intervals_ - 1];
      limit_[scout] = intervals_ < restarts ? scan_.restarts[intervals_] : 8 * scan_.bytes.size();
      ++intervals_;
    } else {
      int other = 0;
      uint32_t longest = 0;
      for (int each = 0; each < kReaders; ++each) {
        const uint32_t left = limit_[each] - std::min(limit_[each], places_.position[each]);
        if (left > longest) longest = left, other = each;
      }
      if (longest < 3 * overlap_ || trail_count_ == most_trails_) return;
      start = places_.position[other] + (longest - overlap_) / 2;
      limit_[scout] = limit_[other];
      limit_[other] = start + overlap_;
    }
    places_.start(scout, start, tables_);
    trail_of_[scout] = trails_ + trail_count_++;
    *trail_of_[scout] = {start, static_cast<uint32_t>(list_ends_[scout] - room_), 0};
    busy_ |= 1u << scout;
  }

  // What a scout that is out of room has not reached is left to the walker.
  void close_trail(int scout) {
    trail_of_[scout]->end = static_cast<uint32_t>(list_ends_[scout] - room_);
    limit_[scout] = 0;
    busy_ &= ~(1u << scout);
  }

  // Only the few that came from splitting are out of order.
  void sort_trails() {
    for (size_t sorted = 1; sorted < trail_count_; ++sorted) {
      const Trail trail = trails_[sorted];
      size_t place = sorted;
      for (; place > 0 && trails_[place - 1].position > trail.position; --place)
        trails_[place] = trails_[place - 1];
      trails_[place] = trail;
    }
  }

  // Returns a bit for each scout that has reached its limit.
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
  Trail* trail_of_[kReaders];
  uint32_t busy_ = 0;     // A bit for each scout that is on its way.
  size_t intervals_ = 0;  // Given out so far.
  size_t trail_count_ = 0;

  const jpeg::Frame& frame_;
  const Tables& tables_;
  const jpeg::Scan& scan_;
  uint32_t* const room_;  // Holds the trails, and then a list of records for each scout.
  Trail* const trails_;
  const size_t most_trails_, room_each_;
  const uint32_t overlap_;
};

inline jpeg::Walk walk(const jpeg::Frame& frame, const Tables& tables, const jpeg::Scan& scan,
                       std::span<uint32_t> room, std::span<jpeg::SeekPoint> points) {
  return walk_along(Scouts(frame, tables, scan, room).run(), frame, WalkerTables{tables}, scan, points);
}

}  // namespace headrace::HEADRACE_TARGET::wide
