// The SIMD layer for AVX2 with FMA and BMI2. scalar.h says what each operation means.
#pragma once

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

namespace headrace::avx2 {

using Vec = __m256i;
inline constexpr int kLanes = 2;

HEADRACE_INLINE __m128i load_lane(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
HEADRACE_INLINE void store_lane(void* to, __m128i lane) { _mm_storeu_si128(static_cast<__m128i*>(to), lane); }

HEADRACE_INLINE Vec load(const void* from) { return _mm256_loadu_si256(static_cast<const Vec*>(from)); }
HEADRACE_INLINE void store(void* to, Vec v) { _mm256_storeu_si256(static_cast<Vec*>(to), v); }
HEADRACE_INLINE Vec load_lanes(const uint8_t* base, const int32_t* offsets) {
  return _mm256_set_m128i(load_lane(base + offsets[1]), load_lane(base + offsets[0]));
}
HEADRACE_INLINE Vec load_to_all_lanes(const uint8_t* from) {
  return _mm256_broadcastsi128_si256(load_lane(from));
}
HEADRACE_INLINE void store_lanes(uint8_t* to, ptrdiff_t stride, Vec v) {
  store_lane(to, _mm256_castsi256_si128(v));
  store_lane(to + stride, _mm256_extracti128_si256(v, 1));
}
HEADRACE_INLINE void store_halves(uint8_t* first, uint8_t* second, Vec v) {
  store_lanes(first, second - first, _mm256_permute4x64_epi64(v, 0b11'01'10'00));
}
HEADRACE_INLINE Vec load_widened(const uint8_t* from) { return _mm256_cvtepu8_epi16(load_lane(from)); }
HEADRACE_INLINE Vec load_widened32(const uint8_t* from) { return _mm256_cvtepu8_epi32(_mm_loadu_si64(from)); }
HEADRACE_INLINE void stream(void* to, Vec v) { _mm256_stream_si256(static_cast<Vec*>(to), v); }
HEADRACE_INLINE void finish_streaming() { _mm_sfence(); }

HEADRACE_INLINE Vec splat16(int16_t value) { return _mm256_set1_epi16(value); }
HEADRACE_INLINE Vec splat32(int32_t value) { return _mm256_set1_epi32(value); }
HEADRACE_INLINE Vec bit_and(Vec a, Vec b) { return _mm256_and_si256(a, b); }
HEADRACE_INLINE Vec bit_or(Vec a, Vec b) { return _mm256_or_si256(a, b); }
HEADRACE_INLINE Vec add16(Vec a, Vec b) { return _mm256_add_epi16(a, b); }
HEADRACE_INLINE Vec sub16(Vec a, Vec b) { return _mm256_sub_epi16(a, b); }
HEADRACE_INLINE Vec mul16(Vec a, Vec b) { return _mm256_mullo_epi16(a, b); }
HEADRACE_INLINE Vec scale16(Vec a, Vec b) { return _mm256_mulhrs_epi16(a, b); }
HEADRACE_INLINE Vec add32(Vec a, Vec b) { return _mm256_add_epi32(a, b); }
HEADRACE_INLINE Vec sub32(Vec a, Vec b) { return _mm256_sub_epi32(a, b); }
HEADRACE_INLINE Vec clamp32(Vec v, int32_t low, int32_t high) {
  return _mm256_min_epi32(_mm256_max_epi32(v, splat32(low)), splat32(high));
}
HEADRACE_INLINE Vec scaled_floats(Vec levels, float scale, float bias) {
  return _mm256_castps_si256(
      _mm256_fmadd_ps(_mm256_cvtepi32_ps(levels), _mm256_set1_ps(scale), _mm256_set1_ps(bias)));
}
HEADRACE_INLINE Vec mix32(Vec a, Vec b, float factor) {
  return _mm256_cvttps_epi32(_mm256_cvtepi32_ps(a) + factor * _mm256_cvtepi32_ps(sub32(b, a)));
}
HEADRACE_INLINE Vec madd8(Vec v, Vec weights) { return _mm256_maddubs_epi16(v, weights); }
HEADRACE_INLINE Vec madd16(Vec a, Vec b) { return _mm256_madd_epi16(a, b); }
HEADRACE_INLINE Vec add_madd16(Vec sums, Vec a, Vec b) { return add32(sums, madd16(a, b)); }
template <int Bits>
HEADRACE_INLINE Vec shift_right_unsigned16(Vec v) {
  return _mm256_srli_epi16(v, Bits);
}
template <int Bits>
HEADRACE_INLINE Vec shift_right16(Vec v) {
  return _mm256_srai_epi16(v, Bits);
}
template <int Bits>
HEADRACE_INLINE Vec shift_right32(Vec v) {
  return _mm256_srai_epi32(v, Bits);
}

HEADRACE_INLINE Vec pack32to16(Vec a, Vec b) { return _mm256_packs_epi32(a, b); }
HEADRACE_INLINE Vec pack16to8(Vec a, Vec b) { return _mm256_packus_epi16(a, b); }
template <int Bits>
HEADRACE_INLINE Vec shift_and_pack32to16(Vec a, Vec b) {
  return pack32to16(shift_right32<Bits>(a), shift_right32<Bits>(b));
}
HEADRACE_INLINE Vec pack32to8(Vec a, Vec b, Vec c, Vec d) {
  const Vec by_lane = pack16to8(pack32to16(a, b), pack32to16(c, d));
  return _mm256_permutevar8x32_epi32(by_lane, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
HEADRACE_INLINE Vec zip_low8(Vec a, Vec b) { return _mm256_unpacklo_epi8(a, b); }
HEADRACE_INLINE Vec zip_high8(Vec a, Vec b) { return _mm256_unpackhi_epi8(a, b); }
HEADRACE_INLINE Vec zip_low16(Vec a, Vec b) { return _mm256_unpacklo_epi16(a, b); }
HEADRACE_INLINE Vec zip_high16(Vec a, Vec b) { return _mm256_unpackhi_epi16(a, b); }
HEADRACE_INLINE Vec zip_low32(Vec a, Vec b) { return _mm256_unpacklo_epi32(a, b); }
HEADRACE_INLINE Vec zip_high32(Vec a, Vec b) { return _mm256_unpackhi_epi32(a, b); }
HEADRACE_INLINE Vec evens32(Vec a, Vec b) {
  return _mm256_castps_si256(
      _mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0b10'00'10'00));
}
HEADRACE_INLINE Vec odds32(Vec a, Vec b) {
  return _mm256_castps_si256(
      _mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0b11'01'11'01));
}
HEADRACE_INLINE Vec shuffle8(Vec v, Vec indices) { return _mm256_shuffle_epi8(v, indices); }
inline constexpr int kPickBytes = 16;
HEADRACE_INLINE Vec load_for_picking(const uint8_t* base, const int32_t* offsets) {
  return load_lanes(base, offsets);
}
HEADRACE_INLINE Vec pick(Vec v, Vec indices) { return shuffle8(v, indices); }
HEADRACE_INLINE Vec pick_widened(Vec v, Vec places) { return shuffle8(v, places); }
// Each sixteenth of the table in turn. The saturating sum sets the top bit of every index that is not in it.
HEADRACE_INLINE Vec look_up8(const uint8_t* table, Vec indices) {
  Vec found = _mm256_setzero_si256();
#pragma GCC unroll 16
  for (int start = 0; start < 256; start += 16, indices = _mm256_sub_epi8(indices, _mm256_set1_epi8(16))) {
    const Vec part = load_to_all_lanes(table + start);
    found = bit_or(found, shuffle8(part, _mm256_adds_epu8(indices, _mm256_set1_epi8(0x70))));
  }
  return found;
}
HEADRACE_INLINE int find_ff(Vec v) {
  return static_cast<int>(_tzcnt_u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(v, splat32(-1)))));
}

}  // namespace headrace::avx2
