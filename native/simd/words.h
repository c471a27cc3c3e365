// The SIMD layer for kernels that run a small program in each of 16 words of 32 bits. Only AVX-512 has it.
// Arithmetic uses C++'s own operators, and words_plain.h defines the rest.
#pragma once

#include <cstring>

#include "simd/vector.h"

// The stand-in passes vectors that the CPU has no registers for, but never to another compilation.
#pragma GCC diagnostic ignored "-Wpsabi"

namespace headrace::HEADRACE_TARGET {

inline constexpr int kWords = 16;
using Words [[gnu::vector_size(4 * kWords)]] = uint32_t;
using SignedWords [[gnu::vector_size(4 * kWords)]] = int32_t;

using Mask = uint16_t;  // A bit for each word.
inline constexpr Mask kAllWords = 0xFFFF;

HEADRACE_INLINE Words every(uint32_t word) { return Words{} + word; }
HEADRACE_INLINE Words load_words(const uint32_t* from) {
  Words words;
  std::memcpy(&words, from, sizeof words);
  return words;
}
HEADRACE_INLINE void store_words(uint32_t* to, Words words) { std::memcpy(to, &words, sizeof words); }
HEADRACE_INLINE Words shift_right_signed(Words words, int count) {
  return reinterpret_cast<Words>(reinterpret_cast<SignedWords>(words) >> count);
}

}  // namespace headrace::HEADRACE_TARGET

#if defined(HEADRACE_AVX512) && defined(__AVX512VBMI__)
#include "simd/words_avx512.h"
#else
#include "simd/words_plain.h"
#endif
