// Decodes one row of MCUs at a time, by applying each of a file's scans to it in turn. Each scan has a
// cursor, which remembers where it left off.
#pragma once

#include <vector>

#include "jpeg/multiscan/band.h"
#include "jpeg/multiscan/index.h"
#include "jpeg/multiscan/script.h"

namespace headrace::jpeg::multiscan {

// Some of the frame's MCUs in a row.
struct Span {
  int from = 0, to = 0;

  bool empty() const { return from == to; }
};

// After `start`, rows are taken in order from the top, either all checked or all read.
class ScanCursors {
 public:
  ScanCursors(const Kernels& kernels, const Script& script)
      : kernels_(kernels), script_(script), band_(kernels) {}

  // `mcus` starts at a column of the index, and is the whole width if rows are to be checked.
  void start(Span mcus);

  // Adds a row to the index, and keeps the coefficients that are wanted. Throws std::runtime_error for
  // damage.
  void check_row(int y, Span wanted, Columns columns, IndexWriter& index);

  // Goes by the index, and reads no scan if nothing is wanted. Throws std::invalid_argument if it is wrong.
  void read_row(int y, Span wanted, IndexReader& index);

  // Writes MCUs of the last row as row `y` of the window's. They start at a multiple of kGroupBlocks in the
  // band.
  void reconstruct(Span mcus, const Window& window, int y) const {
    band_.reconstruct(mcus.from - mcus_.from, mcus.to - mcus_.from, window, y);
  }

 private:
  struct ScanCursor {
    const ScriptedScan* scan;
    ScanLayout layout;
    int across, down;  // How many of its MCUs lie in one of the frame's.
    int row_stride;    // Between those rows, in the band.
    ScanState state;

    // The first of its own rows below a row of the frame's MCUs.
    int end_row(int y) const { return std::min((y + 1) * down, scan->mcus.height); }
  };

  ScanCursor cursor_for(const ScriptedScan& scan, CodeTable*& free_table) const;
  bool advance(const ScanCursor& cursor, ScanState& state, int row, Span mcus, Span wanted) const;
  bool run(Kernels::Decode kernel, const ScanCursor& cursor, ScanState& state, int row, Span mcus) const;

  const Kernels& kernels_;
  const Script& script_;
  BandBuffer band_;
  Span mcus_;  // Of the band.
  std::vector<ScanCursor> cursors_;
  std::vector<CodeTable> tables_;
};

}  // namespace headrace::jpeg::multiscan
