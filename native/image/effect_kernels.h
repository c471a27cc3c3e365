// The inner loops of the effects, compiled once per instruction set. All give the same bytes.
#pragma once

#include <cstdint>

#include "image/effects.h"
#include "simd/isa.h"

namespace headrace::image {

inline constexpr int kBlurWeightBits = 15, kBlurFraction = 6;

// One side of a symmetric kernel: the weight of the pair of pixels at each distance. The centre is its own
// pair.
struct BlurTaps {
  const int16_t* weights;
  int radius;
};

inline constexpr int kBicubicMargin = 2;

// An image as one word per pixel, with red in the lowest byte. A row and two words of the fill follow.
// For bicubic sampling, its edges are repeated on all sides by a margin that `size` does not count.
struct WordImage {
  const uint32_t* data;
  Size size;
};

// Where one row of a warp samples: at ((x0 + i dx) / w, (y0 + i dy) / w), with w = w0 + i dw.
struct RowMapping {
  float x0, dx, y0, dy, w0, dw;
};

struct EffectKernels {
  // These change `count` levels or pixels in place.
  void (*blend_with_level)(uint8_t* levels, ptrdiff_t count, int level, float factor);
  void (*look_up)(uint8_t* levels, ptrdiff_t count, const uint8_t* table);
  void (*keep_bits)(uint8_t* levels, ptrdiff_t count, uint8_t mask);
  void (*invert_from)(uint8_t* levels, ptrdiff_t count, uint8_t threshold);
  void (*saturate)(const MutableRows& pixels, ptrdiff_t count, float factor);
  void (*turn_hue)(const MutableRows& pixels, ptrdiff_t count, float turns);
  void (*scale_floats)(const float* from, ptrdiff_t count, float scale, float bias, float* to);
  void (*add_weighted)(const uint8_t* levels, ptrdiff_t count, float weight, float* sums);
  void (*truncate)(const float* sums, ptrdiff_t count, uint8_t* levels);

  uint64_t (*sum_grey)(const MutableRows& pixels, ptrdiff_t count);
  void (*widen_range)(const uint8_t* levels, ptrdiff_t count, uint8_t& low, uint8_t& high);

  // `from` is a row with one above and one below it. Its first and last pixel are not written.
  void (*sharpen)(const uint8_t* from, ptrdiff_t stride, int width, float factor, uint8_t* to);
  // `rows` points at the middle one. Both read and write up to simd::kSlack bytes past the end.
  void (*blur_down)(const uint8_t* const* rows, const BlurTaps& taps, int width, int16_t* to);
  void (*blur_across)(const int16_t* from, const BlurTaps& taps, int width, uint8_t* to);

  // It writes up to simd::kSlack bytes past the end.
  void (*sample)(const WordImage& from, const RowMapping& mapping, Filter filter, int width, uint32_t* to);
  // It reads up to simd::kSlack pixels past the end, and writes as many words. The others stay within theirs.
  void (*join_words)(const MutableRows& from, ptrdiff_t count, uint32_t* to);
  void (*split_words)(const uint32_t* from, ptrdiff_t count, const MutableRows& to);
  void (*words_from_packed)(const uint8_t* from, ptrdiff_t count, uint32_t* to);
  void (*words_to_packed)(const uint32_t* from, ptrdiff_t count, uint8_t* to);
  void (*mirror_packed)(const uint8_t* from, ptrdiff_t count, uint8_t* to);

  static const EffectKernels& of(simd::ScalarTag);
  static const EffectKernels& of(simd::Avx2Tag);
  static const EffectKernels& of(simd::NeonTag);
};

}  // namespace headrace::image
