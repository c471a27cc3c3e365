// Copies a rectangle of pixels from one layout to another.
#pragma once

#include "conv/kernels.h"

namespace headrace::conv {

template <class T>
struct Pixels {
  T* data;
  Index row_stride, column_stride, channel_stride;

  bool has_no_gaps(Index columns) const { return row_stride == columns * column_stride; }
  Matrix<T> row(Index index) const { return {data + index * row_stride, column_stride, channel_stride}; }
};

// Those of one image, from a place on.
template <class T>
Pixels<T> pixels_at(const Tensor<T>& images, Index item, Index channel, Index row, Index column) {
  return {images.at(item, channel, row, column), images.rows.stride, images.columns.stride,
          images.channels.stride};
}

inline void copy_pixels(const Kernels& kernels, Pixels<const float> from, Pixels<float> to, Extent size,
                        Index channels) {
  if (from.has_no_gaps(size.columns) && to.has_no_gaps(size.columns)) size = {1, size.rows * size.columns};
  for (Index row = 0; row < size.rows; ++row)
    kernels.copy(from.row(row), to.row(row), size.columns, channels);
}

}  // namespace headrace::conv
