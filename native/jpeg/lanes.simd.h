// Entropy decoding of several jobs in lockstep.
//
// A symbol cannot be looked up before the one ahead of it is known, which leaves most of a core idle. So
// several lanes, each in a segment of its own, take a symbol in turn. Only a long symbol needs a branch.
//
// A lane lives in registers. `bits` holds the next bits of the scan above a single set bit, whose distance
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

// Keeps the compiler from loading a word's parts one by one.
HEADRACE_INLINE uint32_t in_register(uint32_t word) {
  asm("" : "+r"(word));
  return word;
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
    fill_routes(frame.segment_mcus() * frame.mcu_blocks() + jpeg::kMaxOvershoot);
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
  static constexpr int kSymbolsPerRefill = 56 / jpeg::kLookupBits;
  static constexpr size_t kStart = jpeg::kBlockSize - 1;  // As if a block had just ended.
  static constexpr size_t kPositions = (1 + jpeg::kMaxSegmentBlocks + jpeg::kMaxOvershoot) * jpeg::kBlockSize;
  static_assert(kSymbolsPerRefill <= jpeg::kMaxOvershoot, "each symbol may end a block");

  // What goes with a value of `k`: in the low half the place of that coefficient in the buffer, and in the
  // high half where the next symbol's table starts. Loads limit the lanes' speed, so both come in one.
  using Route = uint32_t;
  static constexpr int kTableShift = 16;

  void fill_routes(int blocks) {
    const auto table_of = [&](int block, bool is_dc) -> Route {
      return (2 * tables_.owner[layout_.block(block).component] + !is_dc) * jpeg::kLookupSize << kTableShift;
    };
    routes_[kStart] = table_of(0, true);
    for (int block = 0; block < blocks; ++block) {
      Route* routes = routes_ + kStart + 1 + block * jpeg::kBlockSize;
      const Route place = layout_.block(block).place, ac_table = table_of(block, false);
      for (int i = 0; i < jpeg::kBlockSize; ++i) routes[i] = ac_table + place + kPlaceInGroup[i];
      routes[jpeg::kBlockSize - 1] += table_of(block + 1, true) - ac_table;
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

  template <size_t... Lane>
  [[gnu::noinline]] void decode_until_one_ends(std::index_sequence<Lane...>) {
    const jpeg::Coefficient* const lookup = tables_.coefficients.data();
    size_t k[] = {k_[Lane]...}, table[] = {(routes_[k[Lane]] >> kTableShift)...};
    do {
      uint64_t bits[] = {refill(Lane)...};
#pragma GCC unroll 8
      for (int symbol = 0; symbol < kSymbolsPerRefill; ++symbol) {
        (step(Lane, lookup, bits[Lane], k[Lane], table[Lane]), ...);
      }
      ((position_[Lane] += std::countr_zero(bits[Lane])), ...);
    } while (((k[Lane] < end_[Lane]) && ...));
    ((k_[Lane] = k[Lane]), ...);
  }

  HEADRACE_INLINE uint64_t refill(size_t lane) const { return bits_at(scan_, position_[lane]) | 1; }

  HEADRACE_INLINE void step(size_t lane, const jpeg::Coefficient* lookup, uint64_t& bits, size_t& k,
                            size_t& table) {
    const jpeg::Coefficient entry = lookup[table + lookup_index(bits)];
    int value;
    if (entry.is_whole()) [[likely]] {
      bits <<= entry.bits();
      k = (k + entry.advance()) | entry.to_end();
      value = entry.value();
    } else {
      const size_t position = position_[lane] + std::countr_zero(bits);
      const Symbol symbol = decode_long(tables_, table / jpeg::kLookupSize, entry, bits_at(scan_, position));
      position_[lane] = position + symbol.bits;
      bits = refill(lane);
      k = (k + symbol.advance) | symbol.to_end;
      value = symbol.value;
    }
    const Route route = in_register(routes_[k]);
    buffers_[lane].coefficients[static_cast<uint16_t>(route)] = static_cast<int16_t>(value);
    table = route >> kTableShift;
  }

  SegmentBuffer buffers_[kCount];
  Route routes_[kPositions];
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
