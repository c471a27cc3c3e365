// Entropy decoding of several jobs in lockstep.
//
// A step cannot be looked up before the one ahead of it is known, which leaves most of a core idle. So
// several lanes, each in a segment of its own, take a step in turn. A lane's turn ends with its next look-up,
// which has then arrived when its next turn comes. Only a long symbol needs a branch.
//
// Lanes look for the end of their job only when they refill, so they run a little past it, into blocks that
// nobody reads.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "jpeg/kernels.h"
#include "jpeg/segment.simd.h"
#include "jpeg/symbol.simd.h"

namespace headrace::HEADRACE_TARGET {

// Keeps the compiler from taking a 64-bit word apart: into a load per field, or a sum per address.
template <class Word>
HEADRACE_INLINE Word in_register(Word word) {
  auto bits = std::bit_cast<uint64_t>(word);
  asm("" : "+r"(bits));
  return std::bit_cast<Word>(bits);
}

class Lanes {
 public:
  Lanes(const jpeg::Frame& frame, const jpeg::HuffmanTables& tables, const jpeg::Scan& scan,
        std::span<const jpeg::Job> jobs, const jpeg::Window& window)
      : layout_(frame),
        tables_(tables),
        scan_(scan.bytes.data()),
        waiting_(jobs),
        unfinished_(jobs.size()),
        window_(window),
        mcu_size_(frame.mcu_blocks() * jpeg::kBlockSize) {
    fill_transitions(frame.segment_mcus() * frame.mcu_blocks() + jpeg::kMaxOvershoot);
    for (int lane = 0; lane < kCount; ++lane) {
      layout_.clear(buffers_[lane]);
      take_job(lane);
    }
  }

  void run() {
    while (unfinished_ > 0) {
      decode_until_one_ends(std::make_index_sequence<kCount>{});
      for (int lane = 0; lane < kCount; ++lane) {
        if (k_[lane] < end_[lane]) continue;
        if (job_[lane]) {
          layout_.reconstruct(*job_[lane], buffers_[lane], window_);
          --unfinished_;
        }
        take_job(lane);
      }
    }
  }

 private:
  static constexpr int kCount = 4;
  static constexpr int kStepsPerRefill = 56 / jpeg::Step::kMaxBits;
  static constexpr size_t kStart = jpeg::kBlockSize - 1;  // As if a block had just ended.
  static constexpr size_t kPositions = (1 + jpeg::kMaxSegmentBlocks + jpeg::kMaxOvershoot) * jpeg::kBlockSize;
  static_assert(kStepsPerRefill <= jpeg::kMaxOvershoot, "each step may end a block");

  void fill_transitions(int blocks) {
    using Tables = jpeg::HuffmanTables;
    constexpr int kPaired = jpeg::kBlockSize - 1 - jpeg::Step::kMaxLeadAdvance;
    for (int block = 0; block < blocks; ++block) {
      const auto [component, place] = layout_.block(block);
      const int owner = tables_.owner[component];
      const size_t first = kStart + 1 + block * jpeg::kBlockSize;
      for (int i = 0; i < jpeg::kBlockSize; ++i)
        places_[first + i] = static_cast<uint16_t>(place + kPlaceInGroup[i]);
      next_tables_[first - 1] = Tables::singles(2 * owner);
      std::fill_n(next_tables_ + first, kPaired, Tables::pairs(owner));
      std::fill_n(next_tables_ + first + kPaired, jpeg::kBlockSize - kPaired, Tables::singles(2 * owner + 1));
    }
  }

  // When no job is left, a lane keeps step by decoding its last one again, to no effect.
  void take_job(int lane) {
    const jpeg::Job* job = job_[lane] = waiting_.empty() ? nullptr : &waiting_.front();
    if (job) {
      waiting_ = waiting_.subspan(1);
      last_ = *job;
    }
    position_[lane] = last_.start.bit;
    k_[lane] = kStart;
    end_[lane] = kStart + last_.mcus * mcu_size_;
  }

  // A lane lives in registers. `bits` holds the next bits of the scan above a single set bit, whose distance
  // from the bottom tells how many were consumed. `k` is the last coefficient written, counted through the
  // whole segment, and `step` is the next to take.
  template <size_t... Lane>
  [[gnu::noinline]] void decode_until_one_ends(std::index_sequence<Lane...>) {
    const jpeg::HuffmanTables& tables = tables_;
    uint64_t bits[] = {refill(Lane)...};
    size_t k[] = {k_[Lane]...};
    jpeg::Step step[] = {next_step(tables, bits[Lane], k[Lane])...};
    do {
#pragma GCC unroll 8
      for (int left = kStepsPerRefill - 1; left >= 0; --left) {
        ((take(step[Lane], Lane, bits[Lane], k[Lane], left == 0),
          step[Lane] = next_step(tables, bits[Lane], k[Lane])),
         ...);
      }
    } while (((k[Lane] < end_[Lane]) && ...));
    ((k_[Lane] = k[Lane]), ...);
  }

  HEADRACE_INLINE uint64_t refill(size_t lane) const { return bits_at(scan_, position_[lane]) | 1; }

  HEADRACE_INLINE jpeg::Step next_step(const jpeg::HuffmanTables& tables, uint64_t bits, size_t k) const {
    return in_register(look_up(tables, next_tables_[k], bits));
  }

  HEADRACE_INLINE void take(jpeg::Step step, size_t lane, uint64_t& bits, size_t& k, bool refills) {
    if (step.fits()) [[likely]] {
      write(lane, in_register(k + step.lead_advance()), step.lead_value());
      k = in_register((k + step.advance()) | step.to_end());
      write(lane, k, step.value(bits));
      bits <<= step.bits();
      if (!refills) return;
      position_[lane] += std::countr_zero(bits);
    } else {
      k = take_long(step, lane, bits, k);
    }
    bits = refill(lane);
  }

  // Returns the new `k`, and leaves the lane to be refilled.
  [[gnu::noinline]] size_t take_long(jpeg::Step step, size_t lane, uint64_t bits, size_t k) {
    const size_t position = position_[lane] + std::countr_zero(bits);
    const int table = jpeg::HuffmanTables::table_of(next_tables_[k]);
    const Symbol symbol = decode_long(tables_, table, step, bits_at(scan_, position));
    position_[lane] = position + symbol.bits;
    k = (k + symbol.advance) | symbol.to_end;
    write(lane, k, static_cast<int16_t>(symbol.value));
    return k;
  }

  HEADRACE_INLINE void write(size_t lane, size_t k, int16_t value) {
    buffers_[lane].coefficients[places_[k]] = value;
  }

  SegmentBuffer buffers_[kCount];
  // By `k`: the place of that coefficient in a buffer, and the table for the step after it.
  uint16_t places_[kPositions];
  jpeg::StepTable next_tables_[kPositions];
  size_t position_[kCount], k_[kCount], end_[kCount];
  const jpeg::Job* job_[kCount];
  jpeg::Job last_{};

  const SegmentLayout layout_;
  const jpeg::HuffmanTables& tables_;
  const uint8_t* const scan_;
  std::span<const jpeg::Job> waiting_;
  size_t unfinished_;
  const jpeg::Window& window_;
  const size_t mcu_size_;
};

inline void decode(const jpeg::Frame& frame, const jpeg::HuffmanTables& tables, const jpeg::Scan& scan,
                   std::span<const jpeg::Job> jobs, const jpeg::Window& window) {
  Lanes(frame, tables, scan, jobs, window).run();
}

}  // namespace headrace::HEADRACE_TARGET
