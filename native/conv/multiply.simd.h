// The matrix product, where nearly all of the time goes.
//
// A strip of up to six rows times a panel of filters is summed in registers: each step loads one row of the
// panel, and broadcasts one float of each left row. Left rows may lie anywhere, so the transforms write
// what is fastest for them, and this code, which has loads to spare, fetches the next strip meanwhile.
#pragma once

#include "conv/kernels.h"
#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

using conv::Index;
using conv::kStripRows;

inline constexpr int kPanelVectors = kRegisters / 8;
inline constexpr int kPanel = kPanelVectors * kWidth;

template <int kRows, int kVectors>
struct Sums {
  Floats of[kRows][kVectors] = {};

  // Moves the pointers on by as many steps.
  template <int kSteps>
  HEADRACE_INLINE void add_steps(const float* (&left)[kRows], const float*& right) {
    HEADRACE_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      Floats filters[kVectors];
      HEADRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) filters[v] = load_floats(right + step * kPanel + v * kWidth);
      HEADRACE_UNROLL
      for (int r = 0; r < kRows; ++r) {
        HEADRACE_UNROLL
        for (int v = 0; v < kVectors; ++v) add_product(of[r][v], filters[v], splat(left[r][step]));
      }
    }
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r) left[r] += kSteps;
    right += kSteps * kPanel;
  }

  // Earlier passes are added last: rounding errors then grow with the pass and not with the whole depth.
  HEADRACE_INLINE void add(const float* addend, Index row_stride) {
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      HEADRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) of[r][v] += load_floats(addend + r * row_stride + v * kWidth);
    }
  }

  HEADRACE_INLINE void write(float* to, Index row_stride) const {
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      HEADRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) store_floats(to + r * row_stride + v * kWidth, of[r][v]);
    }
  }
};

// What to fetch while a strip is multiplied.
struct Ahead {
  Index left;         // From this strip to the next.
  Index right;        // From this panel to the strip's share of the next coefficient's.
  Index right_lines;  // Per line of depth.
};

struct PlainStrip {
  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run(const conv::Products& p, const float* left, const float* panel,
                                    float* result, const Ahead& ahead) {
    const float* right = panel;
    const float* rows[kRows];
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      rows[r] = left + r * p.left_row_stride;
      HEADRACE_UNROLL
      for (int i = 0; i < kVectors * kWidth; i += kLineFloats) prefetch(result, r * p.result_row_stride + i);
    }
    Sums<kRows, kVectors> sums;
    const Index left_ahead = ahead.left, right_lines = ahead.right_lines;
    Index right_ahead = ahead.right, depth = p.depth;
    for (; depth >= kLineFloats; depth -= kLineFloats) {
      HEADRACE_UNROLL
      for (int r = 0; r < kRows; ++r) prefetch(rows[r], left_ahead);
      if constexpr (kRows < kStripRows) prefetch(rows[kRows - 1], left_ahead + p.left_row_stride);
      for (Index i = 0; i < right_lines; ++i, right_ahead += kLineFloats) prefetch(panel, right_ahead);
      sums.template add_steps<kLineFloats>(rows, right);
    }
    for (; depth > 0; --depth) sums.template add_steps<1>(rows, right);
    if (p.accumulate) sums.add(result, p.result_row_stride);
    sums.write(result, p.result_row_stride);
  }
};

// Runs the smallest instance of `Strip` that covers `rows` and `columns`, or else a whole panel.
template <class Strip, int kRows = kStripRows, int kVectors = kPanelVectors, class... Arguments>
HEADRACE_INLINE void run_strip(Index rows, Index columns, const Arguments&... arguments) {
  if constexpr (kRows > 1 && kVectors == kPanelVectors) {
    if (rows < kRows) return run_strip<Strip, kRows - 1, kVectors>(rows, columns, arguments...);
  }
  if constexpr (kVectors > 1) {
    if (columns <= (kVectors - 1) * kWidth)
      return run_strip<Strip, kRows, kVectors - 1>(rows, columns, arguments...);
  }
  Strip::template run<kRows, kVectors>(arguments...);
}

// Rows are shared out evenly, since a strip of one or two would wait for its own sums.
struct Strips {
  Index count, least, longer;

  explicit Strips(Index rows)
      : count((rows + kStripRows - 1) / kStripRows), least(rows / count), longer(rows % count) {}
  Index rows(Index strip) const { return least + (strip < longer); }
};

HEADRACE_INLINE void prefetch_some(conv::Prefetches& prefetches) {
  for (Index i = 0; i < prefetches.lines_per_strip && prefetches.next != prefetches.end; ++i) {
    conv::Prefetches::Run& run = *prefetches.next;
    run.floats -= kLineFloats;
    prefetch<Level::second>(run.data, run.floats > 0 ? run.floats : 0);
    prefetches.next += run.floats <= 0;
  }
}

HEADRACE_INLINE void multiply_coefficient(const conv::Products& p, Index e, conv::Prefetches& prefetches) {
  const Strips strips(p.rows[e].count);
  const Index right_lines = p.right_is_cold ? (kPanel + strips.count - 1) / strips.count : 0;
  const Index share = p.depth * kPanel / strips.count;
  const Index next_first = p.rows[e + 1 < p.count ? e + 1 : 0].first;
  for (Index strip = 0, row = p.rows[e].first; strip < strips.count; row += strips.rows(strip++)) {
    const Index rows = strips.rows(strip);
    const Ahead ahead{.left = strip + 1 < strips.count ? rows * p.left_row_stride
                                                       : p.left_step + (next_first - row) * p.left_row_stride,
                      .right = p.right_step + strip * share,
                      .right_lines = right_lines};
    const float* left = p.left + e * p.left_step + row * p.left_row_stride;
    float* result = p.result + e * p.result_step + row * p.result_row_stride;
    for (Index column = 0; column < p.columns; column += kPanel) {
      const float* right = p.right + e * p.right_step + column / kPanel * p.right_panel_stride;
      prefetch_some(prefetches);
      run_strip<PlainStrip>(rows, p.columns - column, p, left, right, result + column, ahead);
    }
  }
}

inline void multiply(const conv::Products& p, conv::Prefetches& prefetches) {
  for (Index e = 0; e < p.count; ++e) {
    if (p.rows[e].count > 0) multiply_coefficient(p, e, prefetches);
  }
}

}  // namespace headrace::HEADRACE_TARGET
