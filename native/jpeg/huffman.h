// Look-up tables for Huffman decoding. Nearly every photo has codes of its own, so they are built per image.
#pragma once

#include <array>
#include <cstdint>

#include "jpeg/frame.h"

namespace headrace::jpeg {

inline constexpr int kLookupBits = 11;
inline constexpr int kLookupSize = 1 << kLookupBits;
inline constexpr int kMaxTables = 2 * kMaxComponents;

// A code and the magnitude bits after it take at most this many bits.
inline constexpr int kMaxSymbolBits = kMaxCodeBits + 15;

// One whole coefficient. A decoder that last wrote zigzag position k writes `value` at
// `(k + advance) | to_end`, which serves for runs of zeros and the end of a block without a branch.
//
// Where code and magnitude exceed the look-up, `bits` is 0. Then `to_end` holds the length of the code
// and `value` its symbol, or both are 0 if the code alone is too long.
struct alignas(4) Coefficient {
  uint8_t bits;
  uint8_t advance;
  uint8_t to_end;
  int8_t value;
};

// As many AC coefficients as one look-up can see, for a reader that does not want their values.
struct alignas(2) Skip {
  static constexpr uint8_t kEndsBlock = 128;  // Added to `advance` if the last is the end of a block.
  static constexpr uint8_t kTooLong = kBlockSize + 1;  // The `advance` where not even one code fits.

  uint8_t bits;
  uint8_t advance;
};

// What a symbol stands for.
struct Meaning {
  int size;  // Magnitude bits that follow the code.
  int advance;
  bool ends_block;
};

[[gnu::always_inline]] constexpr Meaning meaning_of(uint8_t symbol, bool is_dc) {
  const int size = symbol & 15, run = symbol >> 4;
  const bool ends_block = !is_dc && size == 0 && run != 15;
  return {size, ends_block ? 1 : run + 1, ends_block};
}

// The signed value of `size` magnitude bits.
[[gnu::always_inline]] constexpr int extend(int magnitude, int size) {
  return 2 * magnitude >> size ? magnitude : magnitude + 1 - (1 << size);
}

// The canonical form, for codes that are too long to look up.
struct LongCodes {
  // By length: the first 16 bits past all codes of that length, and what to add to a code to index `symbols`.
  std::array<int32_t, kMaxCodeBits + 1> limit, offset;
  std::array<uint8_t, 256> symbols;
};

// Tables 2c and 2c + 1 are the DC and AC tables of component c.
struct HuffmanTables {
  std::array<Coefficient, kMaxTables * kLookupSize> coefficients;
  std::array<LongCodes, kMaxTables> long_codes;
  std::array<std::array<Skip, kLookupSize>, kMaxComponents> skips;

  // Whose tables each component uses. Cb and Cr usually share, which saves time and cache.
  std::array<int, kMaxComponents> owner;

  void build(const Frame& frame);
  // Only building a seek index needs these. Call `build` first.
  void build_skips(const Frame& frame);
};

}  // namespace headrace::jpeg
