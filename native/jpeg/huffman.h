// Look-up tables for Huffman decoding. Nearly every photo has codes of its own, so they are built per image.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "jpeg/frame.h"

namespace headrace::jpeg {

inline constexpr int kLookupBits = 11;
inline constexpr int kLookupSize = 1 << kLookupBits;
inline constexpr int kMaxTables = 2 * kMaxComponents;

// A code and the magnitude bits after it take at most this many bits.
inline constexpr int kMaxSymbolBits = kMaxCodeBits + 15;

// One coefficient in one word. A decoder that last wrote zigzag position k writes `value` at
// `(k + advance) | to_end`, which serves for runs of zeros and the end of a block without a branch.
class Coefficient {
 public:
  static constexpr int kMaxSize = 7;  // Magnitude bits whose value fits.

  Coefficient() = default;
  Coefficient(int bits, int advance, bool ends_block, int value)
      : word_(bits | advance << 8 | (ends_block ? kBlockSize - 1 : 0) << 16 |
              static_cast<uint32_t>(value) << 24) {}

  // Stands in where code and magnitude exceed the look-up. `length` is 0 if the code alone does.
  static Coefficient only_code(int length, uint8_t symbol) { return {0, length, false, symbol}; }

  [[gnu::always_inline]] bool is_whole() const { return byte(0) != 0; }

  [[gnu::always_inline]] unsigned bits() const { return word_ % 64; }
  [[gnu::always_inline]] unsigned advance() const { return byte(1); }
  [[gnu::always_inline]] unsigned to_end() const { return byte(2); }
  [[gnu::always_inline]] int value() const { return static_cast<int32_t>(word_) >> 24; }

  [[gnu::always_inline]] int code_length() const { return byte(1); }
  [[gnu::always_inline]] uint8_t symbol() const { return byte(3); }

 private:
  // A rotation, because x86 has one that leaves its operand alone.
  [[gnu::always_inline]] uint8_t byte(int index) const {
    return static_cast<uint8_t>(std::rotr(word_, 8 * index));
  }

  uint32_t word_;
};

// As many AC coefficients as one look-up can see, for a reader that does not want their values.
struct alignas(2) Skip {
  static constexpr uint8_t kEndsBlock = 128;       // Added to `advance` if the last is the end of a block.
  static constexpr uint8_t kTooLong = kBlockSize;  // The `advance` where not even one code fits.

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
  const int is_negative = (2 * magnitude >> size) - 1;  // As a mask: a branch here would be a coin toss.
  return magnitude + (is_negative & (1 - (1 << size)));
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
