// The weights of an antialiased resize along one axis: Pillow's filters and windows, in fixed point.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/kernels.h"
#include "image/plan.h"

namespace headrace::image {

class Taps {
 public:
  void compute(const Kernels& kernels, const Axis& axis, Filter filter);

  // The outputs that are not padding. `start` and `weights` count from the first of them.
  Range visible() const { return visible_; }
  // The source pixels that have any weight.
  Range needed() const { return needed_; }
  // Whether each output is just the next source pixel. There are no weights then.
  bool copies() const { return copies_; }

  // The first source pixel of an output, counted from the start of `needed`.
  int start(int output) const { return windows_[output].start - needed_.start; }
  // They sum to 1 << kWeightBits. Zeros follow, up to `padded_length`.
  std::span<const int16_t> weights(int output) const {
    return {weights_.data() + output * stride_, static_cast<size_t>(windows_[output].length)};
  }
  // The most weights of any output, rounded up to whole pairs.
  int padded_length() const { return padded_length_; }

 private:
  void pick_nearest(const Axis& axis, int first);
  void weigh(const Kernels& kernels, const Axis& axis, Filter filter, int first);
  void reserve(size_t stride);
  int slot(const Axis& axis, int i) const { return axis.flipped ? visible_.length - 1 - i : i; }

  Range visible_, needed_;
  bool copies_ = false;
  int padded_length_ = 0;
  size_t stride_ = 0;
  std::vector<Range> windows_;
  std::vector<int16_t> weights_;
  std::vector<double> running_sums_;
};

}  // namespace headrace::image
