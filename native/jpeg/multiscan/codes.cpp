#include "jpeg/multiscan/codes.h"

#include <algorithm>

namespace headrace::jpeg::multiscan {

void CodeTable::build(const HuffmanSpec& spec, bool is_dc, Coding coding, int low) {
  constexpr int kMagnitudeBits = 15;
  spec_ = spec;
  is_dc_ = is_dc;
  has_block_runs_ = coding != Coding::sequential;
  // An AC coefficient must not overflow, which could make a zero of one that counts as non-zero.
  max_size_ = coding == Coding::ac_refinement ? 1 : is_dc ? kMagnitudeBits : kMagnitudeBits - low;

  // Codes are canonical, so in the file's order each owns the next entries.
  auto next = tokens_.begin();
  int code = 0, index = 0;
  for (int length = 1; length < kLookUpBits; ++length, code *= 2) {
    for (int left = spec.counts[length - 1]; left > 0; --left, ++code, ++index) {
      for (const bool is_positive : {false, true}) {
        next = std::fill_n(next, 1 << (kLookUpBits - 1 - length),
                           token_for(spec.symbols[index], code, length, is_positive));
      }
    }
  }
  std::fill(next, tokens_.end(), Token{});
  first_long_code_ = code;
  short_codes_ = index;
}

Token CodeTable::search(uint64_t bits) const {
  int first = first_long_code_, index = short_codes_;
  for (int length = kLookUpBits; length <= kMaxCodeBits; ++length) {
    const int code = static_cast<int>(bits >> (64 - length)), count = spec_.counts[length - 1];
    if (code < first) break;  // A short code whose symbol has no place in this scan.
    if (code < first + count)
      return token_for(spec_.symbols[index + code - first], code, length, bits << length >> 63);
    first = 2 * (first + count);
    index += count;
  }
  return {};
}

Token CodeTable::token_for(uint8_t symbol, int code, int length, bool is_positive) const {
  constexpr int kSixteenZeros = 0xF0;
  const int size = symbol & 15, run = symbol >> 4;
  const auto token = [&](int extra_bits, int advance, int least_value) {
    return Token(length + extra_bits, advance, least_value - (code << extra_bits));
  };
  if (size > max_size_) return {};
  if (size > 0 || is_dc_ || symbol == kSixteenZeros)
    return token(size, run + 1, is_positive ? 0 : 1 - (1 << size));
  return has_block_runs_ ? token(run, 0, 1 << run) : token(0, 0, 1);
}

}  // namespace headrace::jpeg::multiscan
