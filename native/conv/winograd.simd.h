// Winograd's F(4×4, 3×3) and F(6×6, 3×3), on tiles of 6×6 and 8×8.
//
// In one dimension the kernel is a polynomial that is evaluated at 0, at pairs of points ±p, and at
// infinity. A pair shares its even and its odd terms, which halves the work. The points are ±1 and ±2, and
// also ±1/2 for the larger tile. A group of coefficients is one row of the transformed tile.
#pragma once

#include "conv/multiply.simd.h"

namespace headrace::HEADRACE_TARGET {

template <int kTile>
struct Winograd {
  static constexpr int kSide = kTile, kGroups = kTile, kGroupSize = kTile, kCoefficients = kTile * kTile;
  static constexpr int kMostOutputs = kTile - 2;

  // The kernel's three taps are weighted thus for coefficient 0, for the first of each pair, and for the
  // last.
  struct Taps {
    float first, middle, last;
  };
  static constexpr Taps taps(int coefficient) {
    constexpr Taps kSmall[] = {
        {1.f / 4, 0, 0}, {-1.f / 6, -1.f / 6, -1.f / 6}, {1.f / 24, 1.f / 12, 1.f / 6}, {0, 0, 1}};
    constexpr Taps kLarge[] = {{1, 0, 0},
                               {-2.f / 9, -2.f / 9, -2.f / 9},
                               {1.f / 90, 1.f / 45, 2.f / 45},
                               {32.f / 45, 16.f / 45, 8.f / 45},
                               {0, 0, 1}};
    const Taps row = (kTile == 6 ? kSmall : kLarge)[(coefficient + 1) / 2];
    return {row.first, coefficient % 2 ? row.middle : -row.middle, row.last};
  }

  HEADRACE_INLINE static void set_pair(Floats* pair, Floats even, Floats odd) {
    pair[0] = even + odd;
    pair[1] = even - odd;
  }

  HEADRACE_INLINE static void input_column(const Floats (&d)[kTile], Floats (&v)[kTile]) {
    if constexpr (kTile == 6) {
      v[0] = d[4] + 4.f * d[0] - 5.f * d[2];
      set_pair(v + 1, d[4] - 4.f * d[2], d[3] - 4.f * d[1]);
      set_pair(v + 3, d[4] - d[2], 2.f * (d[3] - d[1]));
      v[5] = d[5] + 4.f * d[1] - 5.f * d[3];
    } else {
      v[0] = d[0] - d[6] + 5.25f * (d[4] - d[2]);
      set_pair(v + 1, d[2] + d[6] - 4.25f * d[4], d[1] + d[5] - 4.25f * d[3]);
      set_pair(v + 3, d[6] + 0.25f * d[2] - 1.25f * d[4], 2.f * (d[5] + 0.25f * d[1] - 1.25f * d[3]));
      set_pair(v + 5, d[6] + 4.f * d[2] - 5.f * d[4], 0.5f * (d[5] + 4.f * d[1] - 5.f * d[3]));
      v[7] = d[7] - d[1] + 5.25f * (d[3] - d[5]);
    }
  }

  HEADRACE_INLINE static void output_column(const Floats (&m)[kTile], Floats (&y)[kMostOutputs]) {
    const Floats even1 = m[1] + m[2], odd1 = m[1] - m[2], even2 = m[3] + m[4], odd2 = m[3] - m[4];
    if constexpr (kTile == 6) {
      y[0] = m[0] + even1 + even2;
      y[1] = odd1 + 2.f * odd2;
      y[2] = even1 + 4.f * even2;
      y[3] = m[5] + odd1 + 8.f * odd2;
    } else {
      const Floats even3 = m[5] + m[6], odd3 = m[5] - m[6];
      y[0] = m[0] + even1 + even2 + even3;
      y[1] = odd1 + 2.f * odd2 + 0.5f * odd3;
      y[2] = even1 + 4.f * even2 + 0.25f * even3;
      y[3] = odd1 + 8.f * odd2 + 0.125f * odd3;
      y[4] = even1 + 16.f * even2 + 0.0625f * even3;
      y[5] = m[7] + odd1 + 32.f * odd2 + 0.03125f * odd3;
    }
  }

  HEADRACE_INLINE static void input_group(const Floats (&half)[kTile][kTile], int group, float* to,
                                          Index step) {
    Floats v[kTile];
    input_column(half[group], v);
    HEADRACE_UNROLL
    for (int j = 0; j < kTile; ++j) store_floats(to + j * step, v[j]);
  }

  HEADRACE_INLINE static void output_group(const float* from, Index step, int group,
                                           Floats (&half)[kTile][kTile]) {
    Floats m[kTile], y[kMostOutputs];
    HEADRACE_UNROLL
    for (int j = 0; j < kTile; ++j) m[j] = load_floats(from + j * step);
    output_column(m, y);
    HEADRACE_UNROLL
    for (int j = 0; j < kMostOutputs; ++j) half[group][j] = y[j];
  }

  static void weights(const float* from, conv::Extent, Index channels, int group, float* to, Index step) {
    const Taps down = taps(group);
    for (Index channel = 0; channel < channels; ++channel, from += 9 * kPanel, to += kPanel) {
      HEADRACE_UNROLL
      for (int lane = 0; lane < kPanel; lane += kWidth) {
        Floats g[3], u[kTile];
        HEADRACE_UNROLL
        for (int s = 0; s < 3; ++s) {
          const float* column = from + s * kPanel + lane;
          g[s] = down.first * load_floats(column) + down.middle * load_floats(column + 3 * kPanel) +
                 down.last * load_floats(column + 6 * kPanel);
        }
        u[0] = taps(0).first * g[0];
        HEADRACE_UNROLL
        for (int j = 1; j < kTile - 1; j += 2) {
          set_pair(u + j, taps(j).first * g[0] + taps(j).last * g[2], taps(j).middle * g[1]);
        }
        u[kTile - 1] = g[2];
        HEADRACE_UNROLL
        for (int j = 0; j < kTile; ++j) store_floats(to + j * step + lane, u[j]);
      }
    }
  }
};

}  // namespace headrace::HEADRACE_TARGET
