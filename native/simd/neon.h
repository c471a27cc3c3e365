// The SIMD layer for 64-bit Arm. scalar.h says what each operation means.
#pragma once

#include <arm_neon.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace headrace::neon {

using Vec = uint8x16_t;
inline constexpr int kLanes = 1;

HEADRACE_INLINE int16x8_t s16(Vec v) { return vreinterpretq_s16_u8(v); }
HEADRACE_INLINE int32x4_t s32(Vec v) { return vreinterpretq_s32_u8(v); }
// Sums and products use unsigned elements: compilers may assume that signed ones never wrap.
HEADRACE_INLINE uint16x8_t u16(Vec v) { return vreinterpretq_u16_u8(v); }
HEADRACE_INLINE uint32x4_t u32(Vec v) { return vreinterpretq_u32_u8(v); }
HEADRACE_INLINE Vec vec(int16x8_t v) { return vreinterpretq_u8_s16(v); }
HEADRACE_INLINE Vec vec(int32x4_t v) { return vreinterpretq_u8_s32(v); }
HEADRACE_INLINE Vec vec(uint16x8_t v) { return vreinterpretq_u8_u16(v); }
HEADRACE_INLINE Vec vec(uint32x4_t v) { return vreinterpretq_u8_u32(v); }

HEADRACE_INLINE Vec load(const void* from) { return vld1q_u8(static_cast<const uint8_t*>(from)); }
HEADRACE_INLINE void store(void* to, Vec v) { vst1q_u8(static_cast<uint8_t*>(to), v); }
HEADRACE_INLINE Vec load_lanes(const uint8_t* base, const int32_t* offsets) {
  return load(base + offsets[0]);
}
HEADRACE_INLINE Vec load_to_all_lanes(const uint8_t* from) { return load(from); }
HEADRACE_INLINE void store_lanes(uint8_t* to, ptrdiff_t /*stride*/, Vec v) { store(to, v); }
HEADRACE_INLINE void store_halves(uint8_t* first, uint8_t* second, Vec v) {
  vst1_u8(first, vget_low_u8(v));
  vst1_u8(second, vget_high_u8(v));
}
HEADRACE_INLINE Vec load_widened(const uint8_t* from) { return vec(vmovl_u8(vld1_u8(from))); }
HEADRACE_INLINE Vec load_widened32(const uint8_t* from) {
  uint32_t bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return vec(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes)))));
}
HEADRACE_INLINE void stream(void* to, Vec v) { store(to, v); }
HEADRACE_INLINE void finish_streaming() {}

HEADRACE_INLINE Vec splat16(int16_t value) { return vec(vdupq_n_s16(value)); }
HEADRACE_INLINE Vec splat32(int32_t value) { return vec(vdupq_n_s32(value)); }
HEADRACE_INLINE Vec bit_and(Vec a, Vec b) { return vandq_u8(a, b); }
HEADRACE_INLINE Vec bit_or(Vec a, Vec b) { return vorrq_u8(a, b); }
HEADRACE_INLINE Vec add16(Vec a, Vec b) { return vec(vaddq_u16(u16(a), u16(b))); }
HEADRACE_INLINE Vec sub16(Vec a, Vec b) { return vec(vsubq_u16(u16(a), u16(b))); }
HEADRACE_INLINE Vec mul16(Vec a, Vec b) { return vec(vmulq_u16(u16(a), u16(b))); }
HEADRACE_INLINE Vec scale16(Vec a, Vec b) { return vec(vqrdmulhq_s16(s16(a), s16(b))); }
HEADRACE_INLINE Vec add32(Vec a, Vec b) { return vec(vaddq_u32(u32(a), u32(b))); }
HEADRACE_INLINE Vec sub32(Vec a, Vec b) { return vec(vsubq_u32(u32(a), u32(b))); }
HEADRACE_INLINE Vec clamp32(Vec v, int32_t low, int32_t high) {
  return vec(vminq_s32(vmaxq_s32(s32(v), vdupq_n_s32(low)), vdupq_n_s32(high)));
}
HEADRACE_INLINE Vec scaled_floats(Vec levels, float scale, float bias) {
  return vreinterpretq_u8_f32(vfmaq_n_f32(vdupq_n_f32(bias), vcvtq_f32_s32(s32(levels)), scale));
}
HEADRACE_INLINE Vec mix32(Vec a, Vec b, float factor) {
  return vec(vcvtq_s32_f32(vcvtq_f32_s32(s32(a)) + factor * vcvtq_f32_s32(s32(sub32(b, a)))));
}
HEADRACE_INLINE Vec madd8(Vec v, Vec weights) {
  return vec(vpaddq_u16(vmull_u8(vget_low_u8(v), vget_low_u8(weights)), vmull_high_u8(v, weights)));
}
HEADRACE_INLINE Vec madd16(Vec a, Vec b) {
  return vec(
      vpaddq_s32(vmull_s16(vget_low_s16(s16(a)), vget_low_s16(s16(b))), vmull_high_s16(s16(a), s16(b))));
}
HEADRACE_INLINE Vec add_madd16(Vec sums, Vec a, Vec b) { return add32(sums, madd16(a, b)); }
template <int Bits>
HEADRACE_INLINE Vec shift_right_unsigned16(Vec v) {
  return vec(vshrq_n_u16(u16(v), Bits));
}
template <int Bits>
HEADRACE_INLINE Vec shift_right16(Vec v) {
  return vec(vshrq_n_s16(s16(v), Bits));
}
template <int Bits>
HEADRACE_INLINE Vec shift_right32(Vec v) {
  return vec(vshrq_n_s32(s32(v), Bits));
}

