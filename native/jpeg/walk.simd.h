// The first visit to an image: passes over the scan, checks it, and notes where each segment starts.
// Only DC values matter here, so AC coefficients go by several to a look-up, and not at all where a scout
// has already found the blocks.
#pragma once

#include "jpeg/kernels.h"
#include "jpeg/scouts.simd.h"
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
HEADRACE_INLINE bool skip_block(BitReader& reader, const jpeg::HuffmanTables& tables, int owner, int16_t& dc,
                                bool& unusual) {
  reader.refill();
  const Symbol difference = decode_symbol(tables, 2 * owner, reader.bits());
  if (difference.bits == 0) return false;
  reader.consume(difference.bits);
  dc = static_cast<int16_t>(dc + difference.value);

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

template <class AnyTrails>
jpeg::Walk walk_along(AnyTrails trails, const jpeg::Frame& frame, const jpeg::HuffmanTables& tables,
                      const jpeg::Scan& scan, std::span<jpeg::SeekPoint> points) {
  const int blocks = frame.mcu_blocks(), across = frame.mcus_across(), segment_mcus = frame.segment_mcus();
  const uint8_t* const bytes = scan.bytes.data();
  const auto end_of = [&](size_t interval) {
    return interval < scan.restarts.size() ? scan.restarts[interval] : 8 * scan.bytes.size();
  };

  jpeg::Predictors dc{};
  size_t position = 0, interval = 0, end = end_of(0);
  int until_restart = frame.restart_interval ? frame.restart_interval : INT32_MAX;
  int x = 0;
  bool unusual = scan.has_stray_fill;
  for (jpeg::SeekPoint& point : points) {
    const int mcus = std::min(segment_mcus, across - x);
    x = x + mcus == across ? 0 : x + mcus;
    for (int mcu = 0; mcu < mcus; ++mcu, --until_restart) {
      if (until_restart == 0) {
        position = end;
        dc = {};
        end = end_of(++interval);
        until_restart = frame.restart_interval;
      }
      if (mcu == 0) point = {static_cast<uint32_t>(position), dc};
      bool whole = true;
      if (!trails.pass_mcu(position, dc)) {
        BitReader reader(bytes, position);
        for (int block = 0; whole && block < blocks; ++block) {
          const int c = frame.component_of(block);
          whole = skip_block(reader, tables, tables.owner[c], dc[c], unusual);
        }
        position = reader.position();
      }
      if (!whole || position > end) {
        const bool at_end = position + jpeg::kMaxCodeBits > 8 * scan.bytes.size();
        return at_end ? jpeg::Walk::ends_early : jpeg::Walk::damaged;
      }
    }
  }
  return unusual ? jpeg::Walk::unusual : jpeg::Walk::complete;
}

inline jpeg::Walk walk(const jpeg::Frame& frame, const jpeg::HuffmanTables& tables, const jpeg::Scan& scan,
                       std::span<uint32_t> trail_room, std::span<jpeg::SeekPoint> points) {
  return walk_along(Scouts(frame, tables, scan, trail_room).run(), frame, tables, scan, points);
}

}  // namespace headrace::HEADRACE_TARGET
