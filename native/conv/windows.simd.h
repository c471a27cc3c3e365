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

// From a strip's windows to those of the next strip. But windows that lie whole pages apart fall into one set
// of the first-level cache, where two strips would evict each other. Such a strip fetches its own next lines.
HEADRACE_INLINE Index distance_to_fetch(const Index* windows, Index rows) {
  constexpr Index kPageFloats = 1024;
  return (windows[1] - windows[0]) % kPageFloats == 0 ? 2 * kLineFloats : windows[rows] - windows[0];
}

struct WindowStrip {
  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run(const conv::WindowProduct& p, Index row, Index column,
                                    const WeightShare& share) {
    const float* rows[kRows];
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r) rows[r] = opaque(p.image + p.windows[row + r]);
    const float* right = p.right + column / kPanel * p.right_panel_stride;
    const Index corner = row * p.result_row_stride + column;
    if (!p.stream) fetch_strip<kRows, kVectors>(p.result + corner, p.result_row_stride);
    if (p.epilogue.residual) fetch_strip<kRows, kVectors>(p.epilogue.residual + corner, p.result_row_stride);

    Sums<kRows, kVectors> sums;
    const Index left_ahead = distance_to_fetch(p.windows + row, kRows);
    const float* fetched = right + share.ahead;
    for (Index runs = p.runs, place = 0; runs > 0; --runs, place += p.run_stride - p.depth) {
      Index depth = p.depth;
      for (; depth >= kUnrolledSteps; depth = opaque(depth - kUnrolledSteps)) {
        const Index next_strip = opaque(place + left_ahead);
        HEADRACE_UNROLL
        for (int r = 0; r < kRows; ++r) prefetch(rows[r], next_strip);
        for (Index i = 0; i < share.floats; i += kLineFloats) prefetch(fetched, i);
        fetched = opaque(fetched + share.floats);
        sums.template add_steps<kUnrolledSteps>(rows, place, right, p.right_panel_stride);
      }
      for (; depth > 0; --depth) sums.template add_steps<1>(rows, place, right, p.right_panel_stride);
    }
    sums.add(p.addend + row * p.addend_row_stride + column, p.addend_row_stride);
    const Index columns = p.columns - column;
    if (columns >= kVectors * kWidth) return write(sums, p, corner, kWidth);
    write(sums, p, corner, columns % kWidth);
  }

  // The last vector of each row may have fewer lanes.
  template <int kRows, int kVectors>
  HEADRACE_INLINE static void write(Sums<kRows, kVectors>& sums, const conv::WindowProduct& p, Index corner,
                                    Index last_lanes) {
    const conv::Epilogue epilogue = p.epilogue;
    const Index stride = p.result_row_stride;
    const auto lanes = [=](int v) { return v + 1 < kVectors ? kWidth : last_lanes; };
    if (epilogue.residual) {
      sums.with_places(epilogue.residual + corner, stride,
                       [&](Floats& sum, const float* from, int v) { sum += load_first(from, lanes(v)); });
    }
    if (epilogue.clamps) {
      HEADRACE_UNROLL
      for (auto& row : sums.of) {
        HEADRACE_UNROLL
        for (Floats& sum : row) sum = clamp(sum, epilogue.low, epilogue.high);
      }
    }
    if (p.stream) {
      sums.with_places(p.result + corner, stride,
                       [](Floats& sum, float* to, int) { stream_floats(to, sum); });
    } else {
      sums.with_places(p.result + corner, stride,
                       [&](Floats& sum, float* to, int v) { store_first(to, sum, lanes(v)); });
    }
  }
};

// Where a panel is two vectors, a third would be left to a strip of its own, which waits for its few sums.
// Shorter strips take all three at once, in as many registers.
inline constexpr int kWideVectors = 3, kWideRows = 4;

template <int kRows = kWideRows>
HEADRACE_INLINE void run_wide_strip(Index rows, const conv::WindowProduct& p, Index row,
                                    const WeightShare& share) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return run_wide_strip<kRows - 1>(rows, p, row, share);
  }
  WindowStrip::run<kRows, kWideVectors>(p, row, 0, share);
}

inline void multiply_windows(const conv::WindowProduct& p) {
  constexpr bool kMayBeWide = kPanelVectors + 1 == kWideVectors;
  const bool is_wide = kMayBeWide && p.columns > kPanel && p.columns <= kWideVectors * kWidth;
  const Strips strips(p.rows, is_wide ? kWideRows : kStripRows);
  const Index share = p.runs * p.depth * kPanel / strips.count;
  const Index floats = p.right_ahead ? (kUnrolledSteps * kPanel + strips.count - 1) / strips.count : 0;
  for (Index strip = 0, row = 0; strip < strips.count; row += strips.rows(strip++)) {
    const WeightShare next{p.right_ahead + strip * share, floats};
    if constexpr (kMayBeWide) {
      if (is_wide) {
        run_wide_strip(strips.rows(strip), p, row, next);
        continue;
      }
    }
    for (Index column = 0; column < p.columns; column += kPanel) {
      run_strip<WindowStrip>(strips.rows(strip), p.columns - column, p, row, column, next);
    }
  }
}

}  // namespace headrace::HEADRACE_TARGET
