// The SIMD layer for pixels. A kernel is written once over it and compiled once per instruction set.
//
// A `Vec` is `kLanes` lanes of 16 bytes. It has no element type: each operation's name gives the width
// in bits. Zips, packs and shuffles work within each lane. scalar.h defines what every operation means.
//
// Everything in a `*.simd.*` file lives in the namespace HEADRACE_TARGET, so the linker cannot give a
// baseline caller a function that was compiled for AVX2. For the same reason those files use only the
// parts of the standard library that compile to nothing, such as std::span and std::min.
#pragma once

#include <array>
#include <cstdint>

#include "simd/target.h"

#if defined(HEADRACE_AVX512) && defined(__AVX512VBMI__)
#include "simd/avx512.h"
#elif defined(HEADRACE_AVX2)
#include "simd/avx2.h"
#elif defined(HEADRACE_NEON)
#include "simd/neon.h"
#else
#include "simd/scalar.h"
#endif

namespace headrace::HEADRACE_TARGET {

inline constexpr int kBytes = 16 * kLanes;
inline constexpr int kFloats = 4 * kLanes;

HEADRACE_INLINE Vec zero() { return splat32(0); }

// Two 16-bit weights, repeated, for `madd16`.
HEADRACE_INLINE Vec splat_pair(int first, int second) {
  return splat32(static_cast<int32_t>(static_cast<uint16_t>(first) | static_cast<uint32_t>(second) << 16));
}

// The same 16 bytes in every lane.
HEADRACE_INLINE Vec splat_lane(const std::array<uint8_t, 16>& bytes) {
  return load_to_all_lanes(bytes.data());
}

}  // namespace headrace::HEADRACE_TARGET
