// The direct algorithm's product: strips as in multiply.simd.h, whose left rows are windows of an image.
//
// A network's layers find little in cache. So a strip fetches the next strip's windows, its share of the next
// product's weights, and the place of its own result.
#pragma once

#include "conv/epilogue.simd.h"
#include "conv/multiply.simd.h"

namespace headrace::HEADRACE_TARGET {

inline constexpr int kUnrolledSteps = 8;

// A strip's share of the next product's weights.
struct WeightShare {
  Index ahead;   // From the panel.
  Index floats;  // For each kUnrolledSteps.
};

struct WindowStrip {
  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run(const conv::WindowProduct& p, Index row, Index column,
                                    const WeightShare& share) {
    const float* rows[kRows];
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r) rows[r] = p.image + p.windows[row + r];
    const float* right = p.right + column / kPanel * p.right_panel_stride;
    const Index corner = row * p.result_row_stride + column;
    if (!p.stream) fetch<kRows, kVectors>(p.result + corner, p.result_row_stride);
    if (p.epilogue.residual) fetch<kRows, kVectors>(p.epilogue.residual + corner, p.result_row_stride);

    Sums<kRows, kVectors> sums;
    const float* const panel = right;
    const Index left_ahead = p.windows[row + kRows] - p.windows[row], share_floats = share.floats;
    Index right_ahead = share.ahead;
    for (Index run = 0; run < p.runs; ++run) {
      Index depth = p.depth;
      for (; depth >= kUnrolledSteps; depth -= kUnrolledSteps) {
        HEADRACE_UNROLL
        for (int r = 0; r < kRows; ++r) prefetch(rows[r], left_ahead);
        for (Index i = 0; i < share_floats; i += kLineFloats) prefetch<Level::second>(panel, right_ahead + i);
        right_ahead += share_floats;
        sums.template add_steps<kUnrolledSteps>(rows, right);
      }
      for (; depth > 0; --depth) sums.template add_steps<1>(rows, right);
      HEADRACE_UNROLL
      for (int r = 0; r < kRows; ++r) rows[r] += p.run_stride - p.depth;
    }
    sums.add(p.addend + row * p.addend_row_stride + column, p.addend_row_stride);
    write(sums, p, corner, p.columns - column - (kVectors - 1) * kWidth);
  }

  template <int kRows, int kVectors>
  HEADRACE_INLINE static void fetch(const float* corner, Index row_stride) {
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      HEADRACE_UNROLL
      for (int i = 0; i < kVectors * kWidth; i += kLineFloats) prefetch(corner, r * row_stride + i);
    }
  }

  // The last vector of each row may have fewer lanes.
  template <int kRows, int kVectors>
  HEADRACE_INLINE static void write(Sums<kRows, kVectors>& sums, const conv::WindowProduct& p, Index corner,
                                    Index last_lanes) {
    const conv::Epilogue epilogue = p.epilogue;
    const Index row_stride = p.result_row_stride;
    float* const result = p.result;
    const auto each = [&](auto visit) __attribute__((always_inline)) {
      HEADRACE_UNROLL
      for (int r = 0; r < kRows; ++r) {
        HEADRACE_UNROLL
        for (int v = 0; v < kVectors; ++v)
          visit(sums.of[r][v], corner + r * row_stride + v * kWidth, v + 1 < kVectors ? kWidth : last_lanes);
      }
    };
    if (epilogue.residual)
      each([&](Floats& sum, Index at, Index lanes) { sum += load_first(epilogue.residual + at, lanes); });
    if (epilogue.clamps)
      each([&](Floats& sum, Index, Index) { sum = clamp(sum, epilogue.low, epilogue.high); });
    if (p.stream) {
      each([&](Floats& sum, Index at, Index) { stream_floats(result + at, sum); });
    } else {
      each([&](Floats& sum, Index at, Index lanes) { store_first(result + at, sum, lanes); });
    }
  }
};

inline void multiply_windows(const conv::WindowProduct& p) {
  const Strips strips(p.rows);
  const Index share = p.runs * p.depth * kPanel / strips.count;
  const Index floats = p.right_ahead ? (kUnrolledSteps * kPanel + strips.count - 1) / strips.count : 0;
  for (Index strip = 0, row = 0; strip < strips.count; row += strips.rows(strip++)) {
    const WeightShare next{p.right_ahead + strip * share, floats};
    for (Index column = 0; column < p.columns; column += kPanel) {
      run_strip<WindowStrip>(strips.rows(strip), p.columns - column, p, row, column, next);
    }
  }
}

}  // namespace headrace::HEADRACE_TARGET
