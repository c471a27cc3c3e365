#include "jpeg/decoder.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace headrace::jpeg {

using image::Box;
using image::Planes;

constexpr char kEndsEarly[] = "JPEG ends early";

bool Decoder::open(std::span<const uint8_t> file) {
  const std::optional<Frame> frame = parse_frame(file);
  if (!frame) return false;
  frame_ = *frame;

  const int mcus = frame_.mcus_across() * frame_.mcus_down();
  // A block takes two bits or more, so a short file cannot claim a size that makes us allocate much.
  if (static_cast<size_t>(mcus) * frame_.mcu_blocks() > 4 * frame_.scan.size())
    throw std::runtime_error(kEndsEarly);
  restarts_.resize(frame_.restart_interval ? (mcus - 1) / frame_.restart_interval : 0);
  scan_ = {scan_memory_.take(frame_.scan.size() + kScanPadding), restarts_};
  if (!kernels_.unstuff(frame_.scan, scan_))
    throw std::runtime_error("JPEG ends early, or lacks a restart marker");
  std::fill_n(scan_.bytes.data() + scan_.bytes.size(), kScanPadding, 0);
  has_tables_ = has_wide_tables_ = false;
  return true;
}

std::vector<SeekPoint> Decoder::build_index() {
  std::vector<SeekPoint> points(static_cast<size_t>(frame_.mcus_down()) * frame_.segments_across());
  const Walk walk = walk_scan(points);
  if (walk == Walk::ends_early) throw std::runtime_error(kEndsEarly);
  if (walk == Walk::damaged) throw std::runtime_error("JPEG data is damaged");
  if (walk == Walk::unusual) points.clear();
  return points;
}

Walk Decoder::walk_scan(std::span<SeekPoint> points) {
  // A short scan is over before speculative readers fall into step.
  constexpr size_t kLeastSpeculatedBytes = 1024, kLeastWideBytes = 16384, kStartsPerBlock = 3;
  if (const WideKernels* wide = kernels_.wide;
      wide && (always_wide_ || scan_.bytes.size() >= kLeastWideBytes))
    return wide->walk(frame_, wide_tables(), scan_, workspace(wide->walk_words(frame_, scan_)), points);
  tables().build_skips(frame_);
  // The narrow speculative readers know nothing of restarts.
  const bool speculates = !frame_.restart_interval && scan_.bytes.size() >= kLeastSpeculatedBytes;
  const size_t starts = kStartsPerBlock * frame_.mcus_across() * frame_.mcus_down() * frame_.mcu_blocks();
  return kernels_.walk(frame_, tables_, scan_, workspace(speculates ? starts : 0), points);
}

void Decoder::decode_jobs(std::span<const Job> jobs, const Window& window) {
  // It takes more jobs to pay for a second set of tables.
  const size_t least_wide_jobs = has_tables_ && !has_wide_tables_ ? 48 : 24;
  if (const WideKernels* wide = kernels_.wide; wide && (always_wide_ || jobs.size() >= least_wide_jobs))
    return wide->decode(frame_, wide_tables(), scan_, jobs, workspace(WideKernels::kDecodeWords).data(),
                        window);
  kernels_.decode(frame_, tables(), scan_, jobs, window);
}

HuffmanTables& Decoder::tables() {
  if (!std::exchange(has_tables_, true)) tables_.build(frame_);
  return tables_;
}

wide::Tables& Decoder::wide_tables() {
  if (!std::exchange(has_wide_tables_, true)) kernels_.wide->build_tables(frame_, wide_tables_);
  return wide_tables_;
}

std::span<uint32_t> Decoder::workspace(size_t words) {
  return {reinterpret_cast<uint32_t*>(workspace_memory_.take(words * sizeof(uint32_t)).data()), words};
}

Planes Decoder::decode(Box box, std::span<const SeekPoint> index) {
  const Box mcus = mcus_for(frame_, box);
  allocate(mcus);
  decode_mcus(mcus, index);
  return crop_->to_rgb(kernels_, frame_, box);
}

// The window is whole MCUs, and starts at a seek point.
void Decoder::allocate(Box mcus) {
  const int unwanted = mcus.x % frame_.segment_mcus();
  crop_->allocate(frame_, {mcus.x - unwanted, mcus.y, mcus.width + unwanted, mcus.height});
}

void Decoder::decode_mcus(Box mcus, std::span<const SeekPoint> index) {
  plan_jobs(mcus, mcus.x - mcus.x % frame_.segment_mcus(), index);
  decode_jobs(jobs_, crop_->window());
}

void Decoder::plan_jobs(Box mcus, int window_x, std::span<const SeekPoint> index) {
  const int across = frame_.mcus_across(), segment_mcus = frame_.segment_mcus();
  const int interval = frame_.restart_interval, right = mcus.x + mcus.width;
  jobs_.clear();
  for (int y = mcus.y; y < mcus.y + mcus.height; ++y) {
    size_t point = static_cast<size_t>(y) * frame_.segments_across() + window_x / segment_mcus;
    for (int segment_x = window_x; segment_x < right; segment_x += segment_mcus, ++point) {
      if (point >= index.size() || index[point].bit > 8 * scan_.bytes.size()) {
        throw std::invalid_argument("the seek index does not belong to this image");
      }
      const int segment_end = std::min(segment_x + segment_mcus, right);
      for (int x = segment_x, count; x < segment_end; x += count) {
        // A restart within the segment is a seek point that the file itself provides.
        const int mcu = y * across + x;
        count = interval ? std::min(segment_end - x, interval - mcu % interval) : segment_end - x;
        if (x + count <= mcus.x) continue;
        const SeekPoint start = x == segment_x ? index[point] : SeekPoint{restarts_[mcu / interval - 1], {}};
        jobs_.push_back({start, x - window_x, y - mcus.y, count, std::max(mcus.x - x, 0)});
      }
    }
  }
}

}  // namespace headrace::jpeg
