// Entropy decoding of several jobs in lockstep.
//
// A symbol cannot be looked up before the one ahead of it is known, which leaves most of a core idle. So
// several lanes, each in a segment of its own, take a symbol in turn. Only a long symbol needs a branch.
//
// A lane is two registers. `bits` holds the next bits of the scan above a single set bit, whose distance
// from the bottom tells how many were consumed. `k` is the last coefficient written, counted through the
// whole segment; it selects the Huffman table and the place in the buffer. Lanes look for the end of their
// job only when they refill, so they run a little past it, into blocks that nobody reads.
#pragma once

#include <bit>
#include <utility>

#include "jpeg/kernels.h"
#include "jpeg/segment.simd.h"
#include "jpeg/symbol.simd.h"

namespace headrace::HEADRACE_TARGET {

#ifndef NL
#define NL 4
#endif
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
    const int blocks = frame.segment_mcus() * frame.mcu_blocks() + jpeg::kMaxOvershoot;
    for (int index = 0; index < blocks; ++index) {
      const auto [component, place] = layout_.block(index);
      const int first = kStart + 1 + index * jpeg::kBlockSize, dc_table = 2 * tables.owner[component];
      for (int i = 0; i < jpeg::kBlockSize; ++i) {
        place_of_[first + i] = static_cast<uint16_t>(place + kPlaceInGroup[i]);
        table_after_[first + i] = static_cast<uint16_t>((dc_table + 1) * jpeg::kLookupSize);
      }
      table_after_[first - 1] = static_cast<uint16_t>(dc_table * jpeg::kLookupSize);
    }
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
  static constexpr int kCount = NL;
  static constexpr int kSymbolsPerRefill = 56 / jpeg::kLookupBits;
  static constexpr size_t kStart = jpeg::kBlockSize - 1;  // As if a block had just ended.
  static constexpr size_t kPositions = (1 + jpeg::kMaxSegmentBlocks + jpeg::kMaxOvershoot) * jpeg::kBlockSize;
  static_assert(kSymbolsPerRefill <= jpeg::kMaxOvershoot, "each symbol may end a block");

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

  template <size_t... Lane>
  [[gnu::noinline]] void decode_until_one_ends(std::index_sequence<Lane...>) {
    const jpeg::Coefficient* const lookup = tables_.coefficients.data();
    size_t k[] = {k_[Lane]...};
    do {
      uint64_t bits[] = {refill(Lane)...};
#pragma GCC unroll 8
      for (int symbol = 0; symbol < kSymbolsPerRefill; ++symbol)
        (step(Lane, lookup, bits[Lane], k[Lane]), ...);
      ((position_[Lane] += std::countr_zero(bits[Lane])), ...);
    } while (((k[Lane] < end_[Lane]) && ...));
    ((k_[Lane] = k[Lane]), ...);
  }

  HEADRACE_INLINE uint64_t refill(size_t lane) const { return bits_at(scan_, position_[lane]) | 1; }

  HEADRACE_INLINE void step(size_t lane, const jpeg::Coefficient* lookup, uint64_t& bits, size_t& k) {
    const jpeg::Coefficient& entry = lookup[table_after_[k] + lookup_index(bits)];
    if (entry.bits != 0) [[likely]] {
      bits <<= entry.bits;
      write(lane, entry, k);
      return;
    }
    const size_t position = position_[lane] + std::countr_zero(bits);
    const Symbol symbol =
        decode_long(tables_, table_after_[k] / jpeg::kLookupSize, entry, bits_at(scan_, position));
    position_[lane] = position + symbol.bits;
    bits = refill(lane);
    write(lane, symbol, k);
  }

  HEADRACE_INLINE void write(size_t lane, const auto& symbol, size_t& k) {
    k = (k + symbol.advance) | symbol.to_end;
    buffers_[lane].coefficients[place_of_[k]] = symbol.value;
  }

  SegmentBuffer buffers_[kCount];
  uint16_t table_after_[kPositions], place_of_[kPositions];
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
