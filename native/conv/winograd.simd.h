// Winograd's F(2×2, 3×3) on tiles of 4×4, F(4×4, 3×3) on 6×6, and F(6×6, 3×3) and F(4×4, 5×5) on 8×8.
//
// In one dimension the kernel is a polynomial that is evaluated at 0, at pairs of points ±p, and at
// infinity. A pair shares its even and its odd terms, which halves the work. The points are ±1, then also ±2,
// and for the largest tile ±1/2. A group of coefficients is one row of the transformed tile.
//
// A short line of pixels needs only some of those points, and so shares the whole tile's weights. One of odd
// length is the next longer one without its first pixel and output, which are all that point 0 concerns.
#pragma once

#include "conv/multiply.simd.h"

namespace headrace::HEADRACE_TARGET {

template <int kTile, int kTaps>
struct Winograd {
  static constexpr int kSide = kTile, kGroups = kTile, kGroupSize = kTile, kCoefficients = kTile * kTile;
  static constexpr int kShortest = kTaps, kMostOutputs = kTile - kTaps + 1;
  static constexpr int kInfinity = kTile - 1;  // Its coefficient. That of 0 comes first, and then the pairs.

  // The point of a finite coefficient, raised to `exponent`.
  HEADRACE_INLINE static constexpr float power(int coefficient, int exponent) {
    constexpr float kPoints[] = {0, 1, -1, 2, -2, 0.5f, -0.5f};
    float result = 1;
    for (int i = 0; i < exponent; ++i) result *= kPoints[coefficient];
    return result;
  }

  // What interpolation from an even number of points asks of each finite one's product.
  HEADRACE_INLINE static constexpr double scale(int points, int coefficient) {
    constexpr double kScales[][4] = {
        {1, 1. / 2}, {1. / 4, -1. / 6, 1. / 24}, {1, -2. / 9, 1. / 90, 32. / 45}};
    return kScales[points / 2 - 2][(coefficient + 1) / 2];
  }

  // How much each tap of a kernel adds to a coefficient.
  HEADRACE_INLINE static constexpr float weight(int coefficient, int tap) {
    if (coefficient == kInfinity) return tap == kTaps - 1;
    return static_cast<float>(scale(kTile, coefficient) * power(coefficient, tap));
  }

  template <int kLength>
  HEADRACE_INLINE static void input_line(const Floats* pixels, Floats (&v)[kTile]) {
    constexpr int kPoints = kLength + kLength % 2;
    Floats d[kPoints] = {};
    HEADRACE_UNROLL
    for (int i = 0; i < kLength; ++i) d[i + kLength % 2] = pixels[i];

    // The weights carry the scales of a whole line, which a short one corrects.
    const auto set = [&](int j, Floats even, Floats odd, float odd_factor = 1) {
      const auto correction = static_cast<float>(scale(kPoints, j) / scale(kTile, j));
      v[j] = correction * even + correction * odd_factor * odd;
      v[j + 1] = correction * even - correction * odd_factor * odd;
    };
    if constexpr (kPoints == 4) {
      v[0] = d[0] - d[2];
      set(1, d[2], d[1]);
      v[kInfinity] = d[3] - d[1];
    } else if constexpr (kPoints == 6) {
      v[0] = d[4] + 4.f * d[0] - 5.f * d[2];
      set(1, d[4] - 4.f * d[2], d[3] - 4.f * d[1]);
      set(3, d[4] - d[2], d[3] - d[1], 2);
      v[kInfinity] = d[5] + 4.f * d[1] - 5.f * d[3];
    } else {
      v[0] = d[0] - d[6] + 5.25f * (d[4] - d[2]);
      set(1, d[2] + d[6] - 4.25f * d[4], d[1] + d[5] - 4.25f * d[3]);
      set(3, d[6] + 0.25f * d[2] - 1.25f * d[4], d[5] + 0.25f * d[1] - 1.25f * d[3], 2);
      set(5, d[6] + 4.f * d[2] - 5.f * d[4], d[5] + 4.f * d[1] - 5.f * d[3], 0.5f);
      v[kInfinity] = d[7] - d[1] + 5.25f * (d[3] - d[5]);
    }
    v[0] *= static_cast<float>(scale(kPoints, 0) / scale(kTile, 0));
  }

  // Output i is the sum of the products, each times its point to the power of i.
  template <int kLength>
  HEADRACE_INLINE static void output_line(const Floats (&m)[kTile], Floats* y) {
    constexpr int kOutputs = kLength - kTaps + 1, kFirst = kLength % 2;
    HEADRACE_UNROLL
    for (int i = 0; i < kOutputs; ++i) {
      const auto pair = [&](int j) { return (kFirst + i) % 2 ? m[j] - m[j + 1] : m[j] + m[j + 1]; };
      Floats sum = pair(1);
      if (kFirst + i == 0) sum += m[0];
      if (i == kOutputs - 1) sum += m[kInfinity];
      HEADRACE_UNROLL
      for (int j = 3; j < kLength - 1; j += 2) sum += power(j, kFirst + i) * pair(j);
      y[i] = sum;
    }
  }

  template <int kLength>
  HEADRACE_INLINE static void input_group(const Floats (&half)[kTile][kTile], int group, float* to,
                                          Index step) {
    Floats v[kTile] = {};
    input_line<kLength>(half[group], v);
    HEADRACE_UNROLL
    for (int j = 0; j < kTile; ++j) {
      if (conv::line_uses(kTile, kLength, j)) store_floats(to + j * step, v[j]);
    }
  }

  template <int kLength>
  HEADRACE_INLINE static void output_group(const float* from, Index step, int group,
                                           Floats (&half)[kTile][kTile]) {
    Floats m[kTile] = {};
    HEADRACE_UNROLL
    for (int j = 0; j < kTile; ++j) {
      if (conv::line_uses(kTile, kLength, j)) m[j] = load_floats(from + j * step);
    }
    output_line<kLength>(m, half[group]);
  }

  static void weights(const float* from, conv::Extent, Index channels, int group, float* to, Index step) {
    float down[kTaps];
    for (int r = 0; r < kTaps; ++r) down[r] = weight(group, r);
    for (Index channel = 0; channel < channels; ++channel, from += kTaps * kTaps * kPanel, to += kPanel) {
      HEADRACE_UNROLL
      for (int lane = 0; lane < kPanel; lane += kWidth) {
        Floats g[kTaps];
        HEADRACE_UNROLL
        for (int s = 0; s < kTaps; ++s) {
          const float* column = from + s * kPanel + lane;
          g[s] = down[0] * load_floats(column);
          HEADRACE_UNROLL
          for (int r = 1; r < kTaps; ++r) g[s] += down[r] * load_floats(column + r * kTaps * kPanel);
        }
        store_floats(to + lane, weight(0, 0) * g[0]);
        HEADRACE_UNROLL
        for (int j = 1; j < kInfinity; j += 2) {
          Floats terms[] = {weight(j, 0) * g[0], weight(j, 1) * g[1]};  // The even and the odd.
          HEADRACE_UNROLL
          for (int s = 2; s < kTaps; ++s) terms[s % 2] += weight(j, s) * g[s];
          store_floats(to + j * step + lane, terms[0] + terms[1]);
          store_floats(to + (j + 1) * step + lane, terms[0] - terms[1]);
        }
        store_floats(to + kInfinity * step + lane, g[kTaps - 1]);
      }
    }
  }
};

}  // namespace headrace::HEADRACE_TARGET
