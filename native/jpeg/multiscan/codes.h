// A Huffman table for any kind of scan. A progressive file has ten or so, which must be quick to build and
// fit the first-level cache together.
#pragma once

#include <array>
#include <cstdint>

#include "jpeg/frame.h"

namespace headrace::jpeg::multiscan {

enum class Coding {
  sequential,  // Whole blocks, as in a baseline file.
  dc_first,
  dc_refinement,
  ac_first,
  ac_refinement,
};

// A code and the bits that follow it. Its value is `offset` plus the number that all those bits spell,
// modulo 2^16. The offset depends on the value's sign, so a look-up must see one bit more than the code.
class Token {
 public:
  Token() = default;
  Token(unsigned bits, unsigned advance, unsigned offset) : word_(bits | advance << 8 | offset << 16) {}

  // 0 if there is no such token.
  [[gnu::always_inline]] size_t bits() const { return word_ & 0xFF; }
  // The zeros before the coefficient, plus 1. With 0, the value counts blocks that end.
  [[gnu::always_inline]] size_t advance() const { return word_ >> 8 & 0xFF; }
  [[gnu::always_inline]] size_t offset() const { return word_ >> 16; }

 private:
  uint32_t word_;
};

class CodeTable {
 public:
  static constexpr int kLookUpBits = 10;

  // `low` is the bit that the scan's values start at.
  void build(const HuffmanSpec& spec, bool is_dc, Coding coding, int low);

  // Both take the next bits at the top of a word. A look-up finds nothing where the code is long.
  [[gnu::always_inline]] Token look_up(uint64_t bits) const { return tokens_[bits >> (64 - kLookUpBits)]; }
  [[gnu::pure]] Token search(uint64_t bits) const;

 private:
  Token token_for(uint8_t symbol, int code, int length, bool is_positive) const;

  std::array<Token, 1 << kLookUpBits> tokens_;
  HuffmanSpec spec_;
  bool is_dc_, has_block_runs_;
  int max_size_;                       // Of a magnitude, in bits.
  int first_long_code_, short_codes_;  // Where the search starts.
};

}  // namespace headrace::jpeg::multiscan
