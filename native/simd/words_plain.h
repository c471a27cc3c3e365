// The operations on words in plain C++: their definition, and a stand-in that lets tests run them on any CPU.
#pragma once

#include <algorithm>

namespace headrace::HEADRACE_TARGET {

template <class Function>
inline Words make_words(Function word) {
  Words words{};
  for (int i = 0; i < kWords; ++i) words[i] = word(i);
  return words;
}

inline Mask below(Words a, Words b, Mask among = kAllWords) {
  unsigned mask = 0;
  for (int i = 0; i < kWords; ++i) mask |= unsigned{a[i] < b[i]} << i;
  return mask & among;
}
inline Mask at_least(Words a, Words b) { return ~below(a, b); }
inline Mask equal(Words a, Words b) { return below(a ^ b, every(1)); }
inline Words choose(Mask mask, Words chosen, Words others) {
  return make_words([&](int i) { return mask >> i & 1 ? chosen[i] : others[i]; });
}
inline Words maximum(Words a, Words b) { return choose(below(a, b), b, a); }

// In one byte of each word, with no carry. The other bytes are those of `a`.
template <int Byte>
inline Words add_byte(Words a, Words b) {
  constexpr uint32_t kField = 0xFFu << 8 * Byte;
  return (a & ~kField) | ((a + (b & kField)) & kField);
}
template <int Byte>
inline Words sub_byte(Words a, Words b) {
  return add_byte<Byte>(a, -(b & 0xFFu << 8 * Byte));
}
// Byte by byte, stopping at zero.
inline Words saturating_sub8(Words a, Words b) {
  const auto subtract = [](int x, int y) { return std::max(x - y, 0); };
  return std::bit_cast<Words>(each<uint8_t>(std::bit_cast<Vec>(a), std::bit_cast<Vec>(b), subtract));
}

// Shifts `high` left by `count` modulo 32, and fills it from the top of `low`.
inline Words shift_in(Words high, Words low, Words count) {
  return make_words([&](int i) { return (uint64_t{high[i]} << 32 | low[i]) << count[i] % 32 >> 32; });
}

// Reads only for the words in `mask`.
inline Words gather(const uint32_t* table, Words indices, Mask mask, Words others) {
  return make_words([&](int i) { return mask >> i & 1 ? table[indices[i]] : others[i]; });
}
// Far faster, for small tables. An index counts modulo the table's size.
inline Words look_up_16(const uint32_t* table, Words indices) {
  return gather(table, indices % 16, kAllWords, Words{});
}
inline Words look_up_32(const uint32_t* table, Words indices) {
  return gather(table, indices % 32, kAllWords, Words{});
}
// In a table of 64. The high half of each word stays.
inline Words look_up_low_halves(const uint16_t* table, Words words) {
  return make_words([&](int i) { return (words[i] & 0xFFFF0000) | table[words[i] % 64]; });
}

// A bit for each byte.
inline uint64_t bytes_equal(Vec v, uint8_t byte) {
  uint64_t mask = 0;
  for (int i = 0; i < kBytes; ++i) mask |= uint64_t{v[i] == byte} << i;
  return mask;
}
// Moves the bytes that are kept to the front.
inline Vec compress8(Vec v, uint64_t kept) {
  for (int i = 0, count = 0; i < kBytes; ++i) {
    if (kept >> i & 1) v[count++] = v[i];
  }
  return v;
}

// The four big-endian words at `base + offsets[i]` become word i of four vectors.
inline void load_big_endian_columns(const uint8_t* base, const uint32_t* offsets, Words* columns) {
  for (int column = 0; column < 4; ++column) {
    columns[column] = make_words([&](int i) {
      uint32_t word;
      std::memcpy(&word, base + offsets[i] + sizeof word * column, sizeof word);
      return __builtin_bswap32(word);
    });
  }
}

// Appends word i of each of kWords rows to the list that ends at `ends[i]`, unless it is below `least`.
// Each list needs room for kWords more.
inline void append_columns(const Words* rows, uint32_t least, uint32_t** ends) {
  for (int i = 0; i < kWords; ++i) {
    std::fill_n(ends[i], kWords, 0);
    for (int row = 0; row < kWords; ++row) {
      if (rows[row][i] >= least) *ends[i]++ = rows[row][i];
    }
  }
}

}  // namespace headrace::HEADRACE_TARGET
