// The SIMD layer in plain C++: the definition of each operation, and the fallback for any CPU.
//
// It also stands in for AVX-512, at that width, in a build that lacks its flags. So tests can run the
// kernels' widest form on any CPU.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace headrace::HEADRACE_TARGET {

#if defined(HEADRACE_AVX512)
inline constexpr int kLanes = 4;
#else
inline constexpr int kLanes = 1;
#endif
using Vec = std::array<uint8_t, 16 * kLanes>;

template <class T>
using Elements = std::array<T, sizeof(Vec) / sizeof(T)>;

template <class T>
HEADRACE_INLINE Elements<T> as(Vec v) {
  return std::bit_cast<Elements<T>>(v);
}

// The vector whose i-th element of type T is `element(i)`.
template <class T, class Function>
HEADRACE_INLINE Vec make(Function element) {
  Elements<T> result;
  for (size_t i = 0; i < result.size(); ++i) result[i] = static_cast<T>(element(i));
  return std::bit_cast<Vec>(result);
}

template <class T, class Function>
HEADRACE_INLINE Vec each(Vec a, Vec b, Function combine) {
  return make<T>([x = as<T>(a), y = as<T>(b), combine](size_t i) { return combine(x[i], y[i]); });
}

// Memory.

HEADRACE_INLINE Vec load(const void* from) {
  Vec v;
  std::memcpy(&v, from, sizeof v);
  return v;
}
HEADRACE_INLINE void store(void* to, Vec v) { std::memcpy(to, &v, sizeof v); }
// Lane i comes from `base + offsets[i]`.
HEADRACE_INLINE Vec load_lanes(const uint8_t* base, const int32_t* offsets) {
  Vec v;
  for (int lane = 0; lane < kLanes; ++lane) std::memcpy(&v[16 * lane], base + offsets[lane], 16);
  return v;
}
HEADRACE_INLINE Vec load_to_all_lanes(const uint8_t* from) {
  return load_lanes(from, std::array<int32_t, kLanes>{}.data());
}
// Lane i goes to `to + i * stride`.
HEADRACE_INLINE void store_lanes(uint8_t* to, ptrdiff_t stride, Vec v) {
  for (int lane = 0; lane < kLanes; ++lane) std::memcpy(to + lane * stride, &v[16 * lane], 16);
}
// The first 8 bytes of all lanes go to `first`, side by side, and their last 8 to `second`.
HEADRACE_INLINE void store_halves(uint8_t* first, uint8_t* second, Vec v) {
  for (int lane = 0; lane < kLanes; ++lane) {
    std::memcpy(first + 8 * lane, &v[16 * lane], 8);
    std::memcpy(second + 8 * lane, &v[16 * lane + 8], 8);
  }
}
// Half a vector of bytes, widened to 16 bits.
HEADRACE_INLINE Vec load_widened(const uint8_t* from) {
  return make<uint16_t>([from](size_t i) { return from[i]; });
}
// A quarter of a vector of bytes, widened to 32 bits.
HEADRACE_INLINE Vec load_widened32(const uint8_t* from) {
  return make<uint32_t>([from](size_t i) { return from[i]; });
}
// Stores past the cache. `to` is aligned to a vector.
HEADRACE_INLINE void stream(void* to, Vec v) { store(to, v); }
// Orders streamed writes before later ones.
HEADRACE_INLINE void finish_streaming() {}

// Arithmetic. It wraps, and shifts keep the sign unless they say otherwise.

