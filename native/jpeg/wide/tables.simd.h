// Builds the tables of the wide kernels.
#pragma once

#include "jpeg/huffman.h"
#include "jpeg/wide/tables.h"
#include "simd/words.h"

namespace headrace::HEADRACE_TARGET::wide {

using namespace jpeg::wide;

inline constexpr Words kWordNumbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

HEADRACE_INLINE Words bits_of(Words entries) { return entries & 0xFF; }
HEADRACE_INLINE Words size_of(Words entries) { return entries >> kSize & 15; }
HEADRACE_INLINE Words advance_of(Words entries) { return entries >> kAdvance; }
HEADRACE_INLINE Mask is_link(Words entries) { return below(entries, every(1 << kAdvance)); }

// The signed value of each last symbol, if its entry's bits are at the top of `bits`.
HEADRACE_INLINE Words value_of(Words entries, Words bits) {
  static constexpr uint32_t kOnes[]{0,   1,   3,    7,    15,   31,   63,    127,
                                    255, 511, 1023, 2047, 4095, 8191, 16383, 32767};
  const Words ones = look_up_16(kOnes, entries >> kSize), spelled = shift_in(Words{}, bits, entries);
  const Words positive = spelled & ones, negative = ~spelled & ones;
  return choose(below(positive, negative), -negative, positive);
}

// May write up to a vector more.
HEADRACE_INLINE uint32_t* fill_entries(uint32_t* to, ptrdiff_t count, uint32_t entry) {
  ptrdiff_t done = 0;
  do store_words(to + done, every(entry));
  while ((done += kWords) < count);
  return to + count;
}

// Fills the tables that give one symbol at a time. Codes are canonical, so each owns the next entries in
// turn.
inline void build_singles(const jpeg::HuffmanSpec& spec, bool is_dc, uint32_t start, uint32_t* entries) {
  constexpr int kLinkBits = jpeg::kMaxCodeBits - kFullBits;  // What a link to long codes consumes.
  constexpr uint32_t kFullSize = 1 << kFullBits;
  const uint32_t no_code = is_dc ? kNoDcCode : kNoAcCode;
  const uint32_t full = start + (is_dc ? Tables::kFullDc : Tables::kFullAc);
  const uint32_t long_codes = start + (is_dc ? Tables::kLongDc : Tables::kLongAc);
  const uint8_t* symbol = spec.symbols.data();
  const auto fill_codes = [&](uint32_t* to, int shortest, int longest, int consumed) {
    for (int length = shortest; length <= longest; ++length) {
      for (int left = spec.counts[length - 1]; left > 0; --left) {
        const auto [size, advance, ends_block] = jpeg::meaning_of(*symbol++, is_dc);
        const uint32_t entry =
            (length - consumed + size) | size << kSize | (advance + ends_block * kEndsBlock) << kAdvance;
        to = fill_entries(to, 1 << (longest - length), is_dc && consumed ? entry | kIsRare : entry);
      }
    }
    return to;
  };
  const uint32_t first_link = fill_codes(entries + full, 1, kFullBits, 0) - (entries + full);
  uint32_t* const long_end = fill_codes(entries + long_codes, kFullBits + 1, jpeg::kMaxCodeBits, kLinkBits);
  fill_entries(long_end, 1 << kLinkBits, no_code);

  const uint32_t links = simd::divide_up<uint32_t>(long_end - (entries + long_codes), 1 << kLinkBits);
  for (uint32_t index = first_link; index < first_link + links; ++index) {
    const uint32_t consumed = index >> (kFullBits - kLinkBits);
    const uint32_t table = long_codes + (consumed << kFullBits) - (first_link << kLinkBits);
    entries[full + index] = kLinkBits | table << kLink;
  }
  fill_entries(entries + full + first_link + links, kFullSize - first_link - links, no_code);

  uint32_t* const short_table = entries + start + (is_dc ? Tables::kShortDc : Tables::kShortAc);
  for (uint32_t index = 0; index < 1 << kShortBits; index += kWords) {
    const Words found =
        gather(entries + full, (kWordNumbers + index) << (kFullBits - kShortBits), kAllWords, Words{});
    const Mask shows = below(bits_of(found) - size_of(found), every(kShortBits + 1), ~is_link(found));
    store_words(short_table + index, choose(shows, found, every(full << kLink)));
  }
}

// Adds the next symbol to each single one whose index shows that symbol's code as well.
inline void build_pairs(const uint32_t* singles, uint32_t* pairs) {
  constexpr int kMaxLeadSize = 7;  // Its value must fit a byte.
  for (uint32_t first = 0; first < 1 << kFullBits; first += kWords) {
    const Words index = kWordNumbers + first, lead = load_words(singles + first);
    Mask may_lead = below(advance_of(lead) - 1, every(kMaxLeadAdvance));
    may_lead = below(bits_of(lead), every(kFullBits), may_lead);
    may_lead = below(size_of(lead), every(kMaxLeadSize + 1), may_lead);
    if (!may_lead) {
      store_words(pairs + first, lead);
      continue;
    }
    const Words after_lead = shift_in(index, Words{}, lead) % (1 << kFullBits);
    const Words next = gather(singles, after_lead, may_lead, Words{});
    const Mask is_symbol = ~(is_link(next) | equal(next, every(kNoAcCode)));
    const Mask shows = below(bits_of(lead) + bits_of(next) - size_of(next), every(kFullBits + 1), is_symbol);
    const Words lead_value = value_of(lead, index << (32 - kFullBits)) & 0xFF;
    const Words both = next + (bits_of(lead) | advance_of(lead) << kAdvance |
                               advance_of(lead) << kLeadAdvance | lead_value << kLeadValue);
    store_words(pairs + first, choose(shows, both, lead));
  }
}

inline void build_tables(const jpeg::Frame& frame, Tables& tables) {
  uint32_t* const entries = tables.entries.data();
  for (int c = 0; c < frame.component_count; ++c) {
    const uint32_t start = tables.start[c] = jpeg::table_owner(frame, c) * Tables::kComponentSize;
    if (c > 0 && start == tables.start[c - 1]) continue;
    build_singles(frame.components[c].dc, true, start, entries);
    build_singles(frame.components[c].ac, false, start, entries);
    build_pairs(entries + start + Tables::kFullAc, entries + start + Tables::kPairs);
  }
}

}  // namespace headrace::HEADRACE_TARGET::wide