HEADRACE_INLINE Vec pack32to16(Vec a, Vec b) { return vec(vqmovn_high_s32(vqmovn_s32(s32(a)), s32(b))); }
HEADRACE_INLINE Vec pack16to8(Vec a, Vec b) { return vqmovun_high_s16(vqmovun_s16(s16(a)), s16(b)); }
template <int Bits>
HEADRACE_INLINE Vec shift_and_pack32to16(Vec a, Vec b) {
  return pack32to16(shift_right32<Bits>(a), shift_right32<Bits>(b));
}
HEADRACE_INLINE Vec pack32to8(Vec a, Vec b, Vec c, Vec d) {
  return pack16to8(pack32to16(a, b), pack32to16(c, d));
}
HEADRACE_INLINE Vec zip_low8(Vec a, Vec b) { return vzip1q_u8(a, b); }
HEADRACE_INLINE Vec zip_high8(Vec a, Vec b) { return vzip2q_u8(a, b); }
HEADRACE_INLINE Vec zip_low16(Vec a, Vec b) { return vec(vzip1q_u16(u16(a), u16(b))); }
HEADRACE_INLINE Vec zip_high16(Vec a, Vec b) { return vec(vzip2q_u16(u16(a), u16(b))); }
HEADRACE_INLINE Vec zip_low32(Vec a, Vec b) { return vec(vzip1q_u32(u32(a), u32(b))); }
HEADRACE_INLINE Vec zip_high32(Vec a, Vec b) { return vec(vzip2q_u32(u32(a), u32(b))); }
HEADRACE_INLINE Vec evens32(Vec a, Vec b) { return vec(vuzp1q_u32(u32(a), u32(b))); }
HEADRACE_INLINE Vec odds32(Vec a, Vec b) { return vec(vuzp2q_u32(u32(a), u32(b))); }
HEADRACE_INLINE Vec shuffle8(Vec v, Vec indices) { return vqtbl1q_u8(v, indices); }
inline constexpr int kPickBytes = 16;
HEADRACE_INLINE Vec load_for_picking(const uint8_t* base, const int32_t* offsets) {
  return load_lanes(base, offsets);
}
HEADRACE_INLINE Vec pick(Vec v, Vec indices) { return shuffle8(v, indices); }
HEADRACE_INLINE Vec pick_widened(Vec v, Vec places) { return shuffle8(v, places); }
HEADRACE_INLINE Vec look_up8(const uint8_t* table, Vec indices) {
  Vec found = indices;
  for (int start = 0; start < 256; start += 64) {
    found = vqtbx4q_u8(found, vld1q_u8_x4(table + start), vsubq_u8(indices, vdupq_n_u8(start)));
  }
  return found;
}
HEADRACE_INLINE int find_ff(Vec v) {
  // Narrowing leaves four bits per byte of the comparison.
  const uint8x8_t nibbles = vshrn_n_u16(u16(vceqq_u8(v, vdupq_n_u8(0xFF))), 4);
  return std::countr_zero(vget_lane_u64(vreinterpret_u64_u8(nibbles), 0)) / 4;
}

}  // namespace headrace::neon
