// The inner loops for files with several scans, compiled once per instruction set, and their plain data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "jpeg/kernels.h"
#include "jpeg/multiscan/codes.h"

namespace headrace::jpeg::multiscan {

inline constexpr int kMaxMcuBlocks = 10;  // The standard's limit.
inline constexpr int kMaxLowBit = 13;     // libjpeg's.
inline constexpr int kGroupBlocks = 4;    // The most that any IDCT takes at once.

// The loops check their position once per MCU, so they stay within this many bytes after the last scan.
inline constexpr size_t kPadding = (kMaxMcuBlocks + 1) * kBlockSize * 4;

// One bit for each coefficient of a block. Zigzag position 0 is the highest.
using Mask = uint64_t;

// One row of MCUs while its scans are applied. Blocks are counted through each component's rows, which start
// at multiples of kGroupBlocks.
struct Band {
  int16_t* coefficients;  // In the IDCT's groups. AC coefficients lack their corrections.
  Mask* nonzero;          // All that a refinement scan needs to know of earlier ones.
  Mask* corrections;      // Bit b of the magnitudes of block i is at `b * blocks + i`.
  int blocks;
};

// What a scan does to each of its MCUs. One that has a single component has MCUs of one block.
struct ScanLayout {
  struct Block {
    int component;
    int index, step;  // Its place in the band for the first MCU, and how far on for each next one.
    const CodeTable *dc, *ac;
  };

  Coding coding;
  int first, last, low;  // As in its header.
  int block_count;
  std::array<Block, kMaxMcuBlocks> blocks;
};

// All that it takes to go on with a scan from the start of an MCU.
struct ScanState {
  uint32_t bit = 0;           // Into the unstuffed scans.
  uint32_t empty_blocks = 0;  // What is left of a run of blocks without new coefficients.
  std::array<int16_t, kMaxComponents> dc{};
};

// MCUs that lie side by side in one restart interval.
struct Run {
  const uint8_t* bytes;  // The unstuffed scans.
  size_t end;            // The bit at which the interval ends.
  int offset;            // Added to the index of each of the layout's blocks.
  int from, to;          // MCUs, counted from the start of the band.
};

struct Kernels {
  // False if a code is wrong or the run passes its end. The state must not be past it at the start.
  using Decode = bool (*)(const ScanLayout& layout, const Run& run, const Band& band, ScanState& state);
  using ByCoding = std::array<Decode, 5>;
  ByCoding decode, skip;  // Skipping keeps only `nonzero` up to date.

  // Spreads a component's quantizers over an IDCT group.
  void (*arrange)(const Component& component, int16_t* quantizers);

  // Adds the lowest `planes` of corrections to `count` blocks from `first` on, and writes their samples. Both
  // are taken in whole groups.
  void (*reconstruct)(const Band& band, int first, int count, int planes, const int16_t* quantizers,
                      Plane to);

  static const Kernels& of(simd::ScalarTag);
  static const Kernels& of(simd::Avx2Tag);
  static const Kernels& of(simd::Avx512Tag);
  static const Kernels& of(simd::NeonTag);
};

}  // namespace headrace::jpeg::multiscan
