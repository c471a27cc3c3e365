// The inner loops of resizing and of writing a batch, compiled once per instruction set.
// Each handles one row of all three channels. Rows of bytes may be read and written simd::kSlack past their
// end.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/effects.h"
#include "image/planes.h"
#include "simd/isa.h"

namespace headrace::image {

inline constexpr int kWeightBits = 14;

// Asks for the windows and weights of a run of outputs along one axis.
struct WeightRequest {
  static constexpr int kMostOutputs = 64;

  double step;    // From one output to the next, in source pixels.
  double shrink;  // From source pixels to the filter's units.
  double reach;   // The filter's radius, in source pixels.
  int source_length;
  int first, count;
  double* room;           // For one number per output and tap.
  int *starts, *lengths;  // By output.
  int16_t* weights;       // Each output's are `stride` after the last one's.
  ptrdiff_t stride;
};

// The vertical weights of one row of output, in pairs.
struct RowTaps {
  int pairs;
  const ptrdiff_t* offsets;  // Of each source row.
  const int16_t* weights;
};

// Horizontal weights are laid out for a multiple of this many outputs, which is the widest vector of them.
inline constexpr int kOutputMultiple = 64;

// Horizontal weights for picking bytes out of a vector. A group is `Kernels::pick_bytes / 4` neighbouring
// outputs. Their first two taps all lie within `pick_bytes` of the row, and so does each further pair, two
// bytes on.
struct NarrowTaps {
  static constexpr uint16_t kWiden = 0x8000;  // Is added to each place, as `pick_widened` wants.

  int outputs, count, pairs;  // `count` is `outputs` rounded up.
  const int32_t* starts;      // By group: the first of its bytes.
  const uint16_t* places;     // By output, 2 each: where its first pair of taps lies among those bytes.
  const int16_t* weights;     // By pair and then by output, 2 each.
  bool holds_two_pairs;       // Whether a group's bytes also hold the next pair of taps.
};

// Horizontal weights for a reduction so strong that a group does not fit its bytes. Slots hold first every
// fourth output from the first on, then every fourth from the second on, and so on.
struct WideTaps {
  static constexpr int kMultiple = 16;  // Of the length.

  int outputs, count, length;
  const int32_t* starts;   // By slot.
  const int16_t* weights;  // By run of 8 taps and then by slot, 8 each.
};

// One row in each of three planes of floats, which are to be `level * scale + bias`.
struct FloatRows {
  float* red;
  ptrdiff_t plane_length;
  std::array<float, kChannels> scale, bias;
};

// Writes float32 as one dtype.
struct FloatWriter {
  void (*plane)(const float* from, ptrdiff_t count, void* to);
  // Interleaves three planes of `count` floats, which follow each other.
  void (*pack)(const float* from, ptrdiff_t count, void* to);
};

struct Kernels {
  int pick_bytes;  // How far apart the bytes may lie that one instruction picks from.

  void (*weigh)(Filter filter, const WeightRequest& job);
  void (*blend_rows)(const MutableRows& from, const RowTaps& taps, int width, const MutableRows& to);
  void (*blend_narrow)(const Rows& from, const NarrowTaps& taps, const MutableRows& to);
  // The same past the caches, into rows that are whole cache lines.
  void (*stream_narrow)(const Rows& from, const NarrowTaps& taps, const FloatRows& to);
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
