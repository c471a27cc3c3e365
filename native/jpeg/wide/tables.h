// Huffman tables for the wide kernels, which read 16 places of a scan with each vector instruction.
//
// They cannot branch for one reader, so every look-up gives one word, an entry, and all tables lie in one
// array. The entry for a code that is too long for its table is a link to another table.
#pragma once

#include <array>
#include <cstdint>

#include "jpeg/frame.h"
#include "simd/sizes.h"

namespace headrace::jpeg::wide {

// Where each field of an entry starts. An entry stands for one symbol, or for a lead and then one more.
inline constexpr int kBits = 0;          // All that it consumes.
inline constexpr int kSize = 8;          // The magnitude bits of the last symbol.
inline constexpr int kLeadAdvance = 12;  // Zero if there is no lead.
inline constexpr int kLeadValue = 16;    // Signed.
inline constexpr int kAdvance = 24;      // By how many coefficients in all.
// A link does not advance, and has a table's start in place of the size and the lead.
inline constexpr int kLink = kSize;

inline constexpr uint32_t kEndsBlock = 128;  // Added to the advance if the last symbol is the end of a block.
// Marks a DC entry that speculative readers leave to the walker: no code, or one whose link has consumed its
// first bits.
inline constexpr uint32_t kIsRare = 1 << 14;
// Bits that start no code still move a reader on. In an AC table they pass the end of any block.
inline constexpr uint32_t kNoDcCode = 1 << kBits | kIsRare | 1 << kAdvance;
inline constexpr uint32_t kNoAcCode = 1 << kBits | kBlockSize << kAdvance;
inline constexpr uint32_t kMaxLeadAdvance = 10;

// How many bits index a table. Short tables leave the first-level cache to the full ones that are used most.
inline constexpr int kShortBits = 8, kFullBits = 11;
inline constexpr int kMaxEntryBits = kFullBits + 15;

// Modulo 32, a table's start is the number of bits that index it.
struct Tables {
  static constexpr uint32_t kShortSize = 32 + (1 << kShortBits), kFullSize = 32 + (1 << kFullBits);
  // Codes that are longer still have an entry for each 16 bits that start with them.
  static constexpr uint32_t kLongSize = 96 + (256 << (kMaxCodeBits - kFullBits - 1));

  // Counted from the start of a component's tables. A short table links to a full one, and that to long
  // codes.
  static constexpr uint32_t kShortDc = kShortBits;
  static constexpr uint32_t kShortAc = kShortDc + kShortSize;
  static constexpr uint32_t kFullDc = 2 * kShortSize + kFullBits;
  static constexpr uint32_t kFullAc = kFullDc + kFullSize;
  // Two AC symbols, where both show. Not for where a lead might end the block.
  static constexpr uint32_t kPairs = kFullAc + kFullSize;
  static constexpr uint32_t kLongDc = kPairs + kFullSize;
  static constexpr uint32_t kLongAc = kLongDc + kLongSize;
  static constexpr uint32_t kComponentSize = kLongAc + kLongSize - kFullBits;
  static_assert(kComponentSize % 32 == 0 && kMaxComponents * kComponentSize < 1 << 16);

  alignas(simd::kCacheLine) std::array<uint32_t, kMaxComponents * kComponentSize> entries;
  // Where each component's tables start. Cb and Cr usually share theirs.
  std::array<uint32_t, kMaxComponents> start;
};

}  // namespace headrace::jpeg::wide
