// Deflate's bit stream and its canonical Huffman codes, both with the lowest bit first.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

namespace headrace::deflate {

static_assert(std::endian::native == std::endian::little);

// Past the end it gives zeros.
class Bits {
 public:
  explicit Bits(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  // Makes at least 56 bits ready.
  void refill() {
    uint64_t word = 0;
    if (next_ + sizeof word <= bytes_.size()) [[likely]] {
      std::memcpy(&word, bytes_.data() + next_, sizeof word);
    } else {
      for (size_t i = next_; i < bytes_.size(); ++i) word |= uint64_t{bytes_[i]} << 8 * (i - next_);
    }
    buffer_ |= word << ready_;
    next_ += (63 - ready_) / 8;
    ready_ |= 56;
  }

  uint32_t peek(unsigned count) const { return buffer_ & ((uint64_t{1} << count) - 1); }
  uint32_t take(unsigned count) {
    const uint32_t value = peek(count);
    buffer_ >>= count;
    ready_ -= count;
    return value;
  }

  bool is_past_end() const { return position() > bytes_.size(); }

  // The next whole bytes, or none if there are too few.
  std::span<const uint8_t> take_bytes(size_t count) {
    const size_t start = position();
    next_ = start + count;
    buffer_ = ready_ = 0;
    return is_past_end() ? std::span<const uint8_t>() : bytes_.subspan(start, count);
  }

 private:
  size_t position() const { return next_ - ready_ / 8; }

  std::span<const uint8_t> bytes_;
  size_t next_ = 0;
  uint64_t buffer_ = 0;
  unsigned ready_ = 0;
};

// Codes of up to `TableBits` take one look-up. The rare longer ones are found bit by bit.
template <unsigned TableBits>
class PrefixCode {
 public:
  static constexpr unsigned kMaxBits = 15, kMaxSymbols = 288, kInvalid = kMaxSymbols;

  // From each symbol's length, 0 for one that is not used. False if they are more codes than there can be,
  // or fewer. As in zlib, only no code at all, or one of a single bit, may leave room.
  bool build(std::span<const uint8_t> lengths) {
    counts_.fill(0);
    for (const uint8_t length : lengths) ++counts_[length];
    std::array<unsigned, kMaxBits + 1> next_place;
    unsigned code = 0, place = 0;
    for (unsigned length = 1; length <= kMaxBits; ++length) {
      if (code + counts_[length] > 1u << length) return false;
      next_place[length] = place;
      code = (code + counts_[length]) * 2;
      place += counts_[length];
    }
    if (code != 2u << kMaxBits && place != counts_[1]) return false;
    next_place[0] = place;
    for (uint16_t symbol = 0; symbol < lengths.size(); ++symbol)
      sorted_[next_place[lengths[symbol]]++] = symbol;
    fill_table();
    return true;
  }

  // Takes at most kMaxBits.
  unsigned read(Bits& bits) const {
    Entry entry = table_[bits.peek(TableBits)];
    if (entry.length == 0) [[unlikely]]
      entry = search(bits.peek(kMaxBits));
    bits.take(entry.length);
    return entry.symbol;
  }

 private:
  struct Entry {
    uint16_t symbol, length;
  };

  // Every number of `TableBits` with its bits in reverse order, as the stream has a code's.
  static constexpr auto kReversed = [] {
    std::array<uint16_t, 1u << TableBits> reversed{};
    for (unsigned i = 1; i < reversed.size(); ++i)
      reversed[i] = reversed[i / 2] / 2 | (i % 2) << (TableBits - 1);
    return reversed;
  }();

  // The table grows a bit at a time. Doubling it repeats all shorter codes, so each code is written just
  // once.
  void fill_table() {
    table_[0] = {kInvalid, 0};
    unsigned code = 0, place = 0;  // The code is aligned with the table's highest bit.
    for (uint16_t length = 1; length <= TableBits; ++length) {
      const size_t half = size_t{1} << (length - 1);
      std::copy_n(table_.begin(), half, table_.begin() + half);
      for (unsigned left = counts_[length]; left > 0; --left, code += 1u << (TableBits - length))
        table_[kReversed[code]] = {sorted_[place++], length};
    }
  }

  [[gnu::noinline]] Entry search(unsigned ahead) const {
    unsigned rank = 0, place = 0;  // Among the codes of this length, and where those start in `sorted_`.
    for (uint16_t length = 1; length <= kMaxBits; ++length, ahead /= 2) {
      rank = rank * 2 + ahead % 2;
      if (rank < counts_[length]) return {sorted_[place + rank], length};
      rank -= counts_[length];
      place += counts_[length];
    }
    return {kInvalid, 0};
  }

  std::array<Entry, 1u << TableBits> table_;
  std::array<uint16_t, kMaxBits + 1> counts_;
  std::array<uint16_t, kMaxSymbols> sorted_;
};

}  // namespace headrace::deflate
