// The vector kernels of the convolution, as a table with one instance per instruction set.
//
// Vectors always run along channels or filters, so a transform is the scalar formula applied to many
// channels at once. Weights are packed in panels: [depth][panel of filters].
#pragma once

#include "conv/problem.h"
#include "conv/ranges.h"
#include "simd/isa.h"

namespace headrace::conv {

inline constexpr int kStripRows = 6;           // Rows of a product that are summed in registers together.
inline constexpr int kMostCoefficients = 382;  // Of any algorithm's tile.

template <class T>
struct Matrix {
  T* data;
  Index row_stride, column_stride;
};

// The part of a tile that lies inside an image whose channels are contiguous. `data` is its first pixel.
template <class T>
struct Patch {
  T* data;
  Index row_stride, column_stride;
  int top, bottom, left, right;  // In the tile's own coordinates.
};

// What a kernel does to its sums while they are still in registers: it adds a residual, and clamps.
struct Epilogue {
  const float* residual = nullptr;  // Laid out as the kernel's result is.
  bool clamps = false;
  float low = 0, high = 0;
};

// Memory that a later phase will need. The multiplication fetches a few lines of it per strip, so that the
// wait for main memory hides behind the arithmetic.
struct Prefetches {
  struct Run {
    const float* data;
    Index floats;
  };

  Run *next, *end;
  Index lines_per_strip;
};

// result[rows × columns] = left[rows × depth] · right[depth × columns], for each of `count` coefficients.
struct Products {
  Index count, depth, columns;
  const Range* rows;  // Those that take part, for each coefficient.
  const float* left;
  Index left_step, left_row_stride;  // A step leads to the next coefficient.
  const float* right;
  Index right_step, right_panel_stride;
  float* result;
  Index result_step, result_row_stride;
  bool accumulate;
  bool right_is_cold;  // It is fetched one coefficient ahead.
};

// One product whose left rows are windows of an image: `runs` runs of `depth` floats each.
struct WindowProduct {
  Index rows, runs, depth, columns;
  const float* image;
  const Index* windows;  // Where each row's window starts, and one more entry.
  Index run_stride;
  const float* right;
  Index right_panel_stride;
  Index right_ahead;  // From these weights to those of the next product, which are fetched meanwhile.
  const float* addend;
  Index addend_row_stride;
  float* result;
  Index result_row_stride;
  Epilogue epilogue;
  bool stream;
};

// A window that moves along one row of a channels-last image, for one row of outputs.
struct SlidingRow {
  Index channels, outputs;
  const float* image;      // The start of the first row under the window that is no padding.
  Index rows, row_stride;  // From there down.
  Index width, pixel_stride;
  Index first_column;               // Of the first window. It is negative in the padding.
  Index columns, stride, dilation;  // Of the window.
  float* result;
  Index result_pixel_stride;
  Index rows_ahead = 0;  // Rows below the window to fetch meanwhile, for an image that is not in cache.
  bool stream = false;   // Writes past the caches. The result's pixels must fill whole lines.
};

// The filters of a depthwise layer, from the row that lies on SlidingRow::image.
struct DepthwiseFilters {
  const float* weights;
  Index panel_stride;
  const float* bias;  // Padded to whole vectors.
};

// Whether a line of `length` pixels has a use for a coefficient, of those that a whole line of `side` has.
[[gnu::always_inline]] constexpr bool line_uses(Index side, Index length, Index coefficient) {
  if (length == side || coefficient == side - 1) return true;
  return coefficient == 0 ? length % 2 == 0 : coefficient < length + length % 2 - 1;
}

// An algorithm that works in tiles: three linear transforms around one product per coefficient. The
// coefficients come in groups, and the weights of one group can be transformed without the others.
//
// Where an image ends, a tile's `size` may be as little as `shortest`. It then has only the coefficients
// whose group its rows use, and whose place in the group its columns use.
struct Transforms {
  int side, shortest, coefficients, group_size;

  // Writes coefficient e of `channels` channels, a multiple of the width, at `to + e * step`.
  void (*input)(const Patch<const float>& from, Extent size, Index channels, float* to, Index step);
  // Turns a panel [channel][row][column][filter] into one panel [channel][filter] per coefficient of `group`.
  void (*weights)(const float* from, Extent kernel, Index channels, int group, float* to, Index step);
  // The reverse of `input`. The patch starts at the tile's corner. Returns whether the sums were moderate:
  // a NaN, an infinity or a huge fill value spoils its whole tile.
  bool (*output)(const float* from, Index step, Extent size, Index filters, const float* bias,
                 const Epilogue& epilogue, const Patch<float>& to);
};

struct Kernels {
  Index width;  // Floats in a vector.
  Index panel;  // Filters in a panel.

  void (*copy)(Matrix<const float> from, Matrix<float> to, Index rows, Index columns);
  void (*multiply)(const Products&, Prefetches&);
  void (*multiply_windows)(const WindowProduct&);
  void (*finish_writes)();
  void (*depthwise)(const SlidingRow&, const DepthwiseFilters&, const Epilogue&);
  // values = activation(values + residual), in any layout. The residual's data may be null.
  void (*activate)(Matrix<float> values, Matrix<const float> residual, Index rows, Index columns, Activation);
  void (*max_pool)(const SlidingRow&);
  // Writes the mean of each channel of a channels-last image.
  void (*average)(const Patch<const float>& image, Index channels, float* to);
  Transforms winograd4, winograd6, winograd8, winograd8_for_5x5, fourier8, fourier16;

  static const Kernels& of(simd::ScalarTag);
  static const Kernels& of(simd::Avx2Tag);
  static const Kernels& of(simd::Avx512Tag);
  static const Kernels& of(simd::NeonTag);
};

}  // namespace headrace::conv
