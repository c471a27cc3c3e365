#include "deflate/inflate.h"

#include "deflate/prefix_code.h"

namespace headrace::deflate {
namespace {

constexpr unsigned kEndOfBlock = 256, kFirstLength = 257, kLiteralSymbols = 288, kDistanceSymbols = 32;
enum BlockType { kStored, kFixed, kDynamic };

// A length or a distance is its symbol's base, plus a number of `extra_bits`.
struct Range {
  uint16_t base, extra_bits;
};

// After the first two groups of symbols, each group has one more extra bit.
template <size_t Count>
constexpr std::array<Range, Count> ranges(uint16_t base, size_t group) {
  std::array<Range, Count> result{};
  for (size_t i = 0; i < Count; ++i) {
    result[i] = {base, static_cast<uint16_t>(std::max<size_t>(i / group, 1) - 1)};
    base += 1 << result[i].extra_bits;
  }
  return result;
}

constexpr auto kDistances = ranges<30>(1, 2);
constexpr auto kLengths = [] {
  auto result = ranges<29>(3, 4);
  result.back() = {258, 0};
  return result;
}();

struct Codes {
  PrefixCode<11> literals;
  PrefixCode<9> distances;

  bool build(std::span<const uint8_t> lengths, size_t literal_count) {
    return literals.build(lengths.first(literal_count)) && distances.build(lengths.subspan(literal_count));
  }
};

bool fixed_codes(Codes& codes) {
  std::array<uint8_t, kLiteralSymbols + kDistanceSymbols> lengths;
  // RFC 1951, section 3.2.6.
  const auto first = lengths.begin();
  std::fill(first, first + 144, 8);
  std::fill(first + 144, first + 256, 9);
  std::fill(first + 256, first + 280, 7);
  std::fill(first + 280, first + kLiteralSymbols, 8);
  std::fill(first + kLiteralSymbols, lengths.end(), 5);
  return codes.build(lengths, kLiteralSymbols);
}

// The codes' lengths are themselves coded, with runs.
bool read_codes(Bits& bits, Codes& codes) {
  constexpr uint8_t kOrder[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  constexpr unsigned kRepeat = 16;
  constexpr Range kRuns[] = {{3, 2}, {3, 3}, {11, 7}};
  const size_t literal_count = bits.take(5) + kFirstLength, total = literal_count + bits.take(5) + 1;
  if (literal_count > kFirstLength + kLengths.size() || total - literal_count > kDistances.size())
    return false;
  std::array<uint8_t, std::size(kOrder)> length_lengths{};
  for (const uint8_t symbol : std::span(kOrder).first(bits.take(4) + 4)) {
    bits.refill();
    length_lengths[symbol] = bits.take(3);
  }
  PrefixCode<7> length_code;
  if (!length_code.build(length_lengths)) return false;

  std::array<uint8_t, kLiteralSymbols + kDistanceSymbols> lengths;
  for (size_t done = 0; done < total;) {
    bits.refill();
    const unsigned symbol = length_code.read(bits);
    if (symbol < kRepeat) {
      lengths[done++] = symbol;
      continue;
    }
    if (symbol >= std::size(kOrder) || (symbol == kRepeat && done == 0)) return false;
    const size_t run = kRuns[symbol - kRepeat].base + bits.take(kRuns[symbol - kRepeat].extra_bits);
    if (run > total - done) return false;
    std::fill_n(&lengths[done], run, symbol == kRepeat ? lengths[done - 1] : 0);
    done += run;
  }
  return codes.build(std::span(lengths).first(total), literal_count);
}

void copy_match(uint8_t* to, size_t distance, size_t length) {
  constexpr size_t kWord = 8;
  const uint8_t* from = to - distance;
  if (distance >= kWord) {
    for (size_t i = 0; i < length; i += kWord) std::memcpy(to + i, from + i, kWord);
  } else {
    for (size_t i = 0; i < length; ++i) to[i] = from[i];
  }
}

// Each returns where the block's output ends, or null if it is damaged.

uint8_t* decode_block(Bits& stream, const Codes& codes, std::span<uint8_t> out, uint8_t* next) {
  constexpr int kSymbolsPerRefill = 3;  // Literals are checked against the end once for these: see the slack.
  Bits bits = stream;                   // A copy stays in registers, though bytes are being written.
  const uint8_t* const end = out.data() + out.size();
  while (next <= end) {
    bits.refill();
    unsigned symbol = 0;
    for (int i = 0; i < kSymbolsPerRefill && (symbol = codes.literals.read(bits)) < kEndOfBlock; ++i)
      *next++ = symbol;
    if (symbol < kEndOfBlock) continue;
    if (symbol == kEndOfBlock) {
      stream = bits;
      return next <= end ? next : nullptr;
    }
    if (symbol - kFirstLength >= kLengths.size()) return nullptr;
    bits.refill();
    const Range lengths = kLengths[symbol - kFirstLength];
    const ptrdiff_t length = lengths.base + bits.take(lengths.extra_bits);
    symbol = codes.distances.read(bits);
    if (symbol >= kDistances.size()) return nullptr;
    const ptrdiff_t distance = kDistances[symbol].base + bits.take(kDistances[symbol].extra_bits);
    if (distance > next - out.data() || length > end - next) return nullptr;
    copy_match(next, distance, length);
    next += length;
  }
  return nullptr;
}

uint8_t* copy_block(Bits& bits, std::span<uint8_t> out, uint8_t* next) {
  const std::span<const uint8_t> header = bits.take_bytes(4);
  if (header.empty() || (header[0] ^ header[2]) != 0xFF || (header[1] ^ header[3]) != 0xFF) return nullptr;
  const ptrdiff_t size = header[0] | header[1] << 8;
  if (size > out.data() + out.size() - next) return nullptr;
  const std::span<const uint8_t> bytes = bits.take_bytes(size);
  return std::copy(bytes.begin(), bytes.end(), next);
}

// Sums down columns, which vectorises, and weighs the columns once for each stretch of rows.
uint32_t adler32(std::span<const uint8_t> bytes) {
  constexpr size_t kModulus = 65521, kColumns = 16, kMaxRows = 4096;
  uint64_t sum = 1, sum_of_sums = 0;
  while (bytes.size() >= kColumns) {
    const size_t size = std::min(bytes.size() / kColumns, kMaxRows) * kColumns;
    uint32_t totals[kColumns] = {}, running[kColumns] = {};
    for (const uint8_t *row = bytes.data(), *end = row + size; row < end; row += kColumns) {
#pragma GCC unroll 1
      for (size_t i = 0; i < kColumns; ++i) running[i] += totals[i] += row[i];
    }
    sum_of_sums += sum * size;
    for (size_t i = 0; i < kColumns; ++i) {
      sum += totals[i];
      sum_of_sums += kColumns * running[i] - i * totals[i];
    }
    sum %= kModulus;
    sum_of_sums %= kModulus;
    bytes = bytes.subspan(size);
  }
  for (const uint8_t byte : bytes) sum_of_sums += sum += byte;
  return sum_of_sums % kModulus << 16 | sum % kModulus;
}

bool has_zlib_header(Bits& bits) {
  constexpr int kDeflate = 8, kHasDictionary = 0x20;
  const std::span<const uint8_t> header = bits.take_bytes(2);
  return !header.empty() && (header[0] & 0x8F) == kDeflate && !(header[1] & kHasDictionary) &&
         (header[0] << 8 | header[1]) % 31 == 0;
}

bool inflate_blocks(Bits& bits, std::span<uint8_t> out) {
  Codes codes;
  uint8_t* next = out.data();
  for (bool is_last = false; !is_last;) {
    bits.refill();
    is_last = bits.take(1);
    if (const uint32_t type = bits.take(2); type == kStored) {
      next = copy_block(bits, out, next);
    } else if (type == kFixed ? fixed_codes(codes) : type == kDynamic && read_codes(bits, codes)) {
      next = decode_block(bits, codes, out, next);
    } else {
      return false;
    }
    if (!next || bits.is_past_end()) return false;
  }
  return next == out.data() + out.size();
}

}  // namespace

bool inflate_raw(std::span<const uint8_t> stream, std::span<uint8_t> out) {
  Bits bits(stream);
  return inflate_blocks(bits, out);
}

bool inflate_zlib(std::span<const uint8_t> stream, std::span<uint8_t> out) {
  Bits bits(stream);
  if (!has_zlib_header(bits) || !inflate_blocks(bits, out)) return false;
  uint32_t checksum = 0;
  for (const uint8_t byte : bits.take_bytes(4)) checksum = checksum << 8 | byte;
  return !bits.is_past_end() && checksum == adler32(out);
}

}  // namespace headrace::deflate
