// Adds the refinement scans' bits to the coefficients of a row of MCUs, and runs the IDCT on them.
#pragma once

#include "jpeg/multiscan/tokens.simd.h"

namespace headrace::HEADRACE_TARGET::multiscan {

static_assert(jpeg::multiscan::kGroupBlocks % kLanes == 0);

// For each place in a group: which byte of its block's mask has its bit, twice, and the factor that lifts
// that bit to the top.
struct MaskSpreader {
  alignas(simd::kCacheLine) std::array<uint16_t, kGroupSize> bytes, factors;
};
inline constexpr MaskSpreader kMaskSpreader = [] {
  MaskSpreader spreader{};
  for (int k = 0; k < jpeg::kBlockSize; ++k) {
    for (int lane = 0; lane < kLanes; ++lane) {
      spreader.bytes[kPlaceInGroup[k] + 8 * lane] = static_cast<uint16_t>(0x101 * (7 - k / 8));
      spreader.factors[kPlaceInGroup[k] + 8 * lane] = static_cast<uint16_t>(1 << k % 8);
    }
  }
  return spreader;
}();

inline void arrange(const jpeg::Component& component, int16_t* quantizers) {
  for (int k = 0; k < jpeg::kBlockSize; ++k) {
    for (int lane = 0; lane < kLanes; ++lane)
      quantizers[kPlaceInGroup[k] + 8 * lane] = static_cast<int16_t>(component.quantizers[k]);
  }
}

// A correction moves its coefficient away from zero.
HEADRACE_INLINE void correct_group(const Band& band, int index, int planes) {
  constexpr int kVectors = kGroupSize / kVectorSize;
  static constexpr std::array<int32_t, jpeg::multiscan::kGroupBlocks> kMaskOffsets{0, 8, 16, 24};
  Vec sums[kVectors];
  for (Vec& sum : sums) sum = zero();
  for (int plane = planes - 1; plane >= 0; --plane) {
    const Mask* first = band.corrections + plane * band.blocks + index;
    const Vec masks = load_lanes(reinterpret_cast<const uint8_t*>(first), kMaskOffsets.data());
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      const Vec bytes = shuffle8(masks, load(&kMaskSpreader.bytes[v * kVectorSize]));
      const Vec bits =
          shift_right_unsigned16<15>(mul16(bytes, load(&kMaskSpreader.factors[v * kVectorSize])));
      sums[v] = add16(add16(sums[v], sums[v]), bits);
    }
  }
  int16_t* const group = block_in(band, index);
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) {
    const Vec values = load(group + v * kVectorSize), is_negative = shift_right_unsigned16<15>(values);
    const Vec signs = sub16(splat16(1), add16(is_negative, is_negative));
    store(group + v * kVectorSize, add16(values, mul16(sums[v], signs)));
  }
}

inline void reconstruct(const Band& band, int first, int count, int planes, const int16_t* quantizers,
                        jpeg::Plane to) {
  for (int x = 0; x < count; x += kLanes) {
    if (planes > 0) correct_group(band, first + x, planes);
    idct_group(block_in(band, first + x), quantizers, to.origin + x * jpeg::kBlockSide, to.stride);
  }
}

}  // namespace headrace::HEADRACE_TARGET::multiscan
