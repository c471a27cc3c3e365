// Pillow's filters and windows, as weights in fixed point. The loops run along the outputs, so the compiler
// vectorises them. Nothing is fused or reordered, and every CPU gets the same weights.
#pragma once

#include <numbers>

#include "image/kernels.h"
#include "simd/target.h"

namespace headrace::HEADRACE_TARGET {

HEADRACE_INLINE double sinc(double x) {
  return x == 0 ? 1 : __builtin_sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

HEADRACE_INLINE double box_at(double x) { return x > -0.5 && x <= 0.5 ? 1 : 0; }

HEADRACE_INLINE double triangle_at(double x) {
  const double height = 1 - __builtin_fabs(x);
  return height < 0 ? 0 : height;
}

HEADRACE_INLINE double hamming_at(double x) {
  return __builtin_fabs(x) < 1 ? sinc(x) * (0.54 + 0.46 * __builtin_cos(std::numbers::pi * x)) : 0;
}

HEADRACE_INLINE double catmull_rom_at(double x) {
  x = __builtin_fabs(x);
  const double inner = 1 + x * x * (1.5 * x - 2.5), outer = 2 - x * (4 - x * (2.5 - 0.5 * x));
  return x < 1 ? inner : x < 2 ? outer : 0;
}

HEADRACE_INLINE double lanczos_at(double x) { return __builtin_fabs(x) < 3 ? sinc(x) * sinc(x / 3) : 0; }

template <double kShape(double)>
void weigh_with(const image::WeightRequest job) {
  constexpr int kOne = 1 << image::kWeightBits, kMost = image::WeightRequest::kMostOutputs;
  double centres[kMost], sums[kMost], to_fixed[kMost];
  int before[kMost];
  int longest = 0;
#pragma omp simd reduction(max : longest)
  for (int i = 0; i < job.count; ++i) {
    const double centre = centres[i] = (job.first + i + 0.5) * job.step;
    const int left = static_cast<int>(centre - job.reach + 0.5),
              right = static_cast<int>(centre + job.reach + 0.5);
    const int start = left < 0 ? 0 : left;
    const int length = (right < job.source_length ? right : job.source_length) - start;
    job.starts[i] = start;
    job.lengths[i] = length;
    longest = length > longest ? length : longest;
    sums[i] = 0;
  }
  for (int tap = 0; tap < longest; ++tap) {
    double* running_sums = job.room + ptrdiff_t{tap} * job.count;
    HEADRACE_VECTORISE
    for (int i = 0; i < job.count; ++i) {
      const double weight = kShape((job.starts[i] + tap - centres[i] + 0.5) * job.shrink);
      sums[i] += tap < job.lengths[i] ? weight : 0;
      running_sums[i] = sums[i];
    }
  }

  // Rounding the running sum keeps the total exact, however many and small the weights are.
  // The offset makes truncation round to nearest for negative sums too.
  HEADRACE_VECTORISE
  for (int i = 0; i < job.count; ++i) {
    to_fixed[i] = sums[i] != 0 ? kOne / sums[i] : 0;
    before[i] = kOne;
  }
  for (int tap = 0; tap < longest; ++tap) {
    const double* running_sums = job.room + ptrdiff_t{tap} * job.count;
    int weights[kMost];
    HEADRACE_VECTORISE
    for (int i = 0; i < job.count; ++i) {
      const auto after = static_cast<int>(running_sums[i] * to_fixed[i] + (kOne + 0.5));
      weights[i] = after - before[i];
      before[i] = after;
    }
    for (int i = 0; i < job.count; ++i) job.weights[i * job.stride + tap] = static_cast<int16_t>(weights[i]);
  }
}

inline void weigh(image::Filter filter, const image::WeightRequest& job) {
  switch (filter) {
    case image::Filter::nearest:  // It picks pixels, and never comes here.
    case image::Filter::box:
      return weigh_with<box_at>(job);
    case image::Filter::bilinear:
      return weigh_with<triangle_at>(job);
    case image::Filter::hamming:
      return weigh_with<hamming_at>(job);
    case image::Filter::bicubic:
      return weigh_with<catmull_rom_at>(job);
    case image::Filter::lanczos:
      return weigh_with<lanczos_at>(job);
  }
}

}  // namespace headrace::HEADRACE_TARGET
