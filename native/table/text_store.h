// Strings that wait while their rows are shuffled. Each is known by a ticket: the address of its length,
// which its bytes follow. Tickets are multiples of 8, and 0 stands for a null.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace headrace::table {

using Ticket = uint64_t;

// For one thread at a time, but for `fill`.
class TextStore {
 public:
  // Gives at least that many bytes, aligned to 8, which must outlive the store.
  using Allocate = std::function<std::span<uint8_t>(size_t)>;

  explicit TextStore(Allocate allocate) : allocate_(std::move(allocate)) {}

  // Replaces each ticket that is not 0 with one for its row. Row i is from `ends[i]` to `ends[i + 1]`.
  // Throws std::out_of_range unless those lie in order within a text of `text_bytes`.
  void claim(std::span<const int64_t> ends, size_t text_bytes, std::span<Ticket> tickets);
  // Copies the rows that `claim` has made room for.
  static void fill(std::span<const int64_t> ends, const uint8_t* text, std::span<const Ticket> tickets);

  // Once for each ticket. The view lasts until the next `claim`.
  std::string_view redeem(Ticket ticket);

  // Fetches the string of a row some way after this one. Odd tickets are the caller's own, and have none.
  static void prefetch_ahead(std::span<const Ticket> tickets, size_t row) {
    constexpr size_t kRowsAhead = 8, kLinesAhead = 6, kCacheLine = 64;
    row += kRowsAhead;
    if (row >= tickets.size() || !tickets[row] || tickets[row] & 1) return;
    for (size_t line = 0; line < kLinesAhead; ++line)
      __builtin_prefetch(reinterpret_cast<const void*>(tickets[row] + line * kCacheLine));
  }

 private:
  struct SizeClass;
  static constexpr size_t kSizeClasses = 512;

  Ticket claim(SizeClass size_class);

  Allocate allocate_;
  std::span<uint8_t> unused_;
  std::vector<Ticket> vacant_[kSizeClasses];
};

}  // namespace headrace::table
