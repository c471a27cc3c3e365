// What a convolution is given: its arrays, its algorithm, and how to cut the work.
#pragma once

#include <array>
#include <cstddef>

namespace headrace::conv {

using Index = ptrdiff_t;

struct Axis {
  Index size, stride;  // The stride counts floats, and may be zero or negative.
};

// Images, or the filters of a layer, in any layout.
template <class T>
struct Tensor {
  T* data;
  Axis items, channels, rows, columns;

  T* at(Index item, Index channel, Index row, Index column) const {
    return data +
           (item * items.stride + channel * channels.stride + row * rows.stride + column * columns.stride);
  }
  std::array<Index, 4> shape() const { return {items.size, channels.size, rows.size, columns.size}; }
  std::array<Index, 4> strides() const {
    return {items.stride, channels.stride, rows.stride, columns.stride};
  }
  Tensor<const float> constant() const { return {data, items, channels, rows, columns}; }
};

struct Extent {
  Index rows, columns;
};

struct Activation {
  enum class Kind { none, relu, relu6, leaky_relu, silu, hardswish, gelu, gelu_tanh, sigmoid, hardsigmoid };

  Kind kind = Kind::none;
  float negative_slope = 0;  // Of leaky_relu.
};

// output = activation(input ∗ weight + bias + residual)
//
// The output's size decides how far the window moves: whatever it covers outside the input is zero.
struct Problem {
  Tensor<const float> input, weight;
  const float* bias;  // One per filter, or null.
  Tensor<float> output;
  Extent stride;
  Extent padding;  // Above and to the left.
  Extent dilation{1, 1};
  Index groups = 1;
  Tensor<const float> residual{};  // Of the output's shape. Its data may be null.
  Activation activation{};
};

// `direct` takes every layer. The others need stride 1, and neither dilation nor groups.
enum class Algorithm { direct, winograd4, winograd6, winograd8, fourier8, fourier16 };

// Every blocking of positive numbers gives the right result. The caller picks one that suits the caches.
struct Blocking {
  int threads;
  Index tiles;     // In a block. For the direct algorithm a tile is one pixel of the output.
  Index channels;  // Summed in one pass. Rounded up to whole cache lines.
  Index filters;   // Finished together. Rounded up to whole panels.
  // With 0 a thread takes a block of tiles through all filters. Otherwise this many blocks are
  // transformed together, and the threads share out their filters.
  Index shared_blocks;
  // Transforms all weights first. Otherwise each block transforms them anew, a little at a time, in cache.
  bool weights_first;
  // For images too large for the caches. The direct algorithm then writes past them, where the output's
  // layout allows it, and a depthwise layer also fetches its rows ahead of time.
  bool stream_output;
};

}  // namespace headrace::conv
