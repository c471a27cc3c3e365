// The offsets and bitmaps of Arrow's columns. Those that do not fit are refused, and the others are followed.
#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <stdexcept>

#include "table/nulls.h"
#include "table/text_store.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

bool is_refused(auto call) try {
  call();
  return false;
} catch (const std::out_of_range&) {
  return true;
}

// Mostly small, and now and then anything.
int64_t offset_from(Input& input) {
  const uint8_t small = input.ConsumeIntegral<uint8_t>();
  return small < 250 ? small : input.ConsumeIntegral<int64_t>();
}

void try_bitmap(Input& input) {
  const size_t first = offset_from(input);
  std::vector<double> column(input.ConsumeIntegral<uint8_t>());
  const Bytes valid = input.ConsumeBytes<uint8_t>(input.ConsumeIntegralInRange(0, 64));
  const bool fits = __uint128_t{first} + column.size() <= 8 * valid.size();
  require(is_refused([&] { table::blank_nulls(column, valid, first); }) != fits,
          "just a short bitmap is refused");
  for (size_t row = 0; fits && row < column.size(); ++row)
    require(std::isnan(column[row]) != (valid[(first + row) / 8] >> (first + row) % 8 & 1),
            "just the nulls are NaN");
}

void try_texts(Input& input) {
  std::vector<std::unique_ptr<uint8_t[]>> blocks;
  table::TextStore store(
      [&](size_t size) { return std::span(blocks.emplace_back(new uint8_t[size]).get(), size); });
  std::deque<std::pair<table::Ticket, std::string>> waiting;
  const auto redeem = [&](size_t count) {
    for (; count > 0 && !waiting.empty(); --count, waiting.pop_front())
      require(store.redeem(waiting.front().first) == waiting.front().second, "a ticket gives back its text");
  };

  while (input.remaining_bytes() > 0) {
    std::vector<table::Ticket> tickets(input.ConsumeIntegralInRange(0, 15));
    std::vector<int64_t> ends{offset_from(input)};
    bool fits = ends[0] >= 0;
    for (table::Ticket& ticket : tickets) {
      ticket = input.ConsumeBool();
      const int64_t start = ends.back();
      fits &= ends.emplace_back(static_cast<uint64_t>(start) + offset_from(input)) >= start;
    }
    Bytes text(16 * input.ConsumeIntegral<uint8_t>());
    for (size_t i = 0; i < text.size(); ++i) text[i] = static_cast<uint8_t>(i + input.remaining_bytes());
    fits &= ends.back() <= std::ssize(text);

    require(is_refused([&] { store.claim(ends, text.size(), tickets); }) != fits,
            "just wrong offsets are refused");
    if (!fits) continue;
    store.fill(ends, text.data(), tickets);
    for (size_t row = 0; row < tickets.size(); ++row) {
      if (tickets[row])
        waiting.push_back({tickets[row], {text.begin() + ends[row], text.begin() + ends[row + 1]}});
    }
    redeem(input.ConsumeIntegralInRange(0, 15));
  }
  redeem(waiting.size());
}

void fuzz_columns(Input& input) {
  try_bitmap(input);
  try_texts(input);
}

const Target columns_target("columns", fuzz_columns);

}  // namespace
}  // namespace headrace::fuzz
