// The activations, as a pass over outputs that were just written and are still in cache.
//
// Those that only clamp are usually done in registers instead: see epilogue.simd.h. Each keeps a NaN.
#pragma once

#include "conv/kernels.h"
#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

using conv::Index;

// e^x = 2^n · e^r, where n is whole and |r| is at most ln(2) / 2. Beyond a float's range 2^n is 0 or
// infinity.
HEADRACE_INLINE Floats exponential(Floats x) {
  constexpr float kLog2OfE = 1.44269504f, kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;
  constexpr int kMantissaBits = 23, kExponentBias = 127;
  // Adding this rounds to a whole number, and leaves its exponent field in the lowest bits.
  constexpr float kRounder = (3 << (kMantissaBits - 1)) + kExponentBias;
  x = clamp(x, -88, 89);
  const Floats rounded = x * kLog2OfE + kRounder, n = rounded - kRounder;
  const Floats r = x - n * kLn2High - n * kLn2Low;
  const Floats series =
      1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
  return series * Floats((Integers(rounded) & 0xFF) << kMantissaBits);
}

// The normal distribution below x, by formula 7.1.26 of Abramowitz and Stegun: off by less than 1e-7.
HEADRACE_INLINE Floats normal_below(Floats x) {
  constexpr float kScale = 0.3275911f * 0.70710678f;
  const Floats t = 1 / (1 + kScale * (x < 0 ? -x : x));
  const Floats series =
      t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
  const Floats tail = 0.5f * series * exponential(-0.5f * x * x);
  return x < 0 ? tail : 1 - tail;
}

HEADRACE_INLINE Floats hard_sigmoid(Floats x) { return clamp(x + 3, 0, 6) * (1.f / 6); }

// x / 2 · (1 + tanh(u)) is x · sigmoid(2u).
HEADRACE_INLINE Floats gelu_by_tanh(Floats x) {
  constexpr float kTwiceRootOfTwoOverPi = 1.59576912f, kCubic = 0.044715f;
  return x / (1 + exponential(-kTwiceRootOfTwoOverPi * x * (1 + kCubic * x * x)));
}

HEADRACE_INLINE Floats load_spaced(const float* from, Index stride, Index count) {
  if (stride == 1) return load_first(from, count);
  Floats v = {};
  for (int lane = 0; lane < kWidth && lane < count; ++lane) v[lane] = from[lane * stride];
  return v;
}

HEADRACE_INLINE void store_spaced(float* to, Index stride, Floats v, Index count) {
  if (stride == 1) return store_first(to, v, count);
  for (int lane = 0; lane < kWidth && lane < count; ++lane) to[lane * stride] = v[lane];
}

template <class Function>
void apply(conv::Matrix<float> values, conv::Matrix<const float> residual, Index rows, Index columns,
           Function function) {
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; j += kWidth) {
      float* place = values.data + i * values.row_stride + j * values.column_stride;
      Floats v = load_spaced(place, values.column_stride, columns - j);
      if (residual.data) {
        v += load_spaced(residual.data + i * residual.row_stride + j * residual.column_stride,
                         residual.column_stride, columns - j);
      }
      store_spaced(place, values.column_stride, function(v), columns - j);
    }
  }
}

inline void activate(conv::Matrix<float> values, conv::Matrix<const float> residual, Index rows,
                     Index columns, conv::Activation activation) {
  if (values.column_stride != 1 && values.row_stride == 1) {
    return activate({values.data, values.column_stride, 1},
                    {residual.data, residual.column_stride, residual.row_stride}, columns, rows, activation);
  }
  const auto with = [&](auto function) { apply(values, residual, rows, columns, function); };
  const float slope = activation.negative_slope;
  using enum conv::Activation::Kind;
  switch (activation.kind) {
    case none:
      return with([](Floats x) { return x; });
    case relu:
      return with([](Floats x) { return clamp(x, 0, __builtin_inff()); });
    case relu6:
      return with([](Floats x) { return clamp(x, 0, 6); });
    case leaky_relu:
      return with([slope](Floats x) { return x < 0 ? slope * x : x; });
    case silu:
      return with([](Floats x) { return x / (1 + exponential(-x)); });
    case hardswish:
      return with([](Floats x) { return x * hard_sigmoid(x); });
    case gelu:
      return with([](Floats x) { return x * normal_below(x); });
    case gelu_tanh:
      return with([](Floats x) { return gelu_by_tanh(x); });
    case sigmoid:
      return with([](Floats x) { return 1 / (1 + exponential(-x)); });
    case hardsigmoid:
      return with([](Floats x) { return hard_sigmoid(x); });
  }
}

}  // namespace headrace::HEADRACE_TARGET
