// The input and output transforms of a tile, as two passes of an algorithm's one-dimensional steps.
//
// The half-transformed tile stays in the first-level cache, for as many channels as fit there. Channels are
// the innermost loop, so a pass follows a few streams through memory and not one per pixel.
#pragma once

#include "conv/epilogue.simd.h"
#include "conv/kernels.h"
#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

using conv::Index;

inline constexpr int kHalfwayFloats = 4096;
inline constexpr float kHuge = 1e12f;  // Above any activation, and far below fill values such as 1e20.

template <class Algorithm>
struct Tile {
  static constexpr int kSide = Algorithm::kSide;
  static constexpr int kChunk = kHalfwayFloats / (kSide * kSide) / kLineFloats * kLineFloats;
  static_assert(Algorithm::kCoefficients <= conv::kMostCoefficients);

  // Padded, so that the same pixel of different vectors falls into different sets of the cache.
  struct alignas(64) Halfway {
    Floats tile[kSide][kSide];
    float padding[kLineFloats];
  };

  // Calls the instance of a pass for lines of `length` pixels.
  template <int kLength = kSide, class Pass>
  HEADRACE_INLINE static void with_length(Index length, Pass pass) {
    if constexpr (kLength > Algorithm::kShortest) {
      if (length < kLength) return with_length<kLength - 1>(length, pass);
    }
    pass.template operator()<kLength>();
  }

  static void input(const conv::Patch<const float>& from, conv::Extent size, Index channels, float* to,
                    Index step) {
    Halfway halfway[kChunk / kWidth];
    for (Index start = 0; start < channels; start += kChunk) {
      const Index vectors = (channels - start < kChunk ? channels - start : kChunk) / kWidth;
      with_length(size.rows,
                  [&]<int kRows>() { input_columns<kRows>(from, size.columns, start, vectors, halfway); });
      with_length(size.columns, [&]<int kColumns>() {
        input_rows<kColumns>(halfway, size.rows, vectors, to + start, step);
      });
    }
  }

  template <int kRows>
  static void input_columns(const conv::Patch<const float>& from, Index columns, Index start, Index vectors,
                            Halfway* halfway) {
    alignas(64) static constexpr float kZeros[kChunk] = {};
    for (int j = 0; j < columns; ++j) {
      const bool inside = j >= from.left && j < from.right;
      const Index column = (j - from.left) * from.column_stride + start;
      const float* rows[kRows];
      HEADRACE_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const bool real = inside && i >= from.top && i < from.bottom;
        rows[i] = real ? from.data + ((i - from.top) * from.row_stride + column) : kZeros;
      }
      for (Index v = 0; v < vectors; ++v) {
        Floats pixels[kRows], transformed[kSide] = {};
        HEADRACE_UNROLL
        for (int i = 0; i < kRows; ++i) pixels[i] = load_floats(rows[i] + v * kWidth);
        Algorithm::template input_line<kRows>(pixels, transformed);
        HEADRACE_UNROLL
        for (int i = 0; i < kSide; ++i) {
          if (conv::line_uses(kSide, kRows, i)) halfway[v].tile[i][j] = transformed[i];
        }
      }
    }
  }

  template <int kColumns>
  static void input_rows(const Halfway* halfway, Index rows, Index vectors, float* to, Index step) {
    for (int group = 0; group < Algorithm::kGroups; ++group, to += Algorithm::kGroupSize * step) {
      if (!conv::line_uses(kSide, rows, group)) continue;
      for (Index v = 0; v < vectors; ++v)
        Algorithm::template input_group<kColumns>(halfway[v].tile, group, to + v * kWidth, step);
    }
  }

  static bool output(const float* from, Index step, conv::Extent size, Index filters, const float* bias,
                     const conv::Epilogue& epilogue, const conv::Patch<float>& to) {
    Halfway halfway[kChunk / kWidth];
    Floats squares = {};
    for (Index start = 0; start < filters; start += kChunk) {
      const Index vectors = (filters - start < kChunk ? filters - start : kChunk) / kWidth;
      conv::Patch<float> part = to;
      part.data += start;
      const conv::Epilogue rest = moved(epilogue, start);
      with_length(size.columns, [&]<int kColumns>() {
        output_rows<kColumns>(from + start, step, size.rows, vectors, halfway, part, rest.residual);
      });
      with_length(size.rows, [&]<int kRows>() {
        squares += output_columns<kRows>(halfway, vectors, bias + start, rest, part);
      });
    }
    bool moderate = true;
    for (int lane = 0; lane < kWidth; ++lane) moderate &= squares[lane] < kHuge * kHuge;
    return moderate;
  }

  // Meanwhile fetches the pixels that the next pass will write, and their residual.
  template <int kColumns>
  static void output_rows(const float* from, Index step, Index rows, Index vectors, Halfway* halfway,
                          const conv::Patch<float>& pixels, const float* residual) {
    for (int group = 0; group < Algorithm::kGroups; ++group, from += Algorithm::kGroupSize * step) {
      for (int i = group; i < pixels.bottom; i += Algorithm::kGroups) {
        fetch_row(pixels.data, pixels, i, vectors * kWidth);
        if (residual) fetch_row(residual, pixels, i, vectors * kWidth);
      }
      if (!conv::line_uses(kSide, rows, group)) continue;
      for (Index v = 0; v < vectors; ++v)
        Algorithm::template output_group<kColumns>(from + v * kWidth, step, group, halfway[v].tile);
    }
  }

  HEADRACE_INLINE static void fetch_row(const float* corner, const conv::Patch<float>& to, int row,
                                        Index filters) {
    for (int j = 0; j < to.right; ++j) {
      for (Index i = 0; i < filters; i += kLineFloats) {
        prefetch<Level::second>(corner, row * to.row_stride + j * to.column_stride + i);
      }
    }
  }

  // Returns the sum of the outputs' squares.
  template <int kRows>
  static Floats output_columns(const Halfway* halfway, Index vectors, const float* bias,
                               const conv::Epilogue epilogue, const conv::Patch<float> to) {
    Floats squares = {};
    constexpr int kOutputs = Algorithm::kMostOutputs - (kSide - kRows);
    for (int j = 0; j < to.right; ++j) {
      for (Index v = 0; v < vectors; ++v) {
        Floats sums[kSide] = {}, pixels[kOutputs];
        HEADRACE_UNROLL
        for (int i = 0; i < kSide; ++i) {
          if (conv::line_uses(kSide, kRows, i)) sums[i] = halfway[v].tile[i][j];
        }
        Algorithm::template output_line<kRows>(sums, pixels);
        const Floats offset = load_floats(bias + v * kWidth);
        Floats own_squares = {};  // Apart, so that one column does not wait for the one before.
        HEADRACE_UNROLL
        for (int i = 0; i < kOutputs; ++i) {
          if (i >= to.bottom) break;
          own_squares += pixels[i] * pixels[i];
          const Index place = i * to.row_stride + j * to.column_stride + v * kWidth;
          store_floats(to.data + place, finished(pixels[i] + offset, epilogue, place));
        }
        squares += own_squares;
      }
    }
    return squares;
  }

  static constexpr conv::Transforms kTransforms{.side = kSide,
                                                .shortest = Algorithm::kShortest,
                                                .coefficients = Algorithm::kCoefficients,
                                                .group_size = Algorithm::kGroupSize,
                                                .input = input,
                                                .weights = Algorithm::weights,
                                                .output = output};
};

}  // namespace headrace::HEADRACE_TARGET
