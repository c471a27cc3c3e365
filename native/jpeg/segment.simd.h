// Where a segment's coefficients lie between entropy decoding and the IDCT, and their way into samples.
//
// The buffer is a list of IDCT groups: luma's rows of blocks, then Cb's row, then Cr's. Its last group
// takes whatever a lane decodes past the end of a whole segment.
#pragma once

#include <algorithm>
#include <cstring>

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

  explicit SegmentLayout(const jpeg::Frame& frame) : frame_(frame) {
    const int mcus = frame.segment_mcus();
    int start = 0;
    for (int c = 0; c < frame.component_count; ++c) {
      const jpeg::Component& component = frame.components[c];
      start_[c] = start;
      row_size_[c] = mcus * component.across * jpeg::kBlockSize;
      start += component.down * row_size_[c];
      for (int zigzag = 0; zigzag < jpeg::kBlockSize; ++zigzag) {
        for (int lane = 0; lane < kLanes; ++lane) {
          quantizers_[c][kPlaceInGroup[zigzag] + 8 * lane] =
              static_cast<int16_t>(component.quantizers[zigzag]);
        }
      }
    }
    for (int mcu = 0; mcu < mcus; ++mcu) {
      for (int c = 0; c < frame.component_count; ++c) {
        const int across = frame.components[c].across;
        for (int y = 0; y < frame.components[c].down; ++y) {
          for (int x = mcu * across; x < (mcu + 1) * across; ++x) {
            blocks_[block_count_++] = {c, group_place(c, x, y) + x % kLanes * 8};
          }
        }
      }
    }
  }

  // Blocks are counted in the order of the scan.
  Block block(int index) const {
    return index < block_count_ ? blocks_[index] : Block{0, SegmentBuffer::kSpare};
  }

  // Turns a decoded job into samples, and clears the buffer for the next.
  void reconstruct(const jpeg::Job& job, SegmentBuffer& buffer, const jpeg::Window& window) const {
    fetch_destination(job, window);
    sum_dc_differences(job, buffer);
    for (int c = 0; c < frame_.component_count; ++c) {
      const int across = frame_.components[c].across, down = frame_.components[c].down;
      const auto [origin, stride] = window[c];
      for (int y = 0; y < down; ++y) {
        uint8_t* row = origin + jpeg::kBlockSide * ((job.y * down + y) * stride + job.x * across);
        const int end = job.mcus * across;
        for (int x = job.unwanted * across / kLanes * kLanes; x < end; x += kLanes) {
          transform(buffer.coefficients + group_place(c, x, y), quantizers_[c], end - x,
                    row + x * jpeg::kBlockSide, stride);
        }
      }
    }
    clear(buffer);
  }

  void clear(SegmentBuffer& buffer) const {
    const int size = block_count_ * jpeg::kBlockSize;
    for (int group = 0; group < size; group += kGroupSize) {
#pragma GCC unroll 8
      for (int i = 0; i < kGroupSize; i += kVectorSize) store(buffer.coefficients + group + i, zero());
    }
  }

 private:
  int group_place(int c, int x, int y) const {
    return start_[c] + y * row_size_[c] + x / kLanes * kGroupSize;
  }

  // Stores wait for their lines one after another, and prefetches all at once.
  HEADRACE_INLINE void fetch_destination(const jpeg::Job& job, const jpeg::Window& window) const {
    for (int c = 0; c < frame_.component_count; ++c) {
      const int across = frame_.components[c].across, down = frame_.components[c].down;
      const auto [origin, stride] = window[c];
      const uint8_t* corner = origin + jpeg::kBlockSide * (job.y * down * stride + job.x * across);
      for (int y = 0; y < down * jpeg::kBlockSide; ++y) __builtin_prefetch(corner + y * stride, 1);
    }
  }

  void sum_dc_differences(const jpeg::Job& job, SegmentBuffer& buffer) const {
    std::array<int16_t, jpeg::kMaxComponents> dc = job.start.dc;
    for (const auto [component, place] : std::span(blocks_, job.mcus * frame_.mcu_blocks())) {
      dc[component] = static_cast<int16_t>(dc[component] + buffer.coefficients[place]);
      buffer.coefficients[place] = dc[component];
    }
  }

  // Writes no more than `blocks` of the group: after a restart, the next one belongs to another job.
  HEADRACE_INLINE static void transform(const int16_t* group, const int16_t* quantizers, int blocks,
                                        uint8_t* to, ptrdiff_t stride) {
    if (blocks >= kLanes) return idct_group(group, quantizers, to, stride);
    uint8_t whole[jpeg::kBlockSide][jpeg::kBlockSide * kLanes];
    idct_group(group, quantizers, reinterpret_cast<uint8_t*>(whole), sizeof whole[0]);
    for (int x = 0; x < blocks * jpeg::kBlockSide; x += jpeg::kBlockSide) {
      for (int y = 0; y < jpeg::kBlockSide; ++y)
        std::memcpy(to + y * stride + x, whole[y] + x, jpeg::kBlockSide);
    }
  }

  alignas(simd::kCacheLine) int16_t quantizers_[jpeg::kMaxComponents][kGroupSize];
  const jpeg::Frame& frame_;
  int start_[jpeg::kMaxComponents], row_size_[jpeg::kMaxComponents];
  Block blocks_[jpeg::kMaxSegmentBlocks];
  int block_count_ = 0;
};

}  // namespace headrace::HEADRACE_TARGET
