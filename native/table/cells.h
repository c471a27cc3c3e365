// Splits delimited text into rows and cells. Unlike Arrow's parser it keeps the place and line of a row that
// is malformed, which ranks and resuming count on, and an open quote costs one line and not those after it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::table {

struct Dialect {
  char delimiter;
  bool quotes = true;       // Whether they enclose cells, or are characters like any other.
  bool one_column = false;  // Then `""` is a row with an empty cell, and not a blank line.
};

struct Row {
  int32_t byte, line;  // Where it starts in the text.
  int32_t first;       // Of its cells.
  // How many cells it has, and how many up to the last that is not empty. Both are -1 if it is malformed.
  int32_t width, filled;
};

struct Cells {
  std::string content;              // All cells, without quotes and spaces around them.
  std::vector<int32_t> offsets{0};  // Into `content`: where each cell starts, and where the last ends.
  std::vector<Row> rows;            // Without those that are blank.
  size_t used = 0;                  // Bytes of the text that are whole rows.
  int32_t lines = 0;                // In those.
  bool regular = true;              // Whether no space was dropped and no quote was out of place.
};

// Unless the text is the `last` of its file, a row that may go on after it is left unused.
// Throws std::invalid_argument for more than 1 GiB.
Cells split_cells(std::string_view text, Dialect dialect, bool last);

}  // namespace headrace::table
