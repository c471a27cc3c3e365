// Reading bits, and decoding one symbol of any length.
#pragma once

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

HEADRACE_INLINE size_t lookup_index(uint64_t bits) { return bits >> (64 - jpeg::kLookupBits); }

// A jpeg::Coefficient without its limits. `bits` is 0 for a code that the table lacks.
struct Symbol {
  unsigned bits, advance, to_end;
  int value;
};

// Decodes a symbol whose entry in the look-up table is not whole.
HEADRACE_INLINE Symbol decode_long(const jpeg::HuffmanTables& tables, size_t table, jpeg::Coefficient partial,
                                   uint64_t bits) {
  int length = partial.code_length();
  uint8_t symbol = partial.symbol();
  if (length == 0) {
    const jpeg::LongCodes& codes = tables.long_codes[table];
    const auto head = static_cast<int32_t>(bits >> (64 - jpeg::kMaxCodeBits));
    if (head >= codes.limit[jpeg::kMaxCodeBits]) return {0, 1, 0, 0};
    length = jpeg::kLookupBits + 1;
    for (int shorter = length; shorter < jpeg::kMaxCodeBits; ++shorter)
      length += head >= codes.limit[shorter];
    symbol = codes.symbols[(head >> (jpeg::kMaxCodeBits - length)) + codes.offset[length]];
  }
  const auto [size, advance, ends_block] = jpeg::meaning_of(symbol, table % 2 == 0);
  const auto magnitude = static_cast<int>(bits << length >> 1 >> (63 - size));
  return {static_cast<unsigned>(length + size), static_cast<unsigned>(advance),
          ends_block ? jpeg::kBlockSize - 1u : 0u, jpeg::extend(magnitude, size)};
}

HEADRACE_INLINE Symbol decode_symbol(const jpeg::HuffmanTables& tables, size_t table, uint64_t bits) {
  const jpeg::Coefficient entry = tables.coefficients[table * jpeg::kLookupSize + lookup_index(bits)];
  if (!entry.is_whole()) [[unlikely]]
    return decode_long(tables, table, entry, bits);
  return {entry.bits(), entry.advance(), entry.to_end(), entry.value()};
}

}  // namespace headrace::HEADRACE_TARGET
