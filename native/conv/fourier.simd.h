// Convolution by Fourier transforms of 8×8 and 16×16 tiles.
//
// A real tile's spectrum has 4 real numbers, and 30 or 126 complex ones that matter. Gauss's trick gets a
// complex product from three real ones: of the real parts, the imaginary parts, and their sums. So a tile
// has 94 or 382 real coefficients, and is multiplied exactly as a Winograd tile is.
//
// Columns are transformed first. Each complex row that this leaves is a group, and the two real rows
// together are the last group.
#pragma once

#include "conv/fft.simd.h"
#include "conv/multiply.simd.h"

namespace headrace::HEADRACE_TARGET {

template <int kTile>
struct Fourier {
  static constexpr int kSide = kTile, kGroups = kTile / 2, kGroupSize = 3 * kTile;
  static constexpr int kRealGroup = kGroups - 1, kRealRowSize = 3 * kTile / 2 - 1;
  static constexpr int kCoefficients = kRealGroup * kGroupSize + 2 * kRealRowSize;
  static constexpr int kShortest = kTile, kMostOutputs = kTile;

  HEADRACE_INLINE static void store_factor(const Complex& z, float* to, Index step) {
    store_floats(to, z.re);
    store_floats(to + step, z.im);
    store_floats(to + 2 * step, z.re + z.im);
  }

  HEADRACE_INLINE static Complex load_product(const float* from, Index step) {
    const Floats reals = load_floats(from), imaginaries = load_floats(from + step);
    return {reals - imaginaries, load_floats(from + 2 * step) - (reals + imaginaries)};
  }

  template <int kSign, int kLive>
  HEADRACE_INLINE static void store_complex_row(const Complex* row, float* to, Index step) {
    Complex spectrum[kTile];
    fft<kTile, kSign, kLive>(row, spectrum);
    HEADRACE_UNROLL
    for (int j = 0; j < kTile; ++j) store_factor(spectrum[j], to + 3 * j * step, step);
  }

  template <int kSign>
  HEADRACE_INLINE static void store_real_row(const Floats* row, float* to, Index step) {
    Floats spectrum[kTile];
    real_fft<kTile, kSign>(row, spectrum);
    store_floats(to, spectrum[0]);
    store_floats(to + step, spectrum[1]);
    HEADRACE_UNROLL
    for (int j = 1; j < kTile / 2; ++j) {
      store_factor({spectrum[2 * j], spectrum[2 * j + 1]}, to + (3 * j - 1) * step, step);
    }
  }

  template <int>
  HEADRACE_INLINE static void input_line(const Floats* d, Floats (&v)[kTile]) {
    real_fft<kTile>(d, v);
  }

  template <int>
  HEADRACE_INLINE static void output_line(const Floats (&m)[kTile], Floats* y) {
    inverse_real_fft<kTile>(m, y);
  }

  template <int>
  HEADRACE_INLINE static void input_group(const Floats (&half)[kTile][kTile], int group, float* to,
                                          Index step) {
    if (group == kRealGroup) {
      for (int i = 0; i < 2; ++i) store_real_row<kForward>(half[i], to + i * kRealRowSize * step, step);
      return;
    }
    Complex row[kTile];
    HEADRACE_UNROLL
    for (int j = 0; j < kTile; ++j) row[j] = {half[2 * group + 2][j], half[2 * group + 3][j]};
    store_complex_row<kForward, kTile>(row, to, step);
  }

  template <int>
  HEADRACE_INLINE static void output_group(const float* from, Index step, int group,
                                           Floats (&half)[kTile][kTile]) {
    if (group == kRealGroup) {
      for (int i = 0; i < 2; ++i, from += kRealRowSize * step) {
        Floats spectrum[kTile] = {load_floats(from), load_floats(from + step)};
        HEADRACE_UNROLL
        for (int j = 1; j < kTile / 2; ++j) {
          const Complex z = load_product(from + (3 * j - 1) * step, step);
          spectrum[2 * j] = z.re;
          spectrum[2 * j + 1] = z.im;
        }
        inverse_real_fft<kTile>(spectrum, half[i]);
      }
      return;
    }
    Complex spectrum[kTile], row[kTile];
    HEADRACE_UNROLL
    for (int j = 0; j < kTile; ++j) spectrum[j] = load_product(from + 3 * j * step, step);
    fft<kTile, kInverse>(spectrum, row);
    HEADRACE_UNROLL
    for (int j = 0; j < kTile; ++j) {
      half[2 * group + 2][j] = row[j].re;
      half[2 * group + 3][j] = row[j].im;
    }
  }

  // A layer correlates, so the kernel is transformed with the inverse sign, and it carries the scale. Down
  // the columns only one frequency is wanted, which is a plain weighted sum. Along the row, the FFT leaves
  // out the zeros past `kLive` columns.
  template <int kLive>
  static void narrow_weights(const float* from, conv::Extent kernel, Index channels, int group, float* to,
                             Index step) {
    constexpr float kScale = 1.f / (kTile * kTile);
    float first[kTile], second[kTile];  // The real and imaginary part, or frequencies 0 and kTile / 2.
    for (int r = 0; r < kernel.rows; ++r) {
      const int angle = (group + 1) * r * kTurn / kTile;
      first[r] = kScale * (group == kRealGroup ? 1 : cosine(angle));
      second[r] = kScale * (group == kRealGroup ? cosine(angle) : sine(angle));
    }
    for (Index channel = 0; channel < channels; ++channel) {
      for (int lane = 0; lane < kPanel; lane += kWidth) {
        const float* taps = from + channel * kernel.rows * kernel.columns * kPanel + lane;
        Complex row[kLive] = {};
        for (int r = 0; r < kernel.rows; ++r, taps += kernel.columns * kPanel) {
          HEADRACE_UNROLL
          for (int s = 0; s < kLive; ++s) {
            if (s >= kernel.columns) break;
            const Floats tap = load_floats(taps + s * kPanel);
            row[s] = {row[s].re + first[r] * tap, row[s].im + second[r] * tap};
          }
        }
        float* place = to + channel * kPanel + lane;
        if (group != kRealGroup) {
          store_complex_row<kInverse, kLive>(row, place, step);
          continue;
        }
        for (int i = 0; i < 2; ++i) {
          Floats reals[kTile] = {};
          HEADRACE_UNROLL
          for (int s = 0; s < kLive; ++s) reals[s] = i ? row[s].im : row[s].re;
          store_real_row<kInverse>(reals, place + i * kRealRowSize * step, step);
        }
      }
    }
  }

  static void weights(const float* from, conv::Extent kernel, Index channels, int group, float* to,
                      Index step) {
    const auto instance = kernel.columns <= 3   ? narrow_weights<3>
                          : kernel.columns <= 5 ? narrow_weights<5>
                          : kernel.columns <= 8 ? narrow_weights<8>
                                                : narrow_weights<kTile>;
    instance(from, kernel, channels, group, to, step);
  }
};

}  // namespace headrace::HEADRACE_TARGET
