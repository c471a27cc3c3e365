#include "table/cells.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace headrace::table {
namespace {

constexpr size_t kMostBytes = size_t{1} << 30;  // Offsets have 32 bits.
constexpr size_t kLongestQuote = size_t{16} << 20;

class Splitter : public Cells {
 public:
  Splitter(std::string_view text, Dialect dialect, bool last) : text_(text), dialect_(dialect), last_(last) {
    content.reserve(text.size());
    while (at_ < text_.size() && row()) used = at_, lines = line_;
  }

 private:
  enum class Cell { kWhole, kBroken, kCutOff };

  static bool ends_line(char c) { return c == '\n' || c == '\r'; }
  bool ends_cell() const {
    return at_ == text_.size() || text_[at_] == dialect_.delimiter || ends_line(text_[at_]);
  }
  bool is_space(char c) const { return (c == ' ' || c == '\t') && c != dialect_.delimiter; }
  void skip_spaces() {
    while (at_ < text_.size() && is_space(text_[at_])) ++at_, regular = false;
  }

  // False if the row may go on after the text.
  bool row() {
    Row row{static_cast<int32_t>(at_), line_, static_cast<int32_t>(offsets.size() - 1), 0, 0};
    Cell state;
    do {
      at_ += row.width++ > 0;
      state = cell();
      if (content.size() > static_cast<size_t>(offsets.back())) row.filled = row.width;
      offsets.push_back(static_cast<int32_t>(content.size()));
    } while (state == Cell::kWhole && at_ < text_.size() && text_[at_] == dialect_.delimiter);
    if (state == Cell::kBroken) {
      row.width = row.filled = -1;
      while (at_ < text_.size() && !ends_line(text_[at_])) ++at_;
    }
    const std::string_view end = text_.substr(at_, 2);
    if (state == Cell::kCutOff || (!last_ && (end.empty() || end == "\r"))) return false;
    at_ += end == "\r\n" ? 2 : !end.empty();
    ++line_;
    if (row.filled || (dialect_.one_column && text_[row.byte] == '"')) rows.push_back(row);
    return true;
  }

  Cell cell() {
    skip_spaces();
    const size_t start = at_, before = content.size();
    if (dialect_.quotes && at_ < text_.size() && text_[at_] == '"') {
      if (const auto state = quoted()) return *state;
      content.resize(before);
      at_ = start;
      regular = false;
    }
    while (!ends_cell()) ++at_;
    size_t stop = at_;
    while (stop > start && is_space(text_[stop - 1])) --stop, regular = false;
    content.append(text_, start, stop - start);
    return Cell::kWhole;
  }

  // Nothing if the quotes are only part of the cell, as in `"Heroes" (live)`.
  std::optional<Cell> quoted() {
    const size_t start = at_, before = content.size();
    const std::string_view near = text_.substr(0, start + kLongestQuote);
    const auto broken = [&] { return at_ = start, Cell::kBroken; };
    do {
      const size_t close = near.find('"', ++at_);
      if (close == near.npos) return last_ || near.size() < text_.size() ? broken() : Cell::kCutOff;
      if (at_ > start + 1) content += '"';  // It was doubled.
      content.append(text_, at_, close - at_);
      at_ = close + 1;
    } while (at_ < text_.size() && text_[at_] == '"');
    skip_spaces();
    const std::string_view value = std::string_view(content).substr(before);
    const auto breaks = std::max(std::ranges::count(value, '\n'), std::ranges::count(value, '\r'));
    if (ends_cell()) return line_ += static_cast<int32_t>(breaks), Cell::kWhole;
    if (breaks || value.find(dialect_.delimiter) != value.npos) return broken();
    return std::nullopt;
  }

  std::string_view text_;
  Dialect dialect_;
  bool last_;
  size_t at_ = 0;
  int32_t line_ = 0;
};

}  // namespace

Cells split_cells(std::string_view text, Dialect dialect, bool last) {
  if (text.size() > kMostBytes) throw std::invalid_argument("a row is longer than 1 GiB");
  return Splitter(text, dialect, last);
}

}  // namespace headrace::table