HEADRACE_INLINE Vec splat16(int16_t value) {
  return make<int16_t>([value](size_t) { return value; });
}
HEADRACE_INLINE Vec splat32(int32_t value) {
  return make<int32_t>([value](size_t) { return value; });
}
HEADRACE_INLINE Vec bit_and(Vec a, Vec b) {
  return each<uint64_t>(a, b, [](uint64_t x, uint64_t y) { return x & y; });
}
HEADRACE_INLINE Vec bit_or(Vec a, Vec b) {
  return each<uint64_t>(a, b, [](uint64_t x, uint64_t y) { return x | y; });
}
HEADRACE_INLINE Vec add16(Vec a, Vec b) {
  return each<int16_t>(a, b, [](int x, int y) { return x + y; });
}
HEADRACE_INLINE Vec sub16(Vec a, Vec b) {
  return each<int16_t>(a, b, [](int x, int y) { return x - y; });
}
HEADRACE_INLINE Vec mul16(Vec a, Vec b) {
  return each<int16_t>(a, b, [](int x, int y) { return x * y; });
}
// The rounded product with a fraction of 2^15.
HEADRACE_INLINE Vec scale16(Vec a, Vec b) {
  return each<int16_t>(a, b, [](int x, int y) { return (x * y + (1 << 14)) >> 15; });
}
HEADRACE_INLINE Vec add32(Vec a, Vec b) {
  return each<uint32_t>(a, b, [](uint32_t x, uint32_t y) { return x + y; });
}
HEADRACE_INLINE Vec sub32(Vec a, Vec b) {
  return each<uint32_t>(a, b, [](uint32_t x, uint32_t y) { return x - y; });
}
HEADRACE_INLINE Vec clamp32(Vec v, int32_t low, int32_t high) {
  return make<int32_t>([x = as<int32_t>(v), low, high](size_t i) { return std::clamp(x[i], low, high); });
}
// The floats `level * scale + bias`, of levels in 32 bits.
HEADRACE_INLINE Vec scaled_floats(Vec levels, float scale, float bias) {
  return make<float>(
      [x = as<int32_t>(levels), scale, bias](size_t i) { return x[i] * double{scale} + bias; });
}
// `a + factor * (b - a)` in unfused floats, truncated. It must fit 32 bits.
HEADRACE_INLINE Vec mix32(Vec a, Vec b, float factor) {
  return each<int32_t>(a, b, [factor](float x, float y) { return x + factor * (y - x); });
}
// Products of bytes, with neighbours summed into 16 bits. Weights must be below 64.
HEADRACE_INLINE Vec madd8(Vec v, Vec weights) {
  return make<uint16_t>(
      [&](size_t i) { return v[2 * i] * weights[2 * i] + v[2 * i + 1] * weights[2 * i + 1]; });
}
// Products of signed 16-bit elements, with neighbours summed into 32 bits.
HEADRACE_INLINE Vec madd16(Vec a, Vec b) {
  return make<int32_t>([x = as<int16_t>(a), y = as<int16_t>(b)](size_t i) {
    return int64_t{x[2 * i] * y[2 * i]} + x[2 * i + 1] * y[2 * i + 1];
  });
}
HEADRACE_INLINE Vec add_madd16(Vec sums, Vec a, Vec b) { return add32(sums, madd16(a, b)); }
template <int Bits>
HEADRACE_INLINE Vec shift_right_unsigned16(Vec v) {
  return make<uint16_t>([x = as<uint16_t>(v)](size_t i) { return x[i] >> Bits; });
}
template <int Bits>
HEADRACE_INLINE Vec shift_right16(Vec v) {
  return make<int16_t>([x = as<int16_t>(v)](size_t i) { return x[i] >> Bits; });
}
template <int Bits>
HEADRACE_INLINE Vec shift_right32(Vec v) {
  return make<int32_t>([x = as<int32_t>(v)](size_t i) { return x[i] >> Bits; });
}

// Rearranging.

template <class From, class To>
HEADRACE_INLINE Vec pack(Vec a, Vec b, From low, From high) {
  std::array<From, 2 * sizeof(Vec) / sizeof(From)> both;
  store_lanes(reinterpret_cast<uint8_t*>(both.data()), 32, a);
  store_lanes(reinterpret_cast<uint8_t*>(both.data()) + 16, 32, b);
  return make<To>([&](size_t i) { return std::clamp(both[i], low, high); });
}
// a's elements, then b's, saturated to signed 16 bits or to unsigned 8.
HEADRACE_INLINE Vec pack32to16(Vec a, Vec b) { return pack<int32_t, int16_t>(a, b, INT16_MIN, INT16_MAX); }
HEADRACE_INLINE Vec pack16to8(Vec a, Vec b) { return pack<int16_t, uint8_t>(a, b, 0, UINT8_MAX); }
// The same as `pack32to16` after `shift_right32`, by 16 bits or more.
template <int Bits>
HEADRACE_INLINE Vec shift_and_pack32to16(Vec a, Vec b) {
  return pack32to16(shift_right32<Bits>(a), shift_right32<Bits>(b));
}
// All of a's elements, then b's, c's and d's, across lanes, saturated to unsigned 8 bits.
HEADRACE_INLINE Vec pack32to8(Vec a, Vec b, Vec c, Vec d) {
  const auto all = std::bit_cast<std::array<int32_t, sizeof(Vec)>>(std::array{a, b, c, d});
  return make<uint8_t>([&](size_t i) { return std::clamp(all[i], 0, UINT8_MAX); });
}

