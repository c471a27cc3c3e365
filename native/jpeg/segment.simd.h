// Where a segment's coefficients lie between entropy decoding and the IDCT, and their way into samples.
//
// The buffer is a list of IDCT groups: luma's rows of blocks, then Cb's row, then Cr's. Its last group
// takes whatever a lane decodes past the end of a whole segment.
#pragma once

#include <cstring>
#include <span>

#include "jpeg/idct.simd.h"
#include "jpeg/kernels.h"

namespace headrace::HEADRACE_TARGET {

struct alignas(simd::kCacheLine) SegmentBuffer {
  static constexpr int kSpare = jpeg::kMaxSegmentBlocks * jpeg::kBlockSize;
  int16_t coefficients[kSpare + kGroupSize];
};

class SegmentLayout {
 public:
  struct Block {
    int component;
    int place;  // Of its DC coefficient in the buffer.
  };

  explicit SegmentLayout(const jpeg::Frame& frame)
      : component_count_(frame.component_count), has_restarts_(frame.restart_interval != 0) {
    const int mcus = frame.segment_mcus(), mcu_blocks = frame.mcu_blocks();
    block_count_ = mcus * mcu_blocks;
    for (int c = 0, first_in_mcu = 0; c < component_count_; ++c) {
      const jpeg::Component& component = frame.components[c];
      const int across = component.across, down = component.down;
      Plane& plane = planes_[c];
      plane.across = across;
      plane.down = down;
      for (int zigzag = 0; zigzag < jpeg::kBlockSize; ++zigzag) {
        for (int lane = 0; lane < kLanes; ++lane)
          plane.quantizers[kPlaceInGroup[zigzag] + 8 * lane] =
              static_cast<int16_t>(component.quantizers[zigzag]);
      }
      for (int y = 0; y < down; ++y) {
        for (int x = 0; x < mcus * across; ++x) {
          if (x % kLanes == 0) groups_[group_count_++] = {c, x, y};
          const int place = (group_count_ - 1) * kGroupSize + x % kLanes * 8;
          const int mcu = x / across, in_mcu = y * across + x % across;
          blocks_[mcu * mcu_blocks + first_in_mcu + in_mcu] = {c, place};
          plane.dc_places[mcu * across * down + in_mcu] = static_cast<uint16_t>(place);
        }
      }
      first_in_mcu += across * down;
    }
  }

  // Blocks are counted in the order of the scan.
  Block block(int index) const {
    return index < block_count_ ? blocks_[index] : Block{0, SegmentBuffer::kSpare};
  }

  // Turns a decoded job into samples, and clears the buffer for the next.
  void reconstruct(const jpeg::Job& job, SegmentBuffer& buffer, const jpeg::Window& window) const {
    struct {
      uint8_t* corner;
      ptrdiff_t stride;
      int first, end;  // The wanted columns of blocks.
    } targets[jpeg::kMaxComponents];
    for (int c = 0; c < component_count_; ++c) {
      const Plane& plane = planes_[c];
      const auto [origin, stride] = window[c];
      targets[c] = {origin + jpeg::kBlockSide * (job.y * plane.down * stride + job.x * plane.across), stride,
                    job.unwanted * plane.across, job.mcus * plane.across};
      sum_dc_differences(plane, job.start.dc[c], job.mcus, buffer);
    }

    int16_t* coefficients = buffer.coefficients;
    for (const auto [c, x, y] : std::span(groups_, group_count_)) {
      const auto [corner, stride, first, end] = targets[c];
      if (x + kLanes > first && x < end) {
        uint8_t* to = corner + jpeg::kBlockSide * (y * stride + x);
        // Past a row's end lies slack, but past a restart lie the samples of another job.
        if (has_restarts_ && x + kLanes > end) [[unlikely]] {
          transform_some(coefficients, planes_[c].quantizers, end - x, to, stride);
        } else {
          idct_group(coefficients, planes_[c].quantizers, to, stride);
        }
      }
      clear_group(coefficients);
      coefficients += kGroupSize;
    }
  }

  void clear(SegmentBuffer& buffer) const {
    for (int group = 0; group < group_count_; ++group) clear_group(buffer.coefficients + group * kGroupSize);
  }

 private:
  struct Plane {
    alignas(simd::kCacheLine) int16_t quantizers[kGroupSize];
    int across, down;                             // Blocks in an MCU.
    uint16_t dc_places[jpeg::kMaxSegmentBlocks];  // In the order of the scan.
  };

  struct Group {
    int component;
    int x, y;  // Its first block, counted from the corner of the segment.
  };

  HEADRACE_INLINE static void sum_dc_differences(const Plane& plane, int dc, int mcus,
                                                 SegmentBuffer& buffer) {
#pragma GCC unroll 4
    for (const uint16_t place : std::span(plane.dc_places, mcus * plane.across * plane.down)) {
      dc += buffer.coefficients[place];
      buffer.coefficients[place] = static_cast<int16_t>(dc);
    }
  }

  HEADRACE_INLINE static void clear_group(int16_t* coefficients) {
#pragma GCC unroll 8
    for (int i = 0; i < kGroupSize; i += kVectorSize) store(coefficients + i, zero());
  }

  // Writes only the first `blocks` of the group.
  [[gnu::noinline]] static void transform_some(const int16_t* group, const int16_t* quantizers, int blocks,
                                               uint8_t* to, ptrdiff_t stride) {
    uint8_t whole[jpeg::kBlockSide][jpeg::kBlockSide * kLanes];
    idct_group(group, quantizers, reinterpret_cast<uint8_t*>(whole), sizeof whole[0]);
    for (int x = 0; x < blocks * jpeg::kBlockSide; x += jpeg::kBlockSide) {
      for (int y = 0; y < jpeg::kBlockSide; ++y)
        std::memcpy(to + y * stride + x, whole[y] + x, jpeg::kBlockSide);
    }
  }

  Plane planes_[jpeg::kMaxComponents];
  Block blocks_[jpeg::kMaxSegmentBlocks];
  Group groups_[jpeg::kMaxSegmentBlocks / kLanes];
  int component_count_, block_count_, group_count_ = 0;
  bool has_restarts_;
};

}  // namespace headrace::HEADRACE_TARGET
