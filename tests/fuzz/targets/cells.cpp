// Delimited text. Its rows are the same wherever the file is cut in two, and after quoting them anew.
#include "table/cells.h"

#include <algorithm>
#include <optional>

#include "target.h"

namespace headrace::fuzz {
namespace {

struct Record {
  int32_t byte, line;
  std::optional<std::vector<std::string>> cells;  // None if it is malformed.

  bool operator==(const Record&) const = default;
};

// Appends the rows of a piece of text that starts at that byte and line.
table::Cells read_records(std::string_view piece, table::Dialect dialect, bool last, int32_t byte,
                          int32_t line, std::vector<Record>& records) {
  const std::vector<char> exact(piece.begin(), piece.end());
  table::Cells split = table::split_cells({exact.data(), exact.size()}, dialect, last);
  require(std::ranges::is_sorted(split.offsets) &&
              static_cast<size_t>(split.offsets.back()) <= split.content.size(),
          "the offsets, which Arrow takes on trust, lie in order within the content");
  require(last ? split.used == piece.size() : split.used <= piece.size(), "the last piece is used up");
  for (const table::Row& row : split.rows) {
    Record& record = records.emplace_back(Record{byte + row.byte, line + row.line, {}});
    if (row.width < 0) continue;
    record.cells.emplace();
    int32_t filled = 0;
    for (int32_t cell = row.first; cell < row.first + row.width; ++cell) {
      const int32_t start = split.offsets.at(cell), stop = split.offsets.at(cell + 1);
      record.cells->push_back(split.content.substr(start, stop - start));
      if (stop > start) filled = cell - row.first + 1;
    }
    require(filled == row.filled, "a row knows its last cell that is not empty");
    require(filled > 0 || dialect.one_column, "a blank line is no row");
  }
  return split;
}

std::string quoted_anew(const std::vector<Record>& records, char delimiter) {
  std::string text;
  for (const Record& record : records) {
    for (const std::string& cell : *record.cells) {
      text += '"';
      for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
      text += {'"', delimiter};
    }
    text.back() = '\n';
  }
  return text;
}

void fuzz_cells(Input& input) {
  const size_t kind = input.ConsumeIntegral<uint8_t>();
  table::Dialect dialect{",\t; "[kind % 4], (kind& 4) == 0, (kind & 8) != 0};
  const size_t share = input.ConsumeIntegral<uint8_t>();
  const std::string content = input.ConsumeRemainingBytesAsString();
  const std::string_view text = content;

  std::vector<Record> whole, pieced, again;
  const table::Cells all = read_records(text, dialect, true, 0, 0, whole);
  const table::Cells head =
      read_records(text.substr(0, text.size() * share / 255), dialect, false, 0, 0, pieced);
  const table::Cells tail =
      read_records(text.substr(head.used), dialect, true, head.used, head.lines, pieced);
  require(pieced == whole && head.lines + tail.lines == all.lines, "two pieces give the rows of the whole");

  std::erase_if(whole, [](const Record& record) { return !record.cells; });
  dialect.quotes = true;
  read_records(quoted_anew(whole, dialect.delimiter), dialect, true, 0, 0, again);
  require(std::ranges::equal(whole, again, {}, &Record::cells, &Record::cells), "quoting changes no cell");
}

const Target cells_target("cells", fuzz_cells);

}  // namespace
}  // namespace headrace::fuzz
