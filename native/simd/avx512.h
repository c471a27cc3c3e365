// The SIMD layer for AVX-512 with BW, DQ, VL, VBMI, VBMI2 and VNNI. scalar.h says what each operation means.
#pragma once

// GCC 12 warns of the values that its own intrinsics leave undefined on purpose.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <array>
#include <cstddef>
#include <cstdint>

namespace headrace::avx512 {

using Vec = __m512i;
inline constexpr int kLanes = 4;

HEADRACE_INLINE __m128i load_lane(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
HEADRACE_INLINE void store_lane(void* to, __m128i lane) { _mm_storeu_si128(static_cast<__m128i*>(to), lane); }
HEADRACE_INLINE __m256i load_half(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
HEADRACE_INLINE void store_half(void* to, __m256i half) {
  _mm256_storeu_si256(static_cast<__m256i*>(to), half);
}

HEADRACE_INLINE Vec load(const void* from) { return _mm512_loadu_si512(from); }
HEADRACE_INLINE void store(void* to, Vec v) { _mm512_storeu_si512(to, v); }
HEADRACE_INLINE Vec load_lanes(const uint8_t* base, const int32_t* offsets) {
  Vec v = _mm512_castsi128_si512(load_lane(base + offsets[0]));
  v = _mm512_inserti32x4(v, load_lane(base + offsets[1]), 1);
  v = _mm512_inserti32x4(v, load_lane(base + offsets[2]), 2);
  return _mm512_inserti32x4(v, load_lane(base + offsets[3]), 3);
}
HEADRACE_INLINE Vec load_to_all_lanes(const uint8_t* from) { return _mm512_broadcast_i32x4(load_lane(from)); }
HEADRACE_INLINE void store_lanes(uint8_t* to, ptrdiff_t stride, Vec v) {
  store_lane(to, _mm512_castsi512_si128(v));
  store_lane(to + stride, _mm512_extracti32x4_epi32(v, 1));
  store_lane(to + 2 * stride, _mm512_extracti32x4_epi32(v, 2));
  store_lane(to + 3 * stride, _mm512_extracti32x4_epi32(v, 3));
}
HEADRACE_INLINE void store_halves(uint8_t* first, uint8_t* second, Vec v) {
  const Vec sorted = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v);
  store_half(first, _mm512_castsi512_si256(sorted));
  store_half(second, _mm512_extracti64x4_epi64(sorted, 1));
}
HEADRACE_INLINE Vec load_widened(const uint8_t* from) { return _mm512_cvtepu8_epi16(load_half(from)); }
HEADRACE_INLINE Vec load_widened32(const uint8_t* from) { return _mm512_cvtepu8_epi32(load_lane(from)); }
HEADRACE_INLINE void stream(void* to, Vec v) { _mm512_stream_si512(static_cast<Vec*>(to), v); }
HEADRACE_INLINE void finish_streaming() { _mm_sfence(); }

HEADRACE_INLINE Vec splat16(int16_t value) { return _mm512_set1_epi16(value); }
HEADRACE_INLINE Vec splat32(int32_t value) { return _mm512_set1_epi32(value); }
HEADRACE_INLINE Vec bit_and(Vec a, Vec b) { return _mm512_and_si512(a, b); }
HEADRACE_INLINE Vec bit_or(Vec a, Vec b) { return _mm512_or_si512(a, b); }
HEADRACE_INLINE Vec add16(Vec a, Vec b) { return _mm512_add_epi16(a, b); }
HEADRACE_INLINE Vec sub16(Vec a, Vec b) { return _mm512_sub_epi16(a, b); }
HEADRACE_INLINE Vec mul16(Vec a, Vec b) { return _mm512_mullo_epi16(a, b); }
HEADRACE_INLINE Vec scale16(Vec a, Vec b) { return _mm512_mulhrs_epi16(a, b); }
HEADRACE_INLINE Vec add32(Vec a, Vec b) { return _mm512_add_epi32(a, b); }
HEADRACE_INLINE Vec sub32(Vec a, Vec b) { return _mm512_sub_epi32(a, b); }
HEADRACE_INLINE Vec clamp32(Vec v, int32_t low, int32_t high) {
  return _mm512_min_epi32(_mm512_max_epi32(v, splat32(low)), splat32(high));
}
HEADRACE_INLINE Vec scaled_floats(Vec levels, float scale, float bias) {
  return _mm512_castps_si512(
      _mm512_fmadd_ps(_mm512_cvtepi32_ps(levels), _mm512_set1_ps(scale), _mm512_set1_ps(bias)));
}
HEADRACE_INLINE Vec mix32(Vec a, Vec b, float factor) {
  return _mm512_cvttps_epi32(_mm512_cvtepi32_ps(a) + factor * _mm512_cvtepi32_ps(sub32(b, a)));
}
HEADRACE_INLINE Vec madd8(Vec v, Vec weights) { return _mm512_maddubs_epi16(v, weights); }
HEADRACE_INLINE Vec madd16(Vec a, Vec b) { return _mm512_madd_epi16(a, b); }
HEADRACE_INLINE Vec add_madd16(Vec sums, Vec a, Vec b) { return _mm512_dpwssd_epi32(sums, a, b); }
template <int Bits>
HEADRACE_INLINE Vec shift_right_unsigned16(Vec v) {
  return _mm512_srli_epi16(v, Bits);
}
template <int Bits>
HEADRACE_INLINE Vec shift_right16(Vec v) {
  return _mm512_srai_epi16(v, Bits);
}
template <int Bits>
HEADRACE_INLINE Vec shift_right32(Vec v) {
  return _mm512_srai_epi32(v, Bits);
}

HEADRACE_INLINE Vec pack32to16(Vec a, Vec b) { return _mm512_packs_epi32(a, b); }
HEADRACE_INLINE Vec pack16to8(Vec a, Vec b) { return _mm512_packus_epi16(a, b); }
template <int Bits>
HEADRACE_INLINE Vec shift_and_pack32to16(Vec a, Vec b) {
  static constexpr auto kHighHalves = [] {
    std::array<uint16_t, 32> places{};
    for (int i = 0; i < 32; ++i)
      places[i] = static_cast<uint16_t>(i / 4 % 2 * 32 + i / 8 * 8 + i % 4 * 2 + 1);
    return places;
  }();
  const Vec halves = _mm512_permutex2var_epi16(a, load(kHighHalves.data()), b);
  return Bits == 16 ? halves : shift_right16<Bits - 16>(halves);
}
HEADRACE_INLINE Vec pack32to8(Vec a, Vec b, Vec c, Vec d) {
  const Vec by_lane = pack16to8(pack32to16(a, b), pack32to16(c, d));
  return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
                                  by_lane);
}
HEADRACE_INLINE Vec zip_low8(Vec a, Vec b) { return _mm512_unpacklo_epi8(a, b); }
HEADRACE_INLINE Vec zip_high8(Vec a, Vec b) { return _mm512_unpackhi_epi8(a, b); }
HEADRACE_INLINE Vec zip_low16(Vec a, Vec b) { return _mm512_unpacklo_epi16(a, b); }
HEADRACE_INLINE Vec zip_high16(Vec a, Vec b) { return _mm512_unpackhi_epi16(a, b); }
HEADRACE_INLINE Vec zip_low32(Vec a, Vec b) { return _mm512_unpacklo_epi32(a, b); }
HEADRACE_INLINE Vec zip_high32(Vec a, Vec b) { return _mm512_unpackhi_epi32(a, b); }
HEADRACE_INLINE Vec evens32(Vec a, Vec b) {
  return _mm512_castps_si512(
      _mm512_shuffle_ps(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b), 0b10'00'10'00));
}
HEADRACE_INLINE Vec odds32(Vec a, Vec b) {
  return _mm512_castps_si512(
      _mm512_shuffle_ps(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b), 0b11'01'11'01));
}
HEADRACE_INLINE Vec shuffle8(Vec v, Vec indices) { return _mm512_shuffle_epi8(v, indices); }
inline constexpr int kPickBytes = 64;
HEADRACE_INLINE Vec load_for_picking(const uint8_t* base, const int32_t* offsets) {
  return load(base + offsets[0]);
}
HEADRACE_INLINE Vec pick(Vec v, Vec indices) { return _mm512_permutexvar_epi8(indices, v); }
HEADRACE_INLINE Vec pick_widened(Vec v, Vec places) {
  return _mm512_maskz_permutexvar_epi8(0x5555'5555'5555'5555, places, v);
}
// Each half of the table is two vectors, and an index's top bit chooses between the halves.
HEADRACE_INLINE Vec look_up8(const uint8_t* table, Vec indices) {
  const Vec low = _mm512_permutex2var_epi8(load(table), indices, load(table + 64));
  const Vec high = _mm512_permutex2var_epi8(load(table + 128), indices, load(table + 192));
  return _mm512_mask_blend_epi8(_mm512_movepi8_mask(indices), low, high);
}
HEADRACE_INLINE int find_ff(Vec v) {
  return static_cast<int>(_tzcnt_u64(_mm512_cmpeq_epi8_mask(v, splat32(-1))));
}

}  // namespace headrace::avx512
