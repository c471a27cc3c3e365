#include "jpeg/decoder.h"

#include <algorithm>
#include <stdexcept>

namespace headrace::jpeg {

using image::Box;
using image::Planes;
using simd::divide_up;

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
  if (!kernels_.unstuff(frame_, scan_))
    throw std::runtime_error("JPEG ends early, or lacks a restart marker");
  std::fill_n(scan_.bytes.data() + scan_.bytes.size(), kScanPadding, 0);
  tables_.build(frame_);
  return true;
}

std::vector<SeekPoint> Decoder::build_index() {
  std::vector<SeekPoint> points(static_cast<size_t>(frame_.mcus_down()) * frame_.segments_across());
  tables_.build_skips(frame_);
  const Walk walk = kernels_.walk(frame_, tables_, scan_, trail_room(), points);
  if (walk == Walk::ends_early) throw std::runtime_error(kEndsEarly);
  if (walk == Walk::damaged) throw std::runtime_error("JPEG data is damaged");
  if (walk == Walk::unusual) points.clear();
  return points;
}

// Scouts know nothing of restarts, and a short scan is over before they find their way.
std::span<uint32_t> Decoder::trail_room() {
  constexpr size_t kLeastScoutedBytes = 1024, kStartsPerBlock = 3;
  if (frame_.restart_interval || scan_.bytes.size() < kLeastScoutedBytes) return {};
  const size_t starts = kStartsPerBlock * frame_.mcus_across() * frame_.mcus_down() * frame_.mcu_blocks();
  return {reinterpret_cast<uint32_t*>(trail_memory_.take(starts * sizeof(uint32_t)).data()), starts};
}

Planes Decoder::decode(Box box, std::span<const SeekPoint> index) {
  // The window is whole MCUs, and starts at a seek point.
  const Box mcus = mcus_for(box);
  const int first_mcu = mcus.x - mcus.x % frame_.segment_mcus();
  const int window_x = first_mcu * frame_.mcu_width(), window_y = mcus.y * frame_.mcu_height();
  plan_jobs(mcus, first_mcu, index);
  const Planes rgb = allocate_window(
      {(mcus.x + mcus.width - first_mcu) * frame_.mcu_width(), mcus.height * frame_.mcu_height()});
  kernels_.decode(frame_, tables_, scan_, jobs_, window_);
  if (frame_.component_count > 1) convert_colors(box, window_x, window_y, rgb);
  return rgb.from(box.x - window_x, box.y - window_y);
}

// Where chroma is halved, a pixel also draws on the sample that its outer neighbour lies in.
Box Decoder::mcus_for(Box box) const {
  const int margin_x = frame_.components[0].across - 1, margin_y = frame_.components[0].down - 1;
  const int left = std::max(box.x - margin_x, 0) / frame_.mcu_width();
  const int top = std::max(box.y - margin_y, 0) / frame_.mcu_height();
  const int right = divide_up(std::min(box.x + box.width + margin_x, frame_.size.width), frame_.mcu_width());
  const int bottom =
      divide_up(std::min(box.y + box.height + margin_y, frame_.size.height), frame_.mcu_height());
  return {left, top, right - left, bottom - top};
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

// Sets `window_`, and returns the planes that RGB goes to. Red replaces luma, and green and blue replace
// chroma unless that is smaller.
Planes Decoder::allocate_window(image::Size size) {
  const int across = frame_.components[0].across, down = frame_.components[0].down;
  const bool grey = frame_.component_count == 1, subsampled = across * down > 1;
  // Rows end in slack for whole vectors, which also holds the sample that is repeated before the next row.
  // An odd number of cache lines gives each segment whole lines, and spreads its rows over the cache's sets.
  const auto stride_for = [](size_t width) {
    return (divide_up(width + simd::kSlack, simd::kCacheLine) | 1) * simd::kCacheLine;
  };
  const size_t stride = stride_for(size.width), chroma_stride = stride_for(size.width / across);
  const size_t plane = stride * size.height;
  const size_t chroma_plane = subsampled ? chroma_stride * (size.height / down) : 0;
  uint8_t* red = window_memory_.take(grey ? plane : 3 * plane + 2 * chroma_plane).data();

  const Planes rgb{{red, grey ? red : red + plane, grey ? red : red + 2 * plane},
                   static_cast<ptrdiff_t>(stride)};
  for (int c = 0; c < kMaxComponents; ++c) {
    window_[c] = c > 0 && subsampled
                     ? Plane{red + 3 * plane + (c - 1) * chroma_plane, static_cast<ptrdiff_t>(chroma_stride)}
                     : Plane{rgb.origin[c], rgb.stride};
  }
  return rgb;
}

void Decoder::convert_colors(Box box, int window_x, int window_y, const Planes& rgb) {
  const int across = frame_.components[0].across, down = frame_.components[0].down;
  const int chroma_width = divide_up(frame_.size.width, across),
            chroma_height = divide_up(frame_.size.height, down);
  const auto chroma_row = [&](int c, int y) {
    return window_[c].origin + (std::clamp(y, 0, chroma_height - 1) - window_y / down) * window_[c].stride;
  };

  const int left = box.x / 2 * 2 - window_x, width = box.x + box.width - window_x - left;
  const bool at_left_edge = across == 2 && box.x == 0;
  const bool at_right_edge = across == 2 && box.x + box.width == frame_.size.width;
  // The image's edge is repeated at its true size, not at the size of its blocks.
  const auto extended = [&](uint8_t* row) {
    const int end = chroma_width - window_x / across;
    if (at_left_edge) row[-1] = row[0];
    if (at_right_edge) row[end] = row[end - 1];
    return row + left / across;
  };

  for (int y = box.y; y < box.y + box.height; ++y) {
    const bool is_lower = y % 2 != 0;
    const int near = y / down, far = down == 1 ? near : is_lower ? near + 1 : near - 1;
    const image::MutableRows out = rgb.from(left, y - window_y).origin;
    const YccRow row{out[0],
                     {extended(chroma_row(1, near)), extended(chroma_row(2, near))},
                     {extended(chroma_row(1, far)), extended(chroma_row(2, far))},
                     is_lower};
    kernels_.to_rgb(frame_, row, width, out);
  }
}

}  // namespace headrace::jpeg
