// Copies a matrix between any two layouts. This is how planar images and weights become channels-last.
#pragma once

#include "conv/kernels.h"
#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

using conv::Index;

HEADRACE_INLINE void transpose_quads(const float* from, Index from_stride, float* to, Index to_stride) {
  Quad rows[4];
  HEADRACE_UNROLL
  for (int i = 0; i < 4; ++i) rows[i] = load_floats<Quad>(from + i * from_stride);
  const Quad low01 = shuffle<0, 4, 1, 5>(rows[0], rows[1]), high01 = shuffle<2, 6, 3, 7>(rows[0], rows[1]);
  const Quad low23 = shuffle<0, 4, 1, 5>(rows[2], rows[3]), high23 = shuffle<2, 6, 3, 7>(rows[2], rows[3]);
  store_quad(to, shuffle<0, 1, 4, 5>(low01, low23));
  store_quad(to + to_stride, shuffle<2, 3, 6, 7>(low01, low23));
  store_quad(to + 2 * to_stride, shuffle<0, 1, 4, 5>(high01, high23));
  store_quad(to + 3 * to_stride, shuffle<2, 3, 6, 7>(high01, high23));
}

// The last quad of a side that is no multiple of four overlaps the one before it.
HEADRACE_INLINE Index quad_start(Index wanted, Index size) { return wanted + 4 <= size ? wanted : size - 4; }

// Both sides are at least 4, and `rows` are those of `from`. Rows that lie far apart go a cache line's worth
// at a time, so that few are open at once. Close ones go many at a time, which writes `to` in long streams.
inline void transpose(const float* from, Index from_stride, float* to, Index to_stride, Index rows,
                      Index columns) {
  constexpr Index kClose = 128, kLongBand = 1024;
  const Index band_size = from_stride <= kClose && to_stride > kClose ? kLongBand : kLineFloats;
  for (Index band = 0; band < rows; band += band_size) {
    const Index band_end = band + band_size < rows ? band + band_size : rows;
    for (Index j = 0; j < columns; j += 4) {
      const Index column = quad_start(j, columns);
      for (Index i = band; i < band_end; i += 4) {
        const Index row = quad_start(i, rows);
        transpose_quads(from + row * from_stride + column, from_stride, to + column * to_stride + row,
                        to_stride);
      }
    }
  }
}

// Three planes, of at least 4 pixels, become pixels of three channels: the input of a network's first layer.
inline void interleave_three(const float* from, Index plane_stride, float* to, Index pixels) {
  for (Index i = 0; i < pixels; i += 4) {
    const Index pixel = quad_start(i, pixels);
    const Quad red = load_floats<Quad>(from + pixel), green = load_floats<Quad>(from + plane_stride + pixel),
               blue = load_floats<Quad>(from + 2 * plane_stride + pixel);
    store_quad(to + 3 * pixel, shuffle<0, 1, 4, 2>(shuffle<0, 4, 1, 1>(red, green), blue));
    store_quad(to + 3 * pixel + 4, shuffle<0, 5, 1, 2>(shuffle<5, 2, 6, 6>(red, green), blue));
    store_quad(to + 3 * pixel + 8, shuffle<6, 0, 1, 7>(shuffle<3, 7, 7, 7>(red, green), blue));
  }
}

HEADRACE_INLINE void copy_run(const float* from, float* to, Index count) {
  for (Index i = 0; i < count; i += kWidth) store_first(to + i, load_first(from + i, count - i), count - i);
}

inline void copy(conv::Matrix<const float> from, conv::Matrix<float> to, Index rows, Index columns) {
  const bool alike = from.column_stride == 1 && to.column_stride == 1;
  if (alike && from.row_stride == columns && to.row_stride == columns) {
    columns *= rows;
    rows = 1;
  }
  const bool has_quads = rows >= 4 && columns >= 4;
  if (alike && columns > 1) {
    for (Index i = 0; i < rows; ++i) {
      copy_run(from.data + i * from.row_stride, to.data + i * to.row_stride, columns);
    }
  } else if (has_quads && from.column_stride == 1 && to.row_stride == 1) {
    transpose(from.data, from.row_stride, to.data, to.column_stride, rows, columns);
  } else if (has_quads && from.row_stride == 1 && to.column_stride == 1) {
    transpose(from.data, from.column_stride, to.data, to.row_stride, columns, rows);
  } else if (rows >= 4 && columns == 3 && from.row_stride == 1 && to.column_stride == 1 &&
             to.row_stride == 3) {
    interleave_three(from.data, from.column_stride, to.data, rows);
  } else {
    for (Index j = 0; j < columns; ++j) {
      for (Index i = 0; i < rows; ++i) {
        to.data[i * to.row_stride + j * to.column_stride] =
            from.data[i * from.row_stride + j * from.column_stride];
      }
    }
  }
}

}  // namespace headrace::HEADRACE_TARGET
