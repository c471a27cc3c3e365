#include "jpeg/multiscan/tracks.h"

#include <algorithm>
#include <stdexcept>

namespace headrace::jpeg::multiscan {

void Tracks::start(Span mcus) {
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
  tracks_.clear();
  for (const ScriptedScan& scan : script_.scans()) tracks_.push_back(track_for(scan, free_table));
}

void Tracks::check_row(int y, Span wanted, Columns columns, IndexWriter& index) {
  wanted.empty() ? band_.clear_masks() : band_.clear_all();
  for (size_t scan = 0; scan < tracks_.size(); ++scan) {
    Track& track = tracks_[scan];
    for (int row = y * track.down; row < track.end_row(y); ++row) {
      for (int column = 0; column < columns.count; ++column) {
        index.add(column, scan, track.pass, track.state);
        const int from = column * columns.mcus,
                  to = column + 1 < columns.count ? from + columns.mcus : mcus_.to;
        if (advance(track, track.state, row, {from, to}, wanted)) continue;
        const bool at_end = track.state.bit + kMaxCodeBits > script_.bounds().back();
        throw std::runtime_error(at_end ? kEndsEarly : "JPEG data is damaged");
      }
    }
  }
}

void Tracks::read_row(int y, Span wanted, IndexReader& index) {
  if (!wanted.empty()) band_.clear_all();
  for (Track& track : tracks_) {
    for (int row = y * track.down; row < track.end_row(y); ++row) {
      index.read(track.pass, track.state);
      ScanState state = track.state;
      if (!wanted.empty() && !advance(track, state, row, mcus_, wanted))
        throw std::invalid_argument(kWrongIndex);
    }
  }
}

Tracks::Track Tracks::track_for(const ScriptedScan& scan, CodeTable*& free_table) const {
  const ScanHeader& header = scan.header;
  const auto table_for = [&](const HuffmanSpec& spec, bool is_dc) {
    free_table->build(spec, is_dc, scan.coding, header.low);
    return free_table++;
  };
  Track track{&scan, {scan.coding, header.first, header.last, header.low, 0, {}}, 1, 1, 0, {}};
  Pass& pass = track.pass;
  for (const auto& [c, dc_spec, ac_spec] : std::span(header.members).first(header.member_count)) {
    const CodeTable* dc = header.first == 0 && header.high == 0 ? table_for(dc_spec, true) : nullptr;
    const CodeTable* ac = header.last > 0 ? table_for(ac_spec, false) : nullptr;
    int across = script_.frame().components[c].across, down = script_.frame().components[c].down;
    if (header.member_count == 1) {
      std::swap(track.across, across);
      std::swap(track.down, down);
      track.row_stride = band_.stride(c);
    }
    for (int y = 0; y < down; ++y) {
      for (int x = 0; x < across; ++x)
        pass.blocks[pass.block_count++] = {c, band_.row_start(c, y) + x, across, dc, ac};
    }
  }
  return track;
}

// Passes over `mcus` in one of the scan's rows, and keeps the coefficients of those that are wanted.
bool Tracks::advance(const Track& track, ScanState& state, int row, Span mcus, Span wanted) const {
  const auto coding = static_cast<size_t>(track.pass.coding);
  const int from = std::clamp(wanted.from, mcus.from, mcus.to), to = std::clamp(wanted.to, from, mcus.to);
  return (mcus.from == from || run(kernels_.skip[coding], track, state, row, {mcus.from, from})) &&
         (from == to || run(kernels_.decode[coding], track, state, row, {from, to})) &&
         (to == mcus.to || run(kernels_.skip[coding], track, state, row, {to, mcus.to}));
}

// Calls the kernel once for each restart interval that the MCUs lie in.
bool Tracks::run(Kernels::Decode kernel, const Track& track, ScanState& state, int row, Span mcus) const {
  const ScriptedScan& scan = *track.scan;
  const int width = scan.mcus.width, interval = scan.header.restart_interval;
  const int end = std::min(mcus.to * track.across, width), band_x = mcus_.from * track.across;
  const int offset = row % track.down * track.row_stride;
  for (int x = mcus.from * track.across, count; x < end; x += count) {
    const int mcu = row * width + x, into_interval = interval ? mcu % interval : mcu;
    const uint32_t* bounds = &script_.bounds()[scan.first_interval + (interval ? mcu / interval : 0)];
    if (into_interval == 0) state = {bounds[0], 0, {}};
    if (state.bit > bounds[1]) return false;
    count = interval ? std::min(end - x, interval - into_interval) : end - x;
    const Run run{script_.bytes(), bounds[1], offset, x - band_x, x - band_x + count};
    if (!kernel(track.pass, run, band_.band(), state)) return false;
  }
  return true;
}

}  // namespace headrace::jpeg::multiscan
