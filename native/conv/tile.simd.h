// The input and output transforms of a tile, as two passes of an algorithm's one-dimensional steps.
//
// The half-transformed tile stays in the first-level cache, for as many channels as fit there. Channels are
// the innermost loop, so a pass follows a few streams through memory and not one per pixel.
#pragma once

#include "conv/kernels.h"
#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

using conv::Index;

inline constexpr int kHalfwayFloats = 4096;

template <class Algorithm>
struct Tile {
  static constexpr int kSide = Algorithm::kSide;
  static constexpr int kChunk = kHalfwayFloats / (kSide * kSide) / kLineFloats * kLineFloats;

  // Padded, so that the same pixel of different vectors falls into different sets of the cache.
  struct alignas(64) Halfway {
    Floats tile[kSide][kSide];
    float padding[kLineFloats];
  };

  static void input(const conv::Patch<const float>& from, Index channels, float* to, Index step) {
    alignas(64) static constexpr float kZeros[kChunk] = {};
    Halfway halfway[kChunk / kWidth];
    for (Index start = 0; start < channels; start += kChunk) {
      const Index vectors = (channels - start < kChunk ? channels - start : kChunk) / kWidth;
      for (int j = 0; j < kSide; ++j) {
        const bool inside = j >= from.left && j < from.right;
        const Index column = (j - from.left) * from.column_stride + start;
        const float* rows[kSide];
        HEADRACE_UNROLL
        for (int i = 0; i < kSide; ++i) {
          const bool real = inside && i >= from.top && i < from.bottom;
          rows[i] = real ? from.data + ((i - from.top) * from.row_stride + column) : kZeros;
        }
        for (Index v = 0; v < vectors; ++v) {
          Floats pixels[kSide], transformed[kSide];
          HEADRACE_UNROLL
          for (int i = 0; i < kSide; ++i) pixels[i] = load_floats(rows[i] + v * kWidth);
          Algorithm::input_column(pixels, transformed);
          HEADRACE_UNROLL
          for (int i = 0; i < kSide; ++i) halfway[v].tile[i][j] = transformed[i];
        }
      }
      for (int group = 0; group < Algorithm::kGroups; ++group) {
        float* first = to + group * Algorithm::kGroupSize * step + start;
        for (Index v = 0; v < vectors; ++v)
          Algorithm::input_group(halfway[v].tile, group, first + v * kWidth, step);
      }
    }
  }

  // The first pass fetches the pixels that the second will write.
  HEADRACE_INLINE static void fetch_row(const conv::Patch<float>& to, int row, Index start, Index count) {
    for (int j = 0; j < to.right; ++j) {
      for (Index i = start; i < start + count; i += kLineFloats) {
        prefetch<Level::second>(to.data, row * to.row_stride + j * to.column_stride + i);
      }
    }
  }

  static void output(const float* from, Index step, Index filters, const float* bias,
                     const conv::Patch<float>& to) {
    Halfway halfway[kChunk / kWidth];
    for (Index start = 0; start < filters; start += kChunk) {
      const Index count = filters - start < kChunk ? filters - start : kChunk, vectors = count / kWidth;
      for (int group = 0; group < Algorithm::kGroups; ++group) {
        const float* first = from + group * Algorithm::kGroupSize * step + start;
        for (int i = group; i < to.bottom; i += Algorithm::kGroups) fetch_row(to, i, start, count);
        for (Index v = 0; v < vectors; ++v)
          Algorithm::output_group(first + v * kWidth, step, group, halfway[v].tile);
      }
      for (int j = 0; j < to.right; ++j) {
        for (Index v = 0; v < vectors; ++v) {
          Floats sums[kSide], pixels[Algorithm::kMostOutputs];
          HEADRACE_UNROLL
          for (int i = 0; i < kSide; ++i) sums[i] = halfway[v].tile[i][j];
          Algorithm::output_column(sums, pixels);
          const Floats offset = load_floats(bias + start + v * kWidth);
          float* column = to.data + j * to.column_stride + start + v * kWidth;
          HEADRACE_UNROLL
          for (int i = 0; i < Algorithm::kMostOutputs; ++i) {
            if (i < to.bottom) store_floats(column + i * to.row_stride, pixels[i] + offset);
          }
        }
      }
    }
  }

  static constexpr conv::Transforms kTransforms{.side = kSide,
                                                .coefficients = Algorithm::kCoefficients,
                                                .group_size = Algorithm::kGroupSize,
                                                .input = input,
                                                .weights = Algorithm::weights,
                                                .output = output};
};

}  // namespace headrace::HEADRACE_TARGET
