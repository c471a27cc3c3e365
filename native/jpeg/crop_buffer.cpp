#include "jpeg/crop_buffer.h"

#include <algorithm>

namespace headrace::jpeg {
namespace {

using image::Box;
using image::Planes;
using simd::divide_up;

// libjpeg interpolates chroma that is halved, unless it is at most two samples wide. It repeats any other.
bool interpolates(const Frame& frame) {
  const auto [across, down] = frame.subsampling();
  return across <= 2 && down <= 2 && (across == 1 || frame.size.width > 4);
}

// Writes up to Times - 1 bytes past `width`.
template <int Times>
void repeat_samples(const uint8_t* __restrict from, int width, uint8_t* __restrict to) {
  const int samples = divide_up(width, Times);
  for (int x = 0; x < samples; ++x) {
    for (int i = 0; i < Times; ++i) to[Times * x + i] = from[x];
  }
}

}  // namespace

// Where chroma is interpolated, a pixel also draws on the sample that its outer neighbour lies in.
Box mcus_for(const Frame& frame, Box box) {
  const auto [across, down] = interpolates(frame) ? frame.subsampling() : Subsampling{};
  const int margin_x = across - 1, margin_y = down - 1;
  const int left = std::max(box.x - margin_x, 0) / frame.mcu_width();
  const int top = std::max(box.y - margin_y, 0) / frame.mcu_height();
  const int right = divide_up(std::min(box.x + box.width + margin_x, frame.size.width), frame.mcu_width());
  const int bottom =
      divide_up(std::min(box.y + box.height + margin_y, frame.size.height), frame.mcu_height());
  return {left, top, right - left, bottom - top};
}

// Red replaces luma, and green and blue replace chroma unless that is smaller. Each plane has a spare row
// above it, for `move_down`.
const Window& CropBuffer::allocate(const Frame& frame, Box mcus) {
  left_ = mcus.x * frame.mcu_width();
  top_ = mcus.y * frame.mcu_height();
  const image::Size size{mcus.width * frame.mcu_width(), mcus.height * frame.mcu_height()};
  height_ = size.height;
  const auto [across, down] = frame.subsampling();
  const bool grey = frame.component_count == 1, subsampled = across * down > 1;
  // Rows end in slack for whole vectors, which also holds the sample that is repeated before the next row.
  // An odd number of cache lines gives each segment whole lines, and spreads its rows over the cache's sets.
  const auto stride_for = [](size_t width) {
    return (divide_up(width + simd::kSlack, simd::kCacheLine) | 1) * simd::kCacheLine;
  };
  const size_t stride = stride_for(size.width), chroma_stride = stride_for(size.width / across);
  const size_t plane = stride * (size.height + 1);
  const size_t chroma_plane = subsampled ? chroma_stride * (size.height / down + 1) : 0;
  uint8_t* first = memory_.take(grey ? plane : 3 * plane + 2 * chroma_plane).data();
  uint8_t *red = first + stride, *chroma = first + (subsampled ? 3 * plane + chroma_stride : 0);

  rgb_ = {{red, grey ? red : red + plane, grey ? red : red + 2 * plane}, static_cast<ptrdiff_t>(stride)};
  for (int c = 0; c < kMaxComponents; ++c) {
    window_[c] = c > 0 && subsampled
                     ? Plane{chroma + (c - 1) * chroma_plane, static_cast<ptrdiff_t>(chroma_stride)}
                     : Plane{rgb_.origin[c], rgb_.stride};
  }
  return window_;
}

Planes CropBuffer::to_rgb(const Kernels& kernels, const Frame& frame, Box box) {
  const Planes rgb = rgb_.from(box.x - left_, box.y - top_);
  if (frame.component_count > 1) convert(kernels, frame, box, rgb);
  return rgb;
}

void CropBuffer::convert(const Kernels& kernels, const Frame& frame, Box box, const Planes& to) {
  if (frame.component_count == 1) {
    for (int y = 0; y < box.height; ++y) {
      const uint8_t* grey = rgb_.from(box.x - left_, box.y - top_ + y).origin[0];
      for (uint8_t* row : to.row(y)) std::copy_n(grey, box.width, row);
    }
  } else if (interpolates(frame)) {
    convert_smoothly(kernels, frame, box, to);
  } else {
    convert_by_repeating(kernels, frame, box, to);
  }
}

void CropBuffer::move_down(const Frame& frame) {
  for (int c = 0; c < frame.component_count; ++c) {
    const auto [origin, stride] = window_[c];
    const int rows = c == 0 ? height_ : height_ / frame.subsampling().down;
    std::copy_n(origin + (rows - 1) * stride, stride, origin - stride);
  }
  top_ += height_;
}

void CropBuffer::convert_smoothly(const Kernels& kernels, const Frame& frame, Box box, const Planes& to) {
  const Subsampling subsampling = frame.subsampling();
  const int across = subsampling.across, down = subsampling.down;
  const int chroma_width = divide_up(frame.size.width, across),
            chroma_height = divide_up(frame.size.height, down);
  const auto chroma_row = [&](int c, int y) {
    return window_[c].origin + (std::clamp(y, 0, chroma_height - 1) - top_ / down) * window_[c].stride;
  };

  const int left = box.x / 2 * 2 - left_, width = box.x + box.width - left_ - left;
  const bool at_left_edge = across == 2 && box.x == 0;
  const bool at_right_edge = across == 2 && box.x + box.width == frame.size.width;
  // The image's edge is repeated at its true size, not at the size of its blocks.
  const auto extended = [&](uint8_t* row) {
    const int end = chroma_width - left_ / across;
    if (at_left_edge) row[-1] = row[0];
    if (at_right_edge) row[end] = row[end - 1];
    return row + left / across;
  };

  for (int y = box.y; y < box.y + box.height; ++y) {
    const bool is_lower = y % 2 != 0;
    const int near = y / down, far = down == 1 ? near : is_lower ? near + 1 : near - 1;
    const image::MutableRows out = to.from(left_ + left - box.x, y - box.y).origin;
    const YccRow row{rgb_.from(left, y - top_).origin[0],
                     {extended(chroma_row(1, near)), extended(chroma_row(2, near))},
                     {extended(chroma_row(1, far)), extended(chroma_row(2, far))},
                     is_lower};
    kernels.to_rgb(subsampling, row, width, out);
  }
}

void CropBuffer::convert_by_repeating(const Kernels& kernels, const Frame& frame, Box box, const Planes& to) {
  constexpr std::array kRepeat{repeat_samples<1>, repeat_samples<2>, repeat_samples<3>, repeat_samples<4>};
  const auto [across, down] = frame.subsampling();
  const int first_sample = (box.x - left_) / across, left = first_sample * across;
  const int width = box.x + box.width - left_ - left;
  for (int y = box.y; y < box.y + box.height; ++y) {
    const image::MutableRows out = to.from(left_ + left - box.x, y - box.y).origin;
    const uint8_t* luma = rgb_.from(left, y - top_).origin[0];
    for (int c = 1; c < kMaxComponents; ++c)
      kRepeat[across - 1](window_[c].origin + (y / down - top_ / down) * window_[c].stride + first_sample,
                          width, out[c]);
    kernels.to_rgb({}, {luma, {out[1], out[2]}, {out[1], out[2]}, false}, width, out);
  }
}

}  // namespace headrace::jpeg
