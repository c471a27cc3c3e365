#include "jpeg/huffman.h"

#include <algorithm>
#include <bit>
#include <span>

namespace headrace::jpeg {
namespace {

// Calls `visit(length, symbol)` for each code of at most `max_bits`. Codes are canonical, so in this order
// each one owns the next 2^(max_bits - length) entries of a table.
template <class Visit>
void for_each_code(const HuffmanSpec& spec, int max_bits, Visit visit) {
  auto symbol = spec.symbols.begin();
  for (int length = 1; length <= max_bits; ++length) {
    for (int i = 0; i < spec.counts[length - 1]; ++i) visit(length, *symbol++);
  }
}

void build_singles(const HuffmanSpec& spec, bool is_dc, std::span<Step> table) {
  const int index_bits = std::countr_zero(table.size());
  auto next = table.begin();
  for_each_code(spec, index_bits, [&](int length, uint8_t symbol) {
    const auto [size, advance, ends_block] = meaning_of(symbol, is_dc);
    const int bits = length + size, free_bits = index_bits - length, entries = 1 << free_bits;
    const int code = static_cast<int>(next - table.begin()) >> free_bits;
    if (size == 0) {
      next = std::fill_n(next, entries, Step(bits, advance, ends_block, -code));
    } else if (free_bits > 0 && bits <= int{Step::kMaxBits}) {
      next = std::fill_n(next, entries / 2, Step(bits, advance, false, extend(0, size) - (code << size)));
      next = std::fill_n(next, entries / 2, Step(bits, advance, false, -(code << size)));
    } else {
      next = std::fill_n(next, entries, Step::too_long(length));
    }
  });
  std::fill(next, table.end(), Step::too_long(index_bits + 1));
}

// Adds a second coefficient to each single step of `table` whose index goes on to show one of `singles`.
void add_seconds(std::span<const Step> singles, std::span<Step> table) {
  for (size_t start = 0; start < table.size();) {
    const Step lead = table[start];
    const int free_bits = kPairBits - static_cast<int>(lead.bits());
    if (free_bits < 1 || free_bits > kSingleBits) {
      ++start;
      continue;
    }
    const std::span<Step> own = table.subspan(start, size_t{1} << free_bits);
    const int spelled = static_cast<int>(start >> free_bits);
    start += own.size();
    if (lead.to_end() || lead.advance() > Step::kMaxLeadAdvance) continue;

    const size_t stride = singles.size() >> free_bits;
    for (size_t i = 0; i < own.size(); ++i) {
      const Step next = singles[i * stride];
      const bool shows = next.fits() && next == singles[(i + 1) * stride - 1];
      if (shows && lead.bits() + next.bits() <= Step::kMaxBits) own[i] = lead.then(next, spelled);
    }
  }
}

void build_long_codes(const HuffmanSpec& spec, LongCodes& codes) {
  int code = 0, index = 0;
  for (int length = 1; length <= kMaxCodeBits; ++length) {
    codes.offset[length] = index - code;
    code += spec.counts[length - 1];
    index += spec.counts[length - 1];
    codes.limit[length] = code << (kMaxCodeBits - length);
    code *= 2;
  }
  std::ranges::copy(spec.symbols, codes.symbols.begin());
}

// Fills the entries that begin with the coefficients summed up in `so_far`. Those that advance further than
// `most_lead` are followed by no more.
void fill_skips(const HuffmanSpec& spec, int most_lead, Skip so_far, std::span<Skip> entries) {
  const int free_bits = std::countr_zero(entries.size());
  for_each_code(spec, free_bits, [&](int length, uint8_t symbol) {
    const std::span<Skip> own = entries.first(size_t{1} << (free_bits - length));
    entries = entries.subspan(own.size());
    const auto [size, advance, ends_block] = meaning_of(symbol, false);
    const Skip longer{static_cast<uint8_t>(so_far.bits + length + size),
                      static_cast<uint8_t>(so_far.advance + advance + (ends_block ? Skip::kEndsBlock : 0))};
    if (longer.advance > most_lead || length + size >= free_bits) {
      std::ranges::fill(own, longer);
    } else {
      // What follows is the same whatever the magnitude is.
      const size_t period = own.size() >> size;
      fill_skips(spec, most_lead, longer, own.first(period));
      for (size_t done = period; done < own.size(); done *= 2)
        std::copy_n(own.begin(), done, own.begin() + done);
    }
  });
  std::ranges::fill(entries, so_far.bits ? so_far : Skip{0, Skip::kTooLong});
}

// With no coefficient behind it, a code that is too long needs one more to pass the end of the block.
void fill_dc_skips(const HuffmanSpec& spec, std::span<Skip> entries) {
  auto next = entries.begin();
  for_each_code(spec, kSingleBits, [&](int length, uint8_t symbol) {
    const auto bits = static_cast<uint8_t>(length + meaning_of(symbol, true).size);
    next = std::fill_n(next, 1 << (kSingleBits - length), Skip{bits, 1});
  });
  std::fill(next, entries.end(), Skip{0, 1 + Skip::kTooLong});
}

bool share_tables(const Component& a, const Component& b) {
  return a.dc.counts.data() == b.dc.counts.data() && a.ac.counts.data() == b.ac.counts.data();
}

}  // namespace

int table_owner(const Frame& frame, int c) {
  while (c > 0 && share_tables(frame.components[c], frame.components[c - 1])) --c;
  return c;
}

void HuffmanTables::build(const Frame& frame) {
  for (int c = 0; c < frame.component_count; ++c) {
    const Component& component = frame.components[c];
    owner[c] = table_owner(frame, c);
    if (owner[c] != c) continue;
    const auto dc = std::span(steps).subspan(singles(2 * c), 1 << kSingleBits);
    const auto ac = std::span(steps).subspan(singles(2 * c + 1), 1 << kSingleBits);
    const auto ac_pairs = std::span(steps).subspan(pairs(c), 1 << kPairBits);
    build_singles(component.dc, true, dc);
    build_singles(component.ac, false, ac);
    build_singles(component.ac, false, ac_pairs);
    add_seconds(ac, ac_pairs);
    build_long_codes(component.dc, long_codes[2 * c]);
    build_long_codes(component.ac, long_codes[2 * c + 1]);
  }
}

void HuffmanTables::build_skips(const Frame& frame) {
  for (int c = 0; c < frame.component_count; ++c) {
    if (owner[c] != c) continue;
    const auto table = [&](StepTable start, int bits) { return std::span(skips).subspan(start, 1 << bits); };
    const Component& component = frame.components[c];
    fill_dc_skips(component.dc, table(single_skips(2 * c), kSingleBits));
    fill_skips(component.ac, 0, Skip{}, table(single_skips(2 * c + 1), kSingleBits));
    fill_skips(component.ac, Skip::kMaxLeadAdvance, Skip{}, table(long_skips(c), kSkipBits));
  }
}

}  // namespace headrace::jpeg
