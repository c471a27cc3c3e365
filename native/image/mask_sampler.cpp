#include "image/mask_sampler.h"

#include <algorithm>
#include <numeric>

#include "image/window.h"

namespace headrace::image {
namespace {

// In single precision and from the pixel's corner, which is what PyTorch calls "nearest".
std::vector<int> resized(const std::vector<int>& places, int length) {
  const float scale = static_cast<float>(places.size()) / static_cast<float>(length);
  std::vector<int> result(length);
  for (int i = 0; i < length; ++i)
    result[i] = places[std::min(static_cast<size_t>(static_cast<float>(i) * scale), places.size() - 1)];
  return result;
}

std::vector<int> windowed(const std::vector<int>& places, int start, int length, PadMode mode) {
  std::vector<int> result(length);
  for (int i = 0; i < length; ++i) {
    const int shown = source_place(start + i, static_cast<int>(places.size()), mode);
    result[i] = shown == kOutside ? kOutside : places[shown];
  }
  return result;
}

// The pixel that holds a coordinate. On the border between two it is the even one, as in `grid_sample`.
int place_at(const std::vector<int>& places, double coordinate) {
  constexpr double kDropsFraction = 0x1.8p52;  // Adding it rounds as nearbyint does, without a call.
  const double pixel = (coordinate - 0.5 + kDropsFraction) - kDropsFraction;
  return pixel >= 0 && pixel < static_cast<double>(places.size()) ? places[static_cast<size_t>(pixel)]
                                                                  : kOutside;
}

}  // namespace

void MaskSampler::run(const GeometricSteps& geometric_steps, Mask source, int32_t fill,
                      std::span<int64_t> output) {
  fill_ = fill;
  show(source);
  for (const auto& step : geometric_steps) std::visit([&](const auto& known) { follow(known); }, step);
  const size_t width = columns_.size();
  for (size_t y = 0; y < rows_.size(); ++y) {
    int64_t* to = output.data() + y * width;
    if (rows_[y] == kOutside) {
      std::fill_n(to, width, fill);
    } else if (y > 0 && rows_[y] == rows_[y - 1]) {
      std::copy_n(to - width, width, to);
    } else {
      const int32_t* from = source_.values + ptrdiff_t{rows_[y]} * source_.size.width;
      for (const int column : columns_) *to++ = column == kOutside ? fill : from[column];
    }
  }
}

void MaskSampler::show(Mask source) {
  source_ = source;
  columns_.resize(source.size.width);
  rows_.resize(source.size.height);
  std::iota(columns_.begin(), columns_.end(), 0);
  std::iota(rows_.begin(), rows_.end(), 0);
}

void MaskSampler::follow(const Scale& scale) {
  columns_ = resized(columns_, scale.to.width);
  rows_ = resized(rows_, scale.to.height);
}

void MaskSampler::follow(Flip flip) { std::ranges::reverse(flip == Flip::horizontal ? columns_ : rows_); }

void MaskSampler::follow(const Window& window) {
  columns_ = windowed(columns_, window.box.x, window.box.width, window.border.mode);
  rows_ = windowed(rows_, window.box.y, window.box.height, window.border.mode);
}

void MaskSampler::follow(const Warp& warp) {
  const auto [a, b, c, d, e, f, g, h] = warp.source_of;
  const std::span<uint8_t> memory = warped_[warps_++ % 2].take(warp.size.pixels() * sizeof(int32_t));
  int32_t *values = reinterpret_cast<int32_t*>(memory.data()), *next = values;
  for (double y = 0.5; y < warp.size.height; ++y) {
    for (double x = 0.5; x < warp.size.width; ++x) {
      const double scale = 1 / (g * x + h * y + 1);
      const int column = place_at(columns_, (a * x + b * y + c) * scale);
      const int row = place_at(rows_, (d * x + e * y + f) * scale);
      const bool outside = column == kOutside || row == kOutside;
      *next++ = outside ? fill_ : source_.values[ptrdiff_t{row} * source_.size.width + column];
    }
  }
  show({values, warp.size});
}

}  // namespace headrace::image
