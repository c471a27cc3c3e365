// The inner loops of resizing and of writing a batch, compiled once per instruction set.
// Each handles one row of all three channels. Rows of bytes may be read and written simd::kSlack past their
// end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "image/planes.h"
#include "simd/isa.h"

namespace headrace::image {

inline constexpr int kWeightBits = 14;

// Horizontal weights, laid out for byte shuffles. A quad is four neighbouring outputs. Their first two
// taps all lie within 16 bytes of the row, and so does each further pair, two bytes on.
struct Quads {
  static constexpr int kOutputs = 4;
  static constexpr int kMultiple = 16;  // Of the count, so that the widest vector of outputs is whole quads.

  int count, pairs;
  const int32_t* starts;    // By quad: the first of its 16 bytes.
  const uint8_t* shuffles;  // By quad, 16 each: picks a pair of taps per output, widened to 16 bits.
  const int16_t* weights;   // By pair and then by quad, 8 each.
  bool holds_two_pairs;     // Whether the 16 bytes also hold the next pair of taps.
};

// Horizontal weights for a reduction so strong that a quad does not fit 16 bytes.
struct WideTaps {
  static constexpr int kMultiple = 32;  // Of the length.

  int count, length;
  const int32_t* starts;
  const int16_t* weights;  // By output.
};

// Writes float32 as one dtype.
struct FloatWriter {
  void (*plane)(const float* from, ptrdiff_t count, void* to);
  // Interleaves three planes of `count` floats, which follow each other.
  void (*pack)(const float* from, ptrdiff_t count, void* to);
};

struct Kernels {
  // The weighted sum of rows, starting at the first of `source`. An odd count of weights is followed by a
  // zero.
  void (*blend_rows)(const Planes& source, std::span<const int16_t> weights, int width,
                     const MutableRows& to);
  void (*blend_quads)(const Rows& from, const Quads& quads, const MutableRows& to);
  void (*blend_wide)(const Rows& from, const WideTaps& taps, const MutableRows& to);

  void (*mirror)(const Rows& from, int width, const MutableRows& to);

  // These touch exactly `width` pixels, since the next bytes may be another thread's, or nobody's.
  void (*split_packed)(const uint8_t* from, int width, const MutableRows& to);
  void (*write_packed)(const Rows& from, int width, uint8_t* to);
  // One channel's `level * scale + bias`. Streaming goes past the caches.
  void (*store_floats)(const uint8_t* from, int width, float scale, float bias, float* to);
  void (*stream_floats)(const uint8_t* from, int width, float scale, float bias, float* to);
  // Call it before handing floats to another thread.
  void (*finish_writes)();
  FloatWriter float32, float16, bfloat16;

  static const Kernels& of(simd::ScalarTag);
  static const Kernels& of(simd::Avx2Tag);
  static const Kernels& of(simd::Avx512Tag);
  static const Kernels& of(simd::NeonTag);
};

}  // namespace headrace::image
