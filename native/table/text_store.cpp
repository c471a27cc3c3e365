#include "table/text_store.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace headrace::table {
namespace {

using Length = uint64_t;

constexpr size_t kBlockBytes = 1 << 20;

Length* address(Ticket ticket) { return reinterpret_cast<Length*>(ticket); }

}  // namespace

// Strings are stored in slots of eight sizes for each power of two, all of them multiples of 8 bytes.
struct TextStore::SizeClass {
  explicit SizeClass(Length length) {
    const size_t last = sizeof(Length) + length - 1;
    const int shift = std::max(static_cast<int>(std::bit_width(last)) - 4, 3);
    number = 8 * (shift - 3) + (last >> shift);
    bytes = ((last >> shift) + 1) << shift;
  }
  size_t number, bytes;
};

void TextStore::claim(std::span<const int64_t> ends, size_t text_bytes, std::span<Ticket> tickets) {
  if (ends.size() != tickets.size() + 1 || ends[0] < 0 || !std::ranges::is_sorted(ends) ||
      static_cast<size_t>(ends.back()) > text_bytes)
    throw std::out_of_range("the offsets do not fit the text");
  for (size_t row = 0; row < tickets.size(); ++row)
    if (tickets[row]) tickets[row] = claim(SizeClass(ends[row + 1] - ends[row]));
}

void TextStore::fill(std::span<const int64_t> ends, const uint8_t* text, std::span<const Ticket> tickets) {
  for (size_t row = 0; row < tickets.size(); ++row) {
    prefetch_ahead(tickets, row);
    Length* length = address(tickets[row]);
    if (!length) continue;
    *length = ends[row + 1] - ends[row];
    if (*length) std::memcpy(length + 1, text + ends[row], *length);
  }
}

std::string_view TextStore::redeem(Ticket ticket) {
  const Length* length = address(ticket);
  vacant_[SizeClass(*length).number].push_back(ticket);
  return {reinterpret_cast<const char*>(length + 1), *length};
}

Ticket TextStore::claim(SizeClass size_class) {
  if (auto& vacant = vacant_[size_class.number]; !vacant.empty()) {
    const Ticket ticket = vacant.back();
    vacant.pop_back();
    return ticket;
  }
  if (unused_.size() < size_class.bytes) unused_ = allocate_(std::max(size_class.bytes, kBlockBytes));
  return reinterpret_cast<Ticket>(std::exchange(unused_, unused_.subspan(size_class.bytes)).data());
}

}  // namespace headrace::table
