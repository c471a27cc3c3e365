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

void build_coefficients(const HuffmanSpec& spec, bool is_dc, std::span<Coefficient> table) {
  auto next = table.begin();
  for_each_code(spec, kLookupBits, [&](int length, uint8_t symbol) {
    const auto [size, advance, ends_block] = meaning_of(symbol, is_dc);
    const int bits = length + size;
    if (bits > kLookupBits || size > Coefficient::kMaxSize) {
      next = std::fill_n(next, kLookupSize >> length, Coefficient::only_code(length, symbol));
      return;
    }
    for (int magnitude = 0; magnitude < 1 << size; ++magnitude) {
      const Coefficient entry(bits, advance, ends_block, extend(magnitude, size));
      next = std::fill_n(next, kLookupSize >> bits, entry);
    }
  });
  std::fill(next, table.end(), Coefficient::only_code(0, 0));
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

// Fills the entries that begin with the coefficients summed up in `so_far`.
void fill_skips(const HuffmanSpec& spec, Skip so_far, std::span<Skip> entries) {
  const int free_bits = std::countr_zero(entries.size());
  for_each_code(spec, free_bits, [&](int length, uint8_t symbol) {
    const std::span<Skip> own = entries.first(size_t{1} << (free_bits - length));
    entries = entries.subspan(own.size());
    const auto [size, advance, ends_block] = meaning_of(symbol, false);
    const Skip longer{static_cast<uint8_t>(so_far.bits + length + size),
                      static_cast<uint8_t>(so_far.advance + advance + (ends_block ? Skip::kEndsBlock : 0))};
    if (so_far.advance + advance >= kBlockSize) {
      std::ranges::fill(own, so_far);
    } else if (ends_block || longer.bits >= kLookupBits) {
      std::ranges::fill(own, longer);
    } else {
      // What follows is the same whatever the magnitude is.
      const size_t period = own.size() >> size;
      fill_skips(spec, longer, own.first(period));
      for (size_t done = period; done < own.size(); done *= 2)
        std::copy_n(own.begin(), done, own.begin() + done);
    }
  });
  std::ranges::fill(entries, so_far.bits ? so_far : Skip{0, Skip::kTooLong});
}

bool share_tables(const Component& a, const Component& b) {
  return a.dc.counts.data() == b.dc.counts.data() && a.ac.counts.data() == b.ac.counts.data();
}

}  // namespace

void HuffmanTables::build(const Frame& frame) {
  for (int c = 0; c < frame.component_count; ++c) {
    const Component& component = frame.components[c];
    owner[c] = c > 0 && share_tables(component, frame.components[c - 1]) ? owner[c - 1] : c;
    if (owner[c] != c) continue;
    for (const int table : {2 * c, 2 * c + 1}) {
      const bool is_dc = table == 2 * c;
      const HuffmanSpec& spec = is_dc ? component.dc : component.ac;
      build_coefficients(spec, is_dc, std::span(coefficients).subspan(table * kLookupSize, kLookupSize));
      build_long_codes(spec, long_codes[table]);
    }
  }
}

void HuffmanTables::build_skips(const Frame& frame) {
  for (int c = 0; c < frame.component_count; ++c) {
    if (owner[c] == c) fill_skips(frame.components[c].ac, Skip{}, skips[c]);
  }
}

}  // namespace headrace::jpeg
