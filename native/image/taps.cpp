#include "image/taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace headrace::image {
namespace {

constexpr int kOne = 1 << kWeightBits;

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

struct BoxShape {
  static constexpr double kRadius = 0.5;
  static double at(double x) { return x > -kRadius && x <= kRadius; }
};

struct Triangle {
  static constexpr double kRadius = 1;
  static double at(double x) { return std::max(1 - std::abs(x), 0.0); }
};

struct Hamming {
  static constexpr double kRadius = 1;
  static double at(double x) {
    return std::abs(x) < 1 ? sinc(x) * (0.54 + 0.46 * std::cos(std::numbers::pi * x)) : 0;
  }
};

struct CatmullRom {
  static constexpr double kRadius = 2;
  static double at(double x) {
    x = std::abs(x);
    return x < 1 ? 1 + x * x * (1.5 * x - 2.5) : x < 2 ? 2 - x * (4 - x * (2.5 - 0.5 * x)) : 0;
  }
};

struct Lanczos {
  static constexpr double kRadius = 3;
  static double at(double x) { return std::abs(x) < kRadius ? sinc(x) * sinc(x / kRadius) : 0; }
};

}  // namespace

void Taps::compute(const Axis& axis, Filter filter) {
  const int first = std::max(axis.kept.start, 0), end = std::min(axis.kept.end(), axis.scaled);
  visible_ = {axis.flipped ? axis.kept.end() - end : first - axis.kept.start, end - first};
  copies_ = !axis.resizes() && !axis.flipped;
  if (copies_) {
    needed_ = {axis.source.start + first, visible_.length};
    return;
  }

  switch (axis.resizes() ? filter : Filter::nearest) {
    case Filter::nearest:
      pick_nearest(axis, first);
      break;
    case Filter::box:
      filter_with<BoxShape>(axis, first);
      break;
    case Filter::bilinear:
      filter_with<Triangle>(axis, first);
      break;
    case Filter::hamming:
      filter_with<Hamming>(axis, first);
      break;
    case Filter::bicubic:
      filter_with<CatmullRom>(axis, first);
      break;
    case Filter::lanczos:
      filter_with<Lanczos>(axis, first);
      break;
  }
  const Range leftmost = windows_[slot(axis, 0)], rightmost = windows_[slot(axis, visible_.length - 1)];
  needed_ = {leftmost.start, rightmost.end() - leftmost.start};
  padded_length_ = simd::round_up(std::ranges::max(windows_, {}, &Range::length).length, 2);
}

void Taps::reserve(size_t stride) {
  stride_ = simd::round_up(stride, size_t{2});
  windows_.resize(visible_.length);
  weights_.assign(visible_.length * stride_, 0);
}

// Pillow adds up the step where it could multiply, and the rounding of that sum decides ties.
void Taps::pick_nearest(const Axis& axis, int first) {
  reserve(1);
  const double step = static_cast<double>(axis.source.length) / axis.scaled;
  double centre = step / 2;
  for (int i = -first; i < visible_.length; ++i, centre += step) {
    if (i < 0) continue;
    windows_[slot(axis, i)] = {axis.source.start + std::min(static_cast<int>(centre), axis.source.length - 1),
                               1};
    weights_[slot(axis, i) * stride_] = kOne;
  }
}

template <class Shape>
void Taps::filter_with(const Axis& axis, int first) {
  const double step = static_cast<double>(axis.source.length) / axis.scaled;
  const double stretch = std::max(step, 1.0), shrink = 1 / stretch, radius = Shape::kRadius * stretch;
  reserve(static_cast<size_t>(2 * radius) + 2);
  // Every output takes the same turns, with zeros after its own taps, so the loops' ends are predicted.
  const int turns = static_cast<int>(2 * radius) + 1;
  running_sums_.resize(stride_);

  for (int i = 0; i < visible_.length; ++i) {
    const double centre = (first + i + 0.5) * step;
    const int start = std::max(static_cast<int>(centre - radius + 0.5), 0);
    const int length = std::min(static_cast<int>(centre + radius + 0.5), axis.source.length) - start;
    windows_[slot(axis, i)] = {axis.source.start + start, length};

    double sum = 0;
    for (int tap = 0; tap < std::max(turns, length); ++tap)
      running_sums_[tap] = sum += (tap < length) * Shape::at((start + tap - centre + 0.5) * shrink);
    // Rounding the running sum keeps the total exact, however many and small the weights are.
    // The offset makes truncation round to nearest for negative sums too.
    const double to_fixed = sum != 0 ? kOne / sum : 0;
    int16_t* weights = weights_.data() + slot(axis, i) * stride_;
    for (int tap = 0, before = kOne; tap < std::max(turns, length); ++tap) {
      const auto after = static_cast<int>(running_sums_[tap] * to_fixed + (kOne + 0.5));
      weights[tap] = static_cast<int16_t>(after - before);
      before = after;
    }
  }
}

}  // namespace headrace::image
