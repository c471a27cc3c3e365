// Planes of float32 on their way out: rounded to 16 bits, interleaved, or both.
//
// Rounding is to the nearest value, and to the even one on a tie, as PyTorch's `.to()` does it. It is written
// without branches on the floats' bits, so the compiler vectorises it and every CPU gives the same bytes.
#pragma once

#include "image/kernels.h"
#include "simd/target.h"

namespace headrace::HEADRACE_TARGET {

inline constexpr int32_t kMagnitudeBits = 0x7FFFFFFF, kInfinityBits = 0x7F800000;

// Drops the low bits. A carry runs on into the exponent, which is the right result.
template <int kDropped>
HEADRACE_INLINE uint32_t rounded_bits(uint32_t bits) {
  const uint32_t is_odd = bits >> kDropped & 1;
  return (bits + (1u << (kDropped - 1)) - 1 + is_odd) >> kDropped;
}

HEADRACE_INLINE float as_float32(float value) { return value; }

HEADRACE_INLINE uint16_t as_bfloat16(float value) {
  constexpr uint32_t kNotANumber = 0x7FC0;
  const int32_t bits = __builtin_bit_cast(int32_t, value);
  return (bits & kMagnitudeBits) > kInfinityBits ? kNotANumber : rounded_bits<16>(bits);
}

HEADRACE_INLINE uint16_t as_float16(float value) {
  constexpr int32_t kRebias = (127 - 15) << 23, kLeastNormal = kRebias + (1 << 23);
  constexpr int32_t kSign = 0x8000, kInfinity = 0x7C00, kNotANumber = 0x7E00;
  constexpr float kAligner =
      0.5f;  // Its last place is worth that of a subnormal float16, so a sum rounds to it.
  const int32_t bits = __builtin_bit_cast(int32_t, value), magnitude = bits & kMagnitudeBits;
  const int32_t normal = rounded_bits<13>(magnitude - kRebias);
  const int32_t subnormal =
      __builtin_bit_cast(int32_t, __builtin_fabsf(value) + kAligner) - __builtin_bit_cast(int32_t, kAligner);
  const int32_t number = magnitude < kLeastNormal ? subnormal : normal < kInfinity ? normal : kInfinity;
  return (bits >> 16 & kSign) | (magnitude > kInfinityBits ? kNotANumber : number);
}

template <class T, T kConvert(float)>
void convert_plane(const float* from, ptrdiff_t count, void* to) {
  T* values = static_cast<T*>(to);
#pragma omp simd
  for (ptrdiff_t i = 0; i < count; ++i) values[i] = kConvert(from[i]);
}

template <class T, T kConvert(float)>
void convert_and_pack(const float* from, ptrdiff_t count, void* to) {
  T* values = static_cast<T*>(to);
#pragma omp simd
  for (ptrdiff_t i = 0; i < count; ++i) {
    values[image::kChannels * i] = kConvert(from[i]);
    values[image::kChannels * i + 1] = kConvert(from[count + i]);
    values[image::kChannels * i + 2] = kConvert(from[2 * count + i]);
  }
}

template <class T, T kConvert(float)>
inline constexpr image::FloatWriter kFloatWriter{convert_plane<T, kConvert>, convert_and_pack<T, kConvert>};

}  // namespace headrace::HEADRACE_TARGET
