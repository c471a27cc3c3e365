// The scans that add one bit to AC coefficients, where a progressive file spends most of its time.
//
// A token says how many zeros lie before the next coefficient that turns non-zero. Every non-zero one that
// lies among them has a correction bit after the token. With the block's zeros as a mask, the token's place
// is the nth set bit, and its distance gives the number of corrections, which are read at once. They are
// spread into a mask when the block ends, and no coefficient is read until the IDCT.
#pragma once

#include "jpeg/multiscan/masks.simd.h"

namespace headrace::HEADRACE_TARGET::multiscan {

// What the tokens of one block have brought so far.
struct Refinement {
  Mask fresh = 0;            // The coefficients that have turned non-zero.
  uint64_t corrections = 0;  // In the order of the scan.
  size_t left;               // The positions after the last that a token has reached.
};

// Reads a block's tokens, and returns how many blocks end with it, or 0 if it is damaged.
template <bool Keep, class Bits>
HEADRACE_INLINE uint32_t read_refinement(TokenReader& reader, const CodeTable& table, Mask zero_mask,
                                         size_t uncoded, int low, int16_t* block, Refinement& so_far) {
  Bits zeros(zero_mask);
  do {
    Token token = reader.look_up(table);
    if (token.advance() == 0) [[unlikely]] {
      if (token.bits() == 0) [[unlikely]]
        token = reader.search(table);
      if (token.bits() == 0) [[unlikely]]
        return 0;
      if (token.advance() == 0) return reader.take(token);
    }
    if (!zeros.advance(token.advance())) [[unlikely]]
      return reader.take(token) == 0;  // Zeros may run past the end.
    const size_t left = zeros.place();
    const size_t bits = settled(so_far.left + token.bits() - token.advance()) - left;
    const size_t passed = bits - token.bits();  // Coefficients that were non-zero already.
    so_far.left = left;
    uint64_t value, corrections;
    if (bits <= TokenReader::kMaxStep) [[likely]] {
      const uint64_t taken = reader.take(bits);
      value = (taken >> passed) + token.offset();
      corrections = taken & ~(~uint64_t{0} << passed);
    } else {
      value = reader.take(token);
      corrections = reader.take_any(passed);
    }
    so_far.corrections = so_far.corrections << passed | corrections;
    so_far.fresh |= (value & 1) << left;
    if (Keep) block[kPlaceByBit[left]] = static_cast<int16_t>(value << low);
  } while (so_far.left > uncoded);
  return 1;
}

template <bool Keep, class Bits>
bool refine_ac(const ScanLayout& layout, const Run& run, const Band& band, ScanState& state) {
  const CodeTable& table = *layout.blocks[0].ac;
  const size_t start = layout.blocks[0].index + run.offset, end = start + run.to;
  const size_t uncoded = jpeg::kBlockSize - 1 - layout.last;
  const Mask coded = ~Mask{0} >> layout.first & ~Mask{0} << uncoded;
  Mask* const plane = band.corrections + layout.low * band.blocks;
  TokenReader reader(run.bytes, state.bit);
  uint32_t empty_blocks = state.empty_blocks;
  size_t index = start + run.from;
  for (; index < end; ++index, --empty_blocks) {
    const Mask old = band.nonzero[index] & coded;
    Refinement refinement{.left = static_cast<size_t>(jpeg::kBlockSize - layout.first)};
    if (empty_blocks == 0) {
      empty_blocks = read_refinement<Keep, Bits>(reader, table, old ^ coded, uncoded, layout.low,
                                                 block_in(band, index), refinement);
      if (empty_blocks == 0) break;
      band.nonzero[index] |= refinement.fresh;
    }
    const size_t rest = __builtin_popcountll(old & ~(~Mask{0} << refinement.left));
    const uint64_t corrections = refinement.corrections << rest | reader.take_any(rest);
    if (Keep) plane[index] |= Bits::deposit(corrections, old);
    if (reader.position() > run.end) break;
  }
  state.bit = static_cast<uint32_t>(reader.position());
  state.empty_blocks = empty_blocks;
  return index == end;
}

}  // namespace headrace::HEADRACE_TARGET::multiscan
