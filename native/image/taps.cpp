#include "image/taps.h"

#include <algorithm>

namespace headrace::image {
namespace {

constexpr int kOne = 1 << kWeightBits;

// Where the filter ends, in pixels.
double radius_of(Filter filter) {
  if (filter == Filter::lanczos) return 3;
  if (filter == Filter::bicubic) return 2;
  return filter == Filter::box ? 0.5 : 1;
}

}  // namespace

void Taps::compute(const Kernels& kernels, const Axis& axis, Filter filter) {
  const int first = std::max(axis.kept.start, 0), end = std::min(axis.kept.end(), axis.scaled);
  visible_ = {axis.flipped ? axis.kept.end() - end : first - axis.kept.start, end - first};
  copies_ = !axis.resizes() && !axis.flipped;
  if (copies_) {
    needed_ = {axis.source.start + first, visible_.length};
    return;
  }

  if (axis.resizes() && filter != Filter::nearest) {
    weigh(kernels, axis, filter, first);
  } else {
    pick_nearest(axis, first);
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

void Taps::weigh(const Kernels& kernels, const Axis& axis, Filter filter, int first) {
  constexpr int kMost = WeightRequest::kMostOutputs;
  const double step = static_cast<double>(axis.source.length) / axis.scaled;
  const double stretch = std::max(step, 1.0), reach = radius_of(filter) * stretch;
  reserve(static_cast<size_t>(2 * reach) + 2);
  running_sums_.resize(stride_ * std::min(kMost, visible_.length));

  for (int done = 0; done < visible_.length; done += kMost) {
    const int count = std::min(kMost, visible_.length - done);
    int starts[kMost], lengths[kMost];
    kernels.weigh(filter, {.step = step,
                           .shrink = 1 / stretch,
                           .reach = reach,
                           .source_length = axis.source.length,
                           .first = first + done,
                           .count = count,
                           .room = running_sums_.data(),
                           .starts = starts,
                           .lengths = lengths,
                           .weights = weights_.data() + slot(axis, done) * stride_,
                           .stride = (axis.flipped ? -1 : 1) * static_cast<ptrdiff_t>(stride_)});
    for (int i = 0; i < count; ++i)
      windows_[slot(axis, done + i)] = {axis.source.start + starts[i], lengths[i]};
  }
}

}  // namespace headrace::image
