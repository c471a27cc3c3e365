// Reading bits, and decoding one symbol of any length.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "jpeg/huffman.h"
#include "simd/vector.h"

namespace headrace::HEADRACE_TARGET {

static_assert(std::endian::native == std::endian::little);

HEADRACE_INLINE uint64_t load_big_endian(const uint8_t* from) {
  uint64_t word;
  std::memcpy(&word, from, sizeof word);
  return __builtin_bswap64(word);
}

// At least 57 bits from `position` on, at the top of a word.
HEADRACE_INLINE uint64_t bits_at(const uint8_t* scan, size_t position) {
  return load_big_endian(scan + position / 8) << position % 8;
}

HEADRACE_INLINE jpeg::Step look_up(const jpeg::HuffmanTables& tables, size_t start, uint64_t bits) {
  return tables.steps[start + (bits >> start % 64)];
}

// One coefficient, of any length. `bits` is 0 for a code that the table lacks.
struct Symbol {
  unsigned bits, advance, to_end;
  int value;
};

// Decodes a symbol whose `step` does not fit.
HEADRACE_INLINE Symbol decode_long(const jpeg::HuffmanTables& tables, int table, jpeg::Step step,
                                   uint64_t bits) {
  const jpeg::LongCodes& codes = tables.long_codes[table];
  const auto head = static_cast<int32_t>(bits >> (64 - jpeg::kMaxCodeBits));
  int length = std::min(step.least_code_length(), jpeg::kSingleBits + 1);
#pragma GCC unroll 16
  for (int shorter = jpeg::kSingleBits + 1; shorter <= jpeg::kMaxCodeBits; ++shorter)
    length += head >= codes.limit[shorter];
  if (length > jpeg::kMaxCodeBits) return {0, 1, 0, 0};
  const uint8_t symbol = codes.symbols[(head >> (jpeg::kMaxCodeBits - length)) + codes.offset[length]];
  const auto [size, advance, ends_block] = jpeg::meaning_of(symbol, table % 2 == 0);
  const auto magnitude = static_cast<int>(bits << length >> 1 >> (63 - size));
  return {static_cast<unsigned>(length + size), static_cast<unsigned>(advance),
          ends_block ? jpeg::kBlockSize - 1u : 0u, jpeg::extend(magnitude, size)};
}

HEADRACE_INLINE Symbol decode_symbol(const jpeg::HuffmanTables& tables, int table, uint64_t bits) {
  const jpeg::Step step = look_up(tables, jpeg::HuffmanTables::singles(table), bits);
  if (!step.fits()) [[unlikely]]
    return decode_long(tables, table, step, bits);
  return {step.bits(), step.advance(), step.to_end(), step.value(bits)};
}

}  // namespace headrace::HEADRACE_TARGET
