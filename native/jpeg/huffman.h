// Look-up tables for Huffman decoding. Nearly every photo has codes of its own, so they are built per image.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "jpeg/frame.h"

namespace headrace::jpeg {

// How many bits index each kind of table. Together they must leave room in the first-level cache.
inline constexpr int kSingleBits = 8, kPairBits = 10, kSkipBits = 11;
inline constexpr int kMaxTables = 2 * kMaxComponents;

// A code and the magnitude bits after it take at most this many bits.
inline constexpr int kMaxSymbolBits = kMaxCodeBits + 15;

// One coefficient, or a lead and one more, in one word. A look-up need only see the code and the sign of the
// last, whose value is then a fixed distance from the number that all of the step's bits spell.
//
// A decoder that last wrote zigzag position k writes `lead_value` at `k + lead_advance`, and then `value` at
// `(k + advance) | to_end`. That serves for runs of zeros and the end of a block without a branch.
class Step {
 public:
  static constexpr unsigned kMaxBits = 18;
  static constexpr unsigned kMaxLeadAdvance = 4;

  Step() = default;
  // On its own, a coefficient leads with a zero, at a place that is zero or is about to be written.
  Step(int bits, int advance, bool ends_block, int offset)
      : word_(field(kBits, bits) | field(kAdvance, advance) | field(kLeadAdvance, 1) |
              field(kToEnd, ends_block ? kBlockSize - 1 : 0) | field(kOffset, offset)) {}

  // Stands in for a symbol that does not fit a step or its table, and whose code has `length` bits or more.
  static Step too_long(int length) { return {0, length, false, 0}; }

  // This single step and the single `next` as one, where this one's bits spell `spelled`.
  Step then(Step next, int spelled) const {
    Step both(bits() + next.bits(), advance() + next.advance(), next.to_end(),
              next.offset() - (spelled << next.bits()));
    both.word_ += field(kLeadAdvance, advance() - 1) | field(kLeadValue, spelled + offset());
    return both;
  }

  bool operator==(const Step&) const = default;

  [[gnu::always_inline]] bool fits() const { return byte(kBits) != 0; }
  [[gnu::always_inline]] int least_code_length() const { return byte(kAdvance); }  // If it does not.

  [[gnu::always_inline]] unsigned bits() const { return word_ % 64; }
  [[gnu::always_inline]] unsigned advance() const { return byte(kAdvance); }
  [[gnu::always_inline]] unsigned to_end() const { return static_cast<uint32_t>(word_) >> kToEnd; }
  [[gnu::always_inline]] unsigned lead_advance() const { return byte(kLeadAdvance); }
  [[gnu::always_inline]] int16_t lead_value() const { return static_cast<int16_t>(from(kLeadValue)); }
  // `next_bits` has the step's bits at its top.
  [[gnu::always_inline]] int16_t value(uint64_t next_bits) const {
    return static_cast<int16_t>((next_bits >> -word_ % 64) + from(kOffset));
  }

 private:
  enum Field { kBits = 0, kAdvance = 8, kLeadAdvance = 16, kToEnd = 24, kOffset = 32, kLeadValue = 48 };

  static uint64_t field(Field start, int value) { return uint64_t{static_cast<uint16_t>(value)} << start; }
  // A rotation, because x86 has one that leaves its operand alone.
  [[gnu::always_inline]] uint64_t from(Field start) const { return std::rotr(word_, start); }
  [[gnu::always_inline]] uint8_t byte(Field start) const { return static_cast<uint8_t>(from(start)); }
  int offset() const { return static_cast<int16_t>(from(kOffset)); }

  uint64_t word_;
};

// One coefficient, or as many as a look-up can see, for a reader that does not want their values.
struct alignas(2) Skip {
  static constexpr uint8_t kEndsBlock = 128;       // Added to `advance` if the last is the end of a block.
  static constexpr uint8_t kTooLong = kBlockSize;  // The `advance` where not even one code fits.
  static constexpr int kMaxLeadAdvance = 6;        // Of all but the last together.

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

// The canonical form, for symbols that are too long to look up.
struct LongCodes {
  // By length: the first 16 bits past all codes of that length, and what to add to a code to index `symbols`.
  std::array<int32_t, kMaxCodeBits + 1> limit, offset;
  std::array<uint8_t, 256> symbols;
};

// The component whose tables component `c` uses. Cb and Cr usually share, which saves time and cache.
int table_owner(const Frame& frame, int c);

// Where a table starts among all steps. Modulo 64 it is also the shift that leaves a word's index into it.
using StepTable = uint16_t;

// Tables 2c and 2c + 1 are the DC and AC tables of component c.
struct HuffmanTables {
  static constexpr int kSinglesSize = 64 + (1 << kSingleBits), kPairsSize = 64 + (1 << kPairBits);
  static constexpr int kComponentSize = 2 * kSinglesSize + kPairsSize;

  static constexpr StepTable singles(int table) {
    return table / 2 * kComponentSize + table % 2 * kSinglesSize + (64 - kSingleBits);
  }
  // AC coefficients, two to a step where they fit. Not for where the first might be the last of its block.
  static constexpr StepTable pairs(int c) { return c * kComponentSize + 2 * kSinglesSize + (64 - kPairBits); }
  static constexpr int table_of(StepTable start) {
    return start / kComponentSize * 2 + (start % kComponentSize >= kSinglesSize);
  }

  // Skips lie in the same order: DC, AC one at a time, and AC as many as fit.
  static constexpr int kComponentSkips = 2 * kSinglesSize + 64 + (1 << kSkipBits);
  static constexpr StepTable single_skips(int table) {
    return table / 2 * kComponentSkips + table % 2 * kSinglesSize + (64 - kSingleBits);
  }
  static constexpr StepTable long_skips(int c) {
    return c * kComponentSkips + 2 * kSinglesSize + (64 - kSkipBits);
  }

  std::array<Step, kMaxComponents * kComponentSize> steps;
  std::array<LongCodes, kMaxTables> long_codes;
  std::array<Skip, kMaxComponents * kComponentSkips> skips;

  std::array<int, kMaxComponents> owner{};  // Each `table_owner`.

  void build(const Frame& frame);
  // Only building a seek index needs these. Call `build` first.
  void build_skips(const Frame& frame);
};

}  // namespace headrace::jpeg
