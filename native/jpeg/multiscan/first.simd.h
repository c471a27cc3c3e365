// The scans that bring coefficients for the first time, and the refinement of DC coefficients.
// Without `Keep`, each passes over its blocks and notes only what later scans depend on.
#pragma once

#include "jpeg/multiscan/tokens.simd.h"

namespace headrace::HEADRACE_TARGET::multiscan {

// What a token means does not depend on the block that it lies in. So the end of a block needs no branch,
// which would be mispredicted about once for each: it counts as a coefficient of zero, which changes nothing.
template <bool Keep>
bool decode_ac_first(const ScanLayout& layout, const Run& run, const Band& band, ScanState& state) {
  const CodeTable& table = *layout.blocks[0].ac;
  const size_t start = layout.blocks[0].index + run.offset, end = start + run.to, last_bit = run.end;
  const ptrdiff_t coded = layout.last - layout.first + 1, uncoded = jpeg::kBlockSize - 1 - layout.last;
  const int low = layout.low;
  const Band blocks = band;  // A copy stays in registers.
  TokenReader reader(run.bytes, state.bit);
  size_t index = start + run.from + state.empty_blocks;
  ptrdiff_t left = coded;  // Positions of the block.
  while (index < end && reader.position() <= last_bit) {
    const Token token = reader.find(table);
    if (token.bits() == 0) [[unlikely]]
      break;
    const size_t ends = -size_t{token.advance() == 0};  // As a mask.
    const size_t number = reader.take(token), value = number & ~ends;
    left -= token.advance();
    if (left < 0) [[unlikely]] {
      if (value != 0) break;
      left = 0;  // Zeros may run past the end.
    }
    blocks.nonzero[index] |= Mask{value != 0} << (left + uncoded);
    if (Keep) block_in(blocks, index)[kPlaceByBit[left + uncoded]] |= static_cast<int16_t>(value << low);
    index += (number & ends) + (left == 0);
    left &= ~ends;
    left += coded & settled(-ptrdiff_t{left == 0});
  }
  state.bit = static_cast<uint32_t>(reader.position());
  state.empty_blocks = static_cast<uint32_t>(index - end);
  return index >= end && reader.position() <= last_bit;
}

// Calls `read(reader, block, coefficients)` for each block of a scan that may have several components.
template <class Read>
HEADRACE_INLINE bool for_each_block(const ScanLayout& layout, const Run& run, const Band& band,
                                    ScanState& state, Read read) {
  TokenReader reader(run.bytes, state.bit);
  bool whole = true;
  for (int mcu = run.from; whole && mcu < run.to; ++mcu) {
    for (const ScanLayout::Block& block : std::span(layout.blocks.data(), layout.block_count))
      whole = whole && read(reader, block, block_in(band, block.index + run.offset + mcu * block.step));
    whole = whole && reader.position() <= run.end;
  }
  state.bit = static_cast<uint32_t>(reader.position());
  return whole;
}

// False if the block is damaged.
template <bool Keep>
HEADRACE_INLINE bool read_ac(TokenReader& reader, const CodeTable& table, int16_t* block) {
  for (size_t k = 0; k < jpeg::kBlockSize - 1;) {
    const Token token = reader.find(table);
    if (token.bits() == 0) return false;
    const uint16_t value = reader.take(token);
    if (token.advance() == 0) break;
    k += token.advance();
    if (k >= jpeg::kBlockSize) return value == 0;  // Zeros may run past the end.
    if (Keep) block[kPlaceInGroup[k]] = static_cast<int16_t>(value);
  }
  return true;
}

// A sequential scan follows each DC coefficient with the rest of its block.
template <bool Keep, bool IsSequential>
bool decode_dc_first(const ScanLayout& layout, const Run& run, const Band& band, ScanState& state) {
  const int low = layout.low;
  const auto read = [&](TokenReader& reader, const ScanLayout::Block& block, int16_t* coefficients) {
    const Token token = reader.find(*block.dc);
    if (token.bits() == 0) return false;
    int16_t& dc = state.dc[block.component];
    dc = static_cast<int16_t>(dc + reader.take(token));
    if (Keep) coefficients[0] = static_cast<int16_t>(dc << low);
    return !IsSequential || read_ac<Keep>(reader, *block.ac, coefficients);
  };
  return for_each_block(layout, run, band, state, read);
}

// One bit for each block.
template <bool Keep>
bool refine_dc(const ScanLayout& layout, const Run& run, const Band& band, ScanState& state) {
  const size_t start = state.bit, count = layout.block_count, end = start + count * (run.to - run.from);
  state.bit = static_cast<uint32_t>(end);
  if (end > run.end) return false;
  for (size_t i = 0; Keep && i < count; ++i) {
    const ScanLayout::Block block = layout.blocks[i];
    size_t index = block.index + run.offset + run.from * block.step;
    for (size_t bit = start + i; bit < end; bit += count, index += block.step)
      block_in(band, index)[0] |=
          static_cast<int16_t>((run.bytes[bit / 8] >> (7 - bit % 8) & 1) << layout.low);
  }
  return true;
}

}  // namespace headrace::HEADRACE_TARGET::multiscan
