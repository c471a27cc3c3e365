// Reads tokens, each a Huffman code with the bits that follow it, and finds where their values go in a block.
#pragma once

#include <algorithm>

#include "jpeg/idct.simd.h"
#include "jpeg/multiscan/kernels.h"
#include "jpeg/symbol.simd.h"

namespace headrace::HEADRACE_TARGET::multiscan {

using jpeg::multiscan::Band, jpeg::multiscan::CodeTable, jpeg::multiscan::Mask, jpeg::multiscan::ScanLayout,
    jpeg::multiscan::Run, jpeg::multiscan::ScanState, jpeg::multiscan::Token;

// Where the coefficient of each bit of a mask lies in its block.
inline constexpr auto kPlaceByBit = [] {
  auto places = kPlaceInGroup;
  std::ranges::reverse(places);
  return places;
}();

// Hides how `value` came about, so that the compiler makes of it neither a branch nor a longer chain of sums.
template <class Word>
HEADRACE_INLINE Word settled(Word value) {
  asm("" : "+r"(value));
  return value;
}

HEADRACE_INLINE int16_t* block_in(const Band& band, size_t index) {
  return band.coefficients + index / kLanes * kGroupSize + index % kLanes * 8;
}

// Loads a new word at each token, but looks the token up in what was left of the word before. That keeps the
// load off the chain from one look-up to the next.
class TokenReader {
 public:
  static constexpr unsigned kWordBits = 57;
  static constexpr unsigned kMaxStep = kWordBits - jpeg::kMaxCodeBits - 1;

  HEADRACE_INLINE TokenReader(const uint8_t* bytes, size_t position) : bytes_(bytes), position_(position) {
    ahead_ = word_ = bits_at(bytes_, position_);
  }

  HEADRACE_INLINE size_t position() const { return position_; }

  HEADRACE_INLINE Token look_up(const CodeTable& table) const { return table.look_up(ahead_); }
  HEADRACE_INLINE Token search(const CodeTable& table) const { return table.search(word_); }
  HEADRACE_INLINE Token find(const CodeTable& table) const {
    const Token token = look_up(table);
    if (token.bits() == 0) [[unlikely]]
      return search(table);
    return token;
  }

  // From 1 to kMaxStep bits.
  HEADRACE_INLINE uint64_t take(size_t count) {
    const uint64_t taken = word_ >> -count % 64;
    ahead_ = word_ << count;
    position_ += count;
    word_ = bits_at(bytes_, position_);
    return taken;
  }
  HEADRACE_INLINE uint16_t take(Token token) {
    return static_cast<uint16_t>(take(token.bits()) + token.offset());
  }

  // From 0 to 63 bits.
  HEADRACE_INLINE uint64_t take_any(size_t count) {
    uint64_t taken = 0;
    if (count > kMaxStep) [[unlikely]] {
      count -= kMaxStep;
      taken = take(kMaxStep) << count;
    }
    taken |= word_ >> 1 >> (63 - count);
    take(count);
    return taken;
  }

 private:
  const uint8_t* bytes_;
  size_t position_;
  uint64_t word_, ahead_;
};

}  // namespace headrace::HEADRACE_TARGET::multiscan
