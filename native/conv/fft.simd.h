// Fast Fourier transforms of up to 16 points, unrolled at compile time, with one signal in each lane.
// None of them scales its result.
#pragma once

#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

struct Complex {
  Floats re, im;
};

HEADRACE_INLINE Complex operator+(const Complex& a, const Complex& b) { return {a.re + b.re, a.im + b.im}; }
HEADRACE_INLINE Complex operator-(const Complex& a, const Complex& b) { return {a.re - b.re, a.im - b.im}; }
HEADRACE_INLINE Complex conjugate(const Complex& a) { return {a.re, -a.im}; }

inline constexpr int kTurn = 16;  // Angles count sixteenths of a turn.
inline constexpr int kForward = -1, kInverse = 1;

HEADRACE_INLINE constexpr float cosine(int angle) {
  constexpr float kQuarter[] = {1, 0.92387953251128674f, 0.70710678118654752f, 0.38268343236508977f, 0};
  angle &= kTurn - 1;
  if (angle > kTurn / 2) angle = kTurn - angle;
  return angle > kTurn / 4 ? -kQuarter[kTurn / 2 - angle] : kQuarter[angle];
}

HEADRACE_INLINE constexpr float sine(int angle) { return cosine(angle - kTurn / 4); }

// The angle is a constant once the loops are unrolled, and so only one branch is left.
HEADRACE_INLINE Complex rotate(const Complex& z, int angle) {
  const float c = cosine(angle), s = sine(angle);
  if (angle == 0) return z;
  if (c == 0) return s > 0 ? Complex{-z.im, z.re} : Complex{z.im, -z.re};
  if (c == s) return {c * (z.re - z.im), c * (z.re + z.im)};
  if (c == -s) return {c * (z.re + z.im), c * (z.im - z.re)};
  return {c * z.re - s * z.im, c * z.im + s * z.re};
}

// Of `from[0]`, `from[kStep]` and so on. Only the first `kLive` of them are read: the rest count as zero.
template <int kSize, int kSign, int kLive = kSize, int kStep = 1>
HEADRACE_INLINE void fft(const Complex* from, Complex* to) {
  if constexpr (kLive == 1) {
    HEADRACE_UNROLL
    for (int k = 0; k < kSize; ++k) to[k] = from[0];
  } else {
    constexpr int kHalf = kSize / 2;
    Complex even[kHalf], odd[kHalf];
    fft<kHalf, kSign, (kLive + 1) / 2, 2 * kStep>(from, even);
    fft<kHalf, kSign, kLive / 2, 2 * kStep>(from + kStep, odd);
    HEADRACE_UNROLL
    for (int k = 0; k < kHalf; ++k) {
      const Complex turned = rotate(odd[k], kSign * k * kTurn / kSize);
      to[k] = even[k] + turned;
      to[k + kHalf] = even[k] - turned;
    }
  }
}

// The spectrum of a real signal takes as many floats as the signal: frequencies 0 and kSize / 2, which are
// real, and then the real and imaginary part of each frequency between them.
template <int kSize, int kSign = kForward, int kStep = 1>
HEADRACE_INLINE void real_fft(const Floats* from, Floats* to) {
  if constexpr (kSize == 2) {
    to[0] = from[0] + from[kStep];
    to[1] = from[0] - from[kStep];
  } else {
    constexpr int kHalf = kSize / 2;
    Floats even[kHalf], odd[kHalf];
    real_fft<kHalf, kSign, 2 * kStep>(from, even);
    real_fft<kHalf, kSign, 2 * kStep>(from + kStep, odd);
    to[0] = even[0] + odd[0];
    to[1] = even[0] - odd[0];
    to[kHalf] = even[1];
    to[kHalf + 1] = kSign > 0 ? odd[1] : -odd[1];
    HEADRACE_UNROLL
    for (int i = 2; i < kHalf; i += 2) {
      const Complex turned = rotate({odd[i], odd[i + 1]}, kSign * i / 2 * kTurn / kSize);
      to[i] = even[i] + turned.re;
      to[i + 1] = even[i + 1] + turned.im;
      to[kSize - i] = even[i] - turned.re;
      to[kSize - i + 1] = turned.im - even[i + 1];
    }
  }
}

// Undoes a forward `real_fft`, but for a factor of kSize.
template <int kSize, int kStep = 1>
HEADRACE_INLINE void inverse_real_fft(const Floats* from, Floats* to) {
  if constexpr (kSize == 2) {
    to[0] = from[0] + from[1];
    to[kStep] = from[0] - from[1];
  } else {
    constexpr int kHalf = kSize / 2;
    Floats even[kHalf], odd[kHalf];
    even[0] = from[0] + from[1];
    odd[0] = from[0] - from[1];
    even[1] = 2.f * from[kHalf];
    odd[1] = -2.f * from[kHalf + 1];
    HEADRACE_UNROLL
    for (int i = 2; i < kHalf; i += 2) {
      const Complex low{from[i], from[i + 1]}, high = conjugate({from[kSize - i], from[kSize - i + 1]});
      const Complex sum = low + high, turned = rotate(low - high, kInverse * i / 2 * kTurn / kSize);
      even[i] = sum.re;
      even[i + 1] = sum.im;
      odd[i] = turned.re;
      odd[i + 1] = turned.im;
    }
    inverse_real_fft<kHalf, 2 * kStep>(even, to);
    inverse_real_fft<kHalf, 2 * kStep>(odd, to + kStep);
  }
}

}  // namespace headrace::HEADRACE_TARGET
