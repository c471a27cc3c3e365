// Builds a JPEG's seek index: walks over the scan, checks it, and notes where each segment starts.
// Only DC values matter here, so AC coefficients go by several to a look-up, and not at all where a
// speculative reader has already found the blocks.
#pragma once

#include "jpeg/kernels.h"
#include "jpeg/speculation.simd.h"
#include "jpeg/symbol.simd.h"

namespace headrace::HEADRACE_TARGET {

// Keeps 56 bits or more after a refill. The refill's address does not depend on the bits just consumed,
// which keeps its load off the chain from one look-up to the next.
class BitReader {
 public:
  HEADRACE_INLINE BitReader(const uint8_t* scan, size_t bit) : scan_(scan), next_(scan + bit / 8) {
    refill();
    consume(bit % 8);
  }

  HEADRACE_INLINE void refill() {
    bits_ |= load_big_endian(next_) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56;
  }
  HEADRACE_INLINE void consume(unsigned count) {
    bits_ <<= count;
    count_ -= count;
  }
  HEADRACE_INLINE uint64_t bits() const { return bits_; }
  HEADRACE_INLINE size_t position() const { return 8 * static_cast<size_t>(next_ - scan_) - count_; }

 private:
  const uint8_t *scan_, *next_;
  uint64_t bits_ = 0;
  unsigned count_ = 0;
};

// Passes over one block and adds its DC difference to `dc`. False if the block is damaged.
HEADRACE_INLINE bool skip_block(BitReader& reader, const jpeg::HuffmanTables& tables, int c, uint32_t& dc,
                                bool& unusual) {
  const int owner = tables.owner[c];
  reader.refill();
  const Symbol difference = decode_symbol(tables, 2 * owner, reader.bits());
  if (difference.bits == 0) return false;
  reader.consume(difference.bits);
  dc += difference.value;

  const jpeg::Skip* skips = &tables.skips[jpeg::HuffmanTables::long_skips(owner)];
  unsigned done = 1;
  for (;;) {
    jpeg::Skip skip;
    for (;;) {
      skip = skips[reader.bits() >> (64 - jpeg::kSkipBits)];
      reader.refill();
      if (done + skip.advance >= jpeg::kBlockSize) break;
      reader.consume(skip.bits);
      done += skip.advance;
    }
    if ((done + skip.advance) % jpeg::Skip::kEndsBlock <= jpeg::kBlockSize) [[likely]] {
      reader.consume(skip.bits);
      return true;
    }
    // The code is long, or the block fills up part-way through the look-up: take one symbol.
    const Symbol symbol = decode_symbol(tables, 2 * owner + 1, reader.bits());
    if (symbol.bits == 0) return false;
    reader.consume(symbol.bits);
    done += symbol.advance;
    if (symbol.to_end || done == jpeg::kBlockSize) return true;
    if (done > jpeg::kBlockSize) {
      unusual = true;
      return symbol.value == 0;
    }
  }
}

// Passes over one MCU that no trace has.
template <class Tables>
[[gnu::noinline]] bool skip_mcu(const jpeg::Frame& frame, const Tables& tables, const uint8_t* scan,
                                Progress& progress, bool& unusual) {
  BitReader reader(scan, progress.position);
  bool whole = true;
  for (int block = 0; whole && block < frame.mcu_blocks(); ++block) {
    const int c = frame.component_of(block);
    whole = skip_block(reader, tables, c, progress.dc[c], unusual);
  }
  progress.position = reader.position();
  return whole;
}

template <class AnyTraces, class Tables>
jpeg::Walk walk_along(AnyTraces traces, const jpeg::Frame& frame, const Tables& tables,
                      const jpeg::Scan& scan, std::span<jpeg::SeekPoint> points) {
  const int across = frame.mcus_across(), segment_mcus = frame.segment_mcus();
  const auto end_of = [&](size_t interval) {
    return interval < scan.restarts.size() ? scan.restarts[interval] : 8 * scan.bytes.size();
  };

  Progress progress;
  size_t interval = 0, end = end_of(0);
  int until_restart = frame.restart_interval ? frame.restart_interval : INT32_MAX;
  int x = 0;
  bool unusual = scan.has_stray_fill;
  for (jpeg::SeekPoint& point : points) {
    const int mcus = std::min(segment_mcus, across - x);
    x = x + mcus == across ? 0 : x + mcus;
    for (int mcu = 0, passed; mcu < mcus; mcu += passed, until_restart -= passed) {
      if (until_restart == 0) {
        progress = {end, {}};
        end = end_of(++interval);
        until_restart = frame.restart_interval;
      }
      if (mcu == 0) {
        point.bit = static_cast<uint32_t>(progress.position);
        for (int c = 0; c < jpeg::kMaxComponents; ++c) point.dc[c] = static_cast<int16_t>(progress.dc[c]);
      }
      passed = traces.pass_mcus(progress, std::min(mcus - mcu, until_restart), end);
      if (passed > 0) continue;
      passed = 1;
      if (!skip_mcu(frame, tables, scan.bytes.data(), progress, unusual) || progress.position > end) {
        const bool at_end = progress.position + jpeg::kMaxCodeBits > 8 * scan.bytes.size();
        return at_end ? jpeg::Walk::ends_early : jpeg::Walk::damaged;
      }
    }
  }
  return unusual ? jpeg::Walk::unusual : jpeg::Walk::complete;
}

inline jpeg::Walk walk(const jpeg::Frame& frame, const jpeg::HuffmanTables& tables, const jpeg::Scan& scan,
                       std::span<uint32_t> workspace, std::span<jpeg::SeekPoint> points) {
  return walk_along(SpeculativeReaders(frame, tables, scan, workspace).run(), frame, tables, scan, points);
}

}  // namespace headrace::HEADRACE_TARGET
