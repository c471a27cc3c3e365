#include "jpeg/multiscan/decoder.h"

#include <algorithm>
#include <stdexcept>

namespace headrace::jpeg::multiscan {

using image::Box;

Decoder::Decoder(simd::Isa isa, std::shared_ptr<CropBuffer> crop)
    : shared_kernels_(simd::kernels_for<jpeg::Kernels>(isa)),
      kernels_(simd::kernels_for<Kernels>(isa)),
      crop_(std::move(crop)),
      band_(kernels_) {}

bool Decoder::open(std::span<const uint8_t> file) { return script_.read(file, shared_kernels_); }

std::optional<Decoder::FirstVisit> Decoder::decode_and_index(Box box) {
  const Frame& frame = script_.frame();
  const Columns columns(frame);
  prepare({0, frame.mcus_across()});
  writer_.start(columns.count, tracks_.size());
  if (script_.is_unusual()) {
    for (int y = 0; y < frame.mcus_down(); ++y) check_row(y, false, {}, columns);
    return std::nullopt;
  }

  const Box mcus = mcus_for(frame, box);
  const Span wanted{mcus.x, mcus.x + mcus.width};
  const int left = mcus.x - mcus.x % kGroupBlocks;
  const Window& window = crop_->allocate(frame, {left, mcus.y, wanted.to - left, mcus.height});
  for (int y = 0; y < frame.mcus_down(); ++y) {
    const bool keeps = y >= mcus.y && y < mcus.y + mcus.height;
    check_row(y, keeps, keeps ? wanted : Span{}, columns);
    if (keeps) band_.reconstruct(left, wanted.to, window, y - mcus.y);
  }
  return FirstVisit{crop_->to_rgb(shared_kernels_, frame, box), writer_.finish()};
}

// Takes a whole row of MCUs through every scan, and adds it to the index.
void Decoder::check_row(int y, bool keeps, Span wanted, Columns columns) {
  keeps ? band_.clear_all() : band_.clear_masks();
  const int across = script_.frame().mcus_across();
  for (size_t scan = 0; scan < tracks_.size(); ++scan) {
    Track& track = tracks_[scan];
    for (int row = y * track.down; row < y * track.down + rows_in(track, y); ++row) {
      for (int column = 0; column < columns.count; ++column) {
        writer_.add(column, scan, track.pass, track.state);
        const Span mcus{column * columns.mcus,
                        column + 1 < columns.count ? (column + 1) * columns.mcus : across};
        if (advance(track, track.state, row, mcus, wanted)) continue;
        const bool at_end = track.state.bit + kMaxCodeBits > script_.bounds().back();
        throw std::runtime_error(at_end ? kEndsEarly : "JPEG data is damaged");
      }
    }
  }
}

image::Planes Decoder::decode(Box box, std::span<const SeekPoint> index) {
  if (script_.is_unusual()) throw std::invalid_argument(kWrongIndex);
  const Frame& frame = script_.frame();
  const Columns columns(frame);
  const Box mcus = mcus_for(frame, box);
  const Span wanted{mcus.x, mcus.x + mcus.width}, read{columns.of(mcus.x) * columns.mcus, wanted.to};
  IndexReader reader(index, columns.count, columns.of(mcus.x));
  prepare(read);

  const int left = mcus.x - (mcus.x - read.from) % kGroupBlocks;
  const Window& window = crop_->allocate(frame, {left, mcus.y, wanted.to - left, mcus.height});
  for (int y = 0; y < mcus.y + mcus.height; ++y) {
    const bool keeps = y >= mcus.y;
    if (keeps) band_.clear_all();
    for (Track& track : tracks_) {
      for (int row = y * track.down; row < y * track.down + rows_in(track, y); ++row) {
        reader.read(track.pass, track.state);
        ScanState state = track.state;
        if (keeps && !advance(track, state, row, read, wanted)) throw std::invalid_argument(kWrongIndex);
      }
    }
    if (keeps) band_.reconstruct(left - read.from, read.to - read.from, window, y - mcus.y);
  }
  return crop_->to_rgb(shared_kernels_, frame, box);
}

// Sets up the band for these MCUs, and each scan at its start.
void Decoder::prepare(Span mcus) {
  BandBuffer::CorrectedBits corrected_bits{};
  size_t tables = 0;
  for (const ScriptedScan& scan : script_.scans()) {
    int& bits = corrected_bits[scan.header.members[0].component];
    if (scan.coding == Coding::ac_refinement) bits = std::max(bits, scan.header.high);
    tables += scan.header.member_count * (scan.coding == Coding::sequential ? 2 : 1);
  }
  band_x_ = mcus.from;
  band_.allocate(script_.frame(), mcus.to - mcus.from, corrected_bits);
  if (tables_.size() < tables) tables_.resize(tables);
  CodeTable* free_table = tables_.data();
  tracks_.clear();
  for (const ScriptedScan& scan : script_.scans()) tracks_.push_back(track_for(scan, free_table));
}

Decoder::Track Decoder::track_for(const ScriptedScan& scan, CodeTable*& free_table) const {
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

// How many of the scan's rows lie in a row of the frame's MCUs.
int Decoder::rows_in(const Track& track, int mcu_row) {
  return std::min(track.down, track.scan->mcus.height - mcu_row * track.down);
}

// Passes over `mcus` in one of the scan's rows, and keeps the coefficients of those that are wanted.
bool Decoder::advance(const Track& track, ScanState& state, int row, Span mcus, Span wanted) const {
  const auto coding = static_cast<size_t>(track.pass.coding);
  const int from = std::clamp(wanted.from, mcus.from, mcus.to), to = std::clamp(wanted.to, from, mcus.to);
  return (mcus.from == from || run(kernels_.skip[coding], track, state, row, {mcus.from, from})) &&
         (from == to || run(kernels_.decode[coding], track, state, row, {from, to})) &&
         (to == mcus.to || run(kernels_.skip[coding], track, state, row, {to, mcus.to}));
}

// Calls the kernel once for each restart interval that the MCUs lie in.
bool Decoder::run(Kernels::Decode kernel, const Track& track, ScanState& state, int row, Span mcus) const {
  const ScriptedScan& scan = *track.scan;
  const int width = scan.mcus.width, interval = scan.header.restart_interval;
  const int end = std::min(mcus.to * track.across, width), band_x = band_x_ * track.across;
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