template <class T, size_t From>
HEADRACE_INLINE Vec zip(Vec a, Vec b) {
  Elements<T> x = as<T>(a), y = as<T>(b), result;
  constexpr size_t kInLane = 16 / sizeof(T);
  for (size_t lane = 0; lane < result.size(); lane += kInLane) {
    for (size_t i = 0; i < kInLane / 2; ++i) {
      result[lane + 2 * i] = x[lane + From + i];
      result[lane + 2 * i + 1] = y[lane + From + i];
    }
  }
  return std::bit_cast<Vec>(result);
}
// a0 b0 a1 b1 ... from the low or the high half.
HEADRACE_INLINE Vec zip_low8(Vec a, Vec b) { return zip<uint8_t, 0>(a, b); }
HEADRACE_INLINE Vec zip_high8(Vec a, Vec b) { return zip<uint8_t, 8>(a, b); }
HEADRACE_INLINE Vec zip_low16(Vec a, Vec b) { return zip<uint16_t, 0>(a, b); }
HEADRACE_INLINE Vec zip_high16(Vec a, Vec b) { return zip<uint16_t, 4>(a, b); }
HEADRACE_INLINE Vec zip_low32(Vec a, Vec b) { return zip<uint32_t, 0>(a, b); }
HEADRACE_INLINE Vec zip_high32(Vec a, Vec b) { return zip<uint32_t, 2>(a, b); }
// a0 a2 b0 b2, and a1 a3 b1 b3.
HEADRACE_INLINE Vec evens32(Vec a, Vec b) { return zip_low32(zip_low32(a, b), zip_high32(a, b)); }
HEADRACE_INLINE Vec odds32(Vec a, Vec b) { return zip_high32(zip_low32(a, b), zip_high32(a, b)); }
// Bytes picked by index. An index of 128 or more gives zero; 16 to 127 are not allowed.
HEADRACE_INLINE Vec shuffle8(Vec v, Vec indices) {
  return make<uint8_t>([&](size_t i) { return indices[i] < 16 ? v[i / 16 * 16 + indices[i]] : 0; });
}
// Picking reaches across a stretch of kPickBytes: a lane, or the whole vector where one instruction can.
inline constexpr int kPickBytes = sizeof(Vec);
// Stretch i comes from `base + offsets[i]`.
HEADRACE_INLINE Vec load_for_picking(const uint8_t* base, const int32_t* offsets) {
  return load(base + offsets[0]);
}
// Bytes picked within each stretch.
HEADRACE_INLINE Vec pick(Vec v, Vec indices) {
  return make<uint8_t>([&](size_t i) { return v[indices[i]]; });
}
// The same, widened to 16 bits. Each of `places` is 0x8000 plus an index.
HEADRACE_INLINE Vec pick_widened(Vec v, Vec places) {
  return make<uint16_t>([&, at = as<uint16_t>(places)](size_t i) { return v[at[i] - 0x8000]; });
}
// Bytes picked from a table of 256.
HEADRACE_INLINE Vec look_up8(const uint8_t* table, Vec indices) {
  return make<uint8_t>([&](size_t i) { return table[indices[i]]; });
}
// The position of the first 0xFF in the whole vector, or its size.
HEADRACE_INLINE int find_ff(Vec v) {
  return static_cast<int>(std::find(v.begin(), v.end(), 0xFF) - v.begin());
}

}  // namespace headrace::HEADRACE_TARGET
