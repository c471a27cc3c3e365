// The SIMD layer for float arithmetic: the compiler's own vector type, at the width of the target.
//
// `+`, `-` and `*` work lane by lane, with a float on either side too, and fuse where the target can. So
// only the width, the number of registers and a few special loads and stores differ between instruction sets.
// The scalar target gets four lanes, which the compiler builds from whatever every CPU of its kind has.
//
// As with vector.h, code that includes this lives in the namespace HEADRACE_TARGET, and uses only the
// parts of the standard library that compile to nothing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/target.h"

#if defined(__AVX__)
#include <immintrin.h>
#endif

#define HEADRACE_UNROLL _Pragma("GCC unroll 64")

namespace headrace::HEADRACE_TARGET {

#if defined(HEADRACE_AVX512)
inline constexpr int kWidth = 16, kRegisters = 32;
#elif defined(HEADRACE_AVX2)
inline constexpr int kWidth = 8, kRegisters = 16;
#elif defined(HEADRACE_NEON)
inline constexpr int kWidth = 4, kRegisters = 32;
#else
inline constexpr int kWidth = 4, kRegisters = 16;
#endif

using Floats = float __attribute__((vector_size(kWidth * sizeof(float))));
using Integers = int __attribute__((vector_size(sizeof(Floats))));
using Quad = float __attribute__((vector_size(4 * sizeof(float))));

inline constexpr int kLineFloats = 16;  // In a cache line.

template <class Vector = Floats>
HEADRACE_INLINE Vector load_floats(const float* from) {
  Vector v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

// Stores through a float vector type: memcpy could alias every pointer and stride that a loop holds.
HEADRACE_INLINE void store_floats(float* to, Floats v) {
  typedef Floats Unaligned __attribute__((aligned(alignof(float))));
  *reinterpret_cast<Unaligned*>(to) = v;
}

// The first `count` lanes, or all if there are no more. Memory past them is not touched, and reads as zero.
HEADRACE_INLINE Floats load_first(const float* from, ptrdiff_t count) {
  if (count >= kWidth) [[likely]]
    return load_floats(from);
#if defined(HEADRACE_AVX512) && defined(__AVX512F__)
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1u << count) - 1), from);
#elif defined(HEADRACE_AVX2)
  return _mm256_maskload_ps(from, __m256i(Integers{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int>(count)));
#else
  Floats v = {};
  __builtin_memcpy(&v, from, count * sizeof(float));
  return v;
#endif
}

HEADRACE_INLINE void store_first(float* to, Floats v, ptrdiff_t count) {
  if (count >= kWidth) [[likely]]
    return store_floats(to, v);
#if defined(HEADRACE_AVX512) && defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1u << count) - 1), v);
#elif defined(HEADRACE_AVX2)
  _mm256_maskstore_ps(to, __m256i(Integers{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int>(count)), v);
#else
  __builtin_memcpy(to, &v, count * sizeof(float));
#endif
}

HEADRACE_INLINE Floats splat(float value) { return value - Floats{}; }

// Where `v` is NaN, these three keep it. GCC warns of its own unmasked forms for AVX-512.
HEADRACE_INLINE Floats at_least(Floats v, Floats low) {
#if defined(HEADRACE_AVX512) && defined(__AVX512F__)
  return _mm512_maskz_max_ps(0xFFFF, low, v);
#elif defined(HEADRACE_AVX2)
  return _mm256_max_ps(low, v);
#else
  return low > v ? low : v;
#endif
}

HEADRACE_INLINE Floats at_most(Floats v, Floats high) {
#if defined(HEADRACE_AVX512) && defined(__AVX512F__)
  return _mm512_maskz_min_ps(0xFFFF, high, v);
#elif defined(HEADRACE_AVX2)
  return _mm256_min_ps(high, v);
#else
  return high < v ? high : v;
#endif
}

HEADRACE_INLINE Floats clamp(Floats v, float low, float high) {
  return at_most(at_least(v, splat(low)), splat(high));
}

HEADRACE_INLINE void store_quad(float* to, Quad v) { __builtin_memcpy(to, &v, sizeof v); }

// `sum += a * b`. In a long unrolled loop GCC moves sums from register to register, and runs out of them.
HEADRACE_INLINE void add_product(Floats& sum, Floats a, Floats b) {
#if defined(__FMA__) && (defined(HEADRACE_AVX2) || defined(__AVX512F__))
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum += a * b;
#endif
}

// Writes past the caches, to an address that is aligned to the vector. Follow with `finish_streams`.
HEADRACE_INLINE void stream_floats(float* to, Floats v) {
#if defined(HEADRACE_AVX512) && defined(__AVX512F__)
  _mm512_stream_ps(to, v);
#elif defined(HEADRACE_AVX2)
  _mm256_stream_ps(to, v);
#else
  store_floats(to, v);
#endif
}

HEADRACE_INLINE void finish_streams() {
#if defined(__AVX__)
  _mm_sfence();
#endif
}

// Hides where a pointer or an index came from. In unrolled code GCC would otherwise work out every address on
// its own, which takes more instructions than a short product does, and more registers than there are.
template <class T>
HEADRACE_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

enum class Level { first = 3, second = 2 };  // Of the caches, as __builtin_prefetch counts them.

// The address need not be valid, which is why it is summed as an integer.
template <Level kLevel = Level::first>
HEADRACE_INLINE void prefetch(const float* base, ptrdiff_t offset = 0) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(base) + offset * sizeof(float);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(kLevel));
}

template <int A, int B, int C, int D>
HEADRACE_INLINE Quad shuffle(Quad first, Quad second) {
#if defined(__clang__)
  return __builtin_shufflevector(first, second, A, B, C, D);
#else
  using Indices = int __attribute__((vector_size(sizeof(Quad))));
  return __builtin_shuffle(first, second, Indices{A, B, C, D});
#endif
}

}  // namespace headrace::HEADRACE_TARGET
