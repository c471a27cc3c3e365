#include "jpeg/multiscan/cursors.h"

#include <algorithm>
#include <stdexcept>

namespace headrace::jpeg::multiscan {

void ScanCursors::start(Span mcus) {
  BandBuffer::CorrectedBits corrected_bits{};
  size_t tables = 0;
  for (const ScriptedScan& scan : script_.scans()) {
    int& bits = corrected_bits[scan.header.members[0].component];
    if (scan.coding == Coding::ac_refinement) bits = std::max(bits, scan.header.high);
    tables += scan.header.member_count * (scan.coding == Coding::sequential ? 2 : 1);
  }
  mcus_ = mcus;
  band_.allocate(script_.frame(), mcus.to - mcus.from, corrected_bits);
  if (tables_.size() < tables) tables_.resize(tables);
  CodeTable* free_table = tables_.data();
  cursors_.clear();
  for (const ScriptedScan& scan : script_.scans()) cursors_.push_back(cursor_for(scan, free_table));
}

void ScanCursors::check_row(int y, Span wanted, Columns columns, IndexWriter& index) {
  if (wanted.empty()) {
    band_.clear_masks();
  } else {
    band_.clear_all();
  }
  for (size_t scan = 0; scan < cursors_.size(); ++scan) {
    ScanCursor& cursor = cursors_[scan];
    for (int row = y * cursor.down; row < cursor.end_row(y); ++row) {
      for (int column = 0; column < columns.count; ++column) {
        index.add(column, scan, cursor.layout, cursor.state);
        const int from = column * columns.mcus,
                  to = column + 1 < columns.count ? from + columns.mcus : mcus_.to;
        if (advance(cursor, cursor.state, row, {from, to}, wanted)) continue;
        const bool at_end = cursor.state.bit + kMaxCodeBits > script_.bounds().back();
        throw std::runtime_error(at_end ? kEndsEarly : "JPEG data is damaged");
      }
    }
  }
}

void ScanCursors::read_row(int y, Span wanted, IndexReader& index) {
  if (!wanted.empty()) band_.clear_all();
  for (ScanCursor& cursor : cursors_) {
    for (int row = y * cursor.down; row < cursor.end_row(y); ++row) {
      index.read(cursor.layout, cursor.state);
      ScanState state = cursor.state;
      if (!wanted.empty() && !advance(cursor, state, row, mcus_, wanted))
        throw std::invalid_argument(kWrongIndex);
    }
  }
}

ScanCursors::ScanCursor ScanCursors::cursor_for(const ScriptedScan& scan, CodeTable*& free_table) const {
  const ScanHeader& header = scan.header;
  const auto table_for = [&](const HuffmanSpec& spec, bool is_dc) {
    free_table->build(spec, is_dc, scan.coding, header.low);
    return free_table++;
  };
  ScanCursor cursor{&scan, {scan.coding, header.first, header.last, header.low, 0, {}}, 1, 1, 0, {}};
  ScanLayout& layout = cursor.layout;
  for (const auto& [c, dc_spec, ac_spec] : std::span(header.members).first(header.member_count)) {
    const CodeTable* dc = header.first == 0 && header.high == 0 ? table_for(dc_spec, true) : nullptr;
    const CodeTable* ac = header.last > 0 ? table_for(ac_spec, false) : nullptr;
    int across = script_.frame().components[c].across, down = script_.frame().components[c].down;
    if (header.member_count == 1) {
      std::swap(cursor.across, across);
      std::swap(cursor.down, down);
      cursor.row_stride = band_.stride(c);
    }
    for (int y = 0; y < down; ++y) {
      for (int x = 0; x < across; ++x)
        layout.blocks[layout.block_count++] = {c, band_.row_start(c, y) + x, across, dc, ac};
    }
  }
  return cursor;
}

// Passes over `mcus` in one of the scan's rows, and keeps the coefficients of those that are wanted.
bool ScanCursors::advance(const ScanCursor& cursor, ScanState& state, int row, Span mcus, Span wanted) const {
  const auto coding = static_cast<size_t>(cursor.layout.coding);
  const int from = std::clamp(wanted.from, mcus.from, mcus.to), to = std::clamp(wanted.to, from, mcus.to);
  return (mcus.from == from || run(kernels_.skip[coding], cursor, state, row, {mcus.from, from})) &&
         (from == to || run(kernels_.decode[coding], cursor, state, row, {from, to})) &&
         (to == mcus.to || run(kernels_.skip[coding], cursor, state, row, {to, mcus.to}));
}

// Calls the kernel once for each restart interval that the MCUs lie in.
bool ScanCursors::run(Kernels::Decode kernel, const ScanCursor& cursor, ScanState& state, int row,
                      Span mcus) const {
  const ScriptedScan& scan = *cursor.scan;
  const int width = scan.mcus.width, interval = scan.header.restart_interval;
  const int end = std::min(mcus.to * cursor.across, width), band_x = mcus_.from * cursor.across;
  const int offset = row % cursor.down * cursor.row_stride;
  for (int x = mcus.from * cursor.across, count; x < end; x += count) {
    const int mcu = row * width + x, into_interval = interval ? mcu % interval : mcu;
    const uint32_t* bounds = &script_.bounds()[scan.first_interval + (interval ? mcu / interval : 0)];
    if (into_interval == 0) state = {bounds[0], 0, {}};
    if (state.bit > bounds[1]) return false;
    count = interval ? std::min(end - x, interval - into_interval) : end - x;
    const Run run{script_.bytes(), bounds[1], offset, x - band_x, x - band_x + count};
    if (!kernel(cursor.layout, run, band_.band(), state)) return false;
  }
  return true;
}

}  // namespace headrace::jpeg::multiscan
