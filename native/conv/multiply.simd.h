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

  // Takes the left rows from `place` on. Moves that and `right` on by as many steps. Vectors
  // beyond the panel come from the next one, which lies `next_panel` floats on.
  template <int kSteps>
  HEADRACE_INLINE void add_steps(const float* const (&left)[kRows], Index& place, const float*& right,
                                 Index next_panel = 0) {
    HEADRACE_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      Floats filters[kVectors];
      HEADRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const float* panel = right + v / kPanelVectors * next_panel;
        filters[v] = load_floats(panel + step * kPanel + v % kPanelVectors * kWidth);
      }
      HEADRACE_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const float value = (left[r] + place)[step];
        if constexpr (kVectors == 1) {
          of[r][0] += filters[0] * value;  // AVX-512 broadcasts and multiplies in one instruction.
        } else {
          HEADRACE_UNROLL
          for (int v = 0; v < kVectors; ++v) add_product(of[r][v], filters[v], splat(value));
        }
      }
    }
    place = opaque(place + kSteps);
    right = opaque(right + kSteps * kPanel);
  }

  // Calls `visit(sum, place, vector)` for each sum, with its place in a matrix.
  template <class T, class Visit>
  HEADRACE_INLINE void with_places(T* row, Index row_stride, Visit visit) {
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r, row = opaque(row + row_stride)) {
      HEADRACE_UNROLL
      for (int v = 0; v < kVectors; ++v) visit(of[r][v], row + v * kWidth, v);
    }
  }

  // Earlier passes are added last: rounding errors then grow with the pass and not with the whole depth.
  HEADRACE_INLINE void add(const float* addend, Index row_stride) {
    with_places(addend, row_stride, [](Floats& sum, const float* from, int) { sum += load_floats(from); });
  }

  HEADRACE_INLINE void write(float* result, Index row_stride) {
    with_places(result, row_stride, [](Floats& sum, float* to, int) { store_floats(to, sum); });
  }
};

template <int kRows, int kVectors>
HEADRACE_INLINE void fetch_strip(const float* row, Index row_stride) {
  HEADRACE_UNROLL
  for (int r = 0; r < kRows; ++r, row = opaque(row + row_stride)) {
    HEADRACE_UNROLL
    for (int i = 0; i < kVectors * kWidth; i += kLineFloats) prefetch(row, i);
  }
}

// What to fetch while a strip is multiplied.
struct Ahead {
  Index left;         // From this strip to the next.
  Index right;        // From this panel to the strip's share of the next coefficient's.
  Index right_lines;  // Per line of depth.
};

// Some of a product's depth. Sums wait in `carry` from one stretch to the next, so that they are rounded
// exactly as if they had stayed in registers.
struct Stretch {
  Index depth;
  bool is_first = true, is_last = true;
  float* carry = nullptr;
};

struct PlainStrip {
  template <int kRows, int kVectors>
  [[gnu::noinline]] static void run(const conv::Products& p, const float* left, const float* panel,
                                    float* result, const Ahead& ahead, const Stretch& stretch) {
    const float* right = panel;
    const float* rows[kRows];
    HEADRACE_UNROLL
    for (int r = 0; r < kRows; ++r) rows[r] = opaque(left + r * p.left_row_stride);
    if (stretch.is_last) fetch_strip<kRows, kVectors>(result, p.result_row_stride);
    Sums<kRows, kVectors> sums;
    if (!stretch.is_first) sums.add(stretch.carry, kPanel);
    const Index left_ahead = ahead.left, right_lines = ahead.right_lines;
    Index right_ahead = ahead.right, depth = stretch.depth, place = 0;
    for (; depth >= kLineFloats; depth -= kLineFloats) {
      HEADRACE_UNROLL
      for (int r = 0; r < kRows; ++r) prefetch(rows[r], opaque(place + left_ahead));
      if constexpr (kRows < kStripRows) prefetch(rows[kRows - 1], place + left_ahead + p.left_row_stride);
      for (Index i = 0; i < right_lines; ++i, right_ahead += kLineFloats) prefetch(panel, right_ahead);
      sums.template add_steps<kLineFloats>(rows, place, right);
    }
    for (; depth > 0; --depth) sums.template add_steps<1>(rows, place, right);
    if (!stretch.is_last) return sums.write(stretch.carry, kPanel);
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

  explicit Strips(Index rows, Index most = kStripRows)
      : count((rows + most - 1) / most), least(rows / count), longer(rows % count) {}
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
      run_strip<PlainStrip>(rows, p.columns - column, p, left, right, result + column, ahead,
                            Stretch{p.depth});
    }
  }
}

// A few rows cannot hide the wait for weights from memory, unless nothing else holds up that stream. So all
// strips take a stretch of the weights that fits the first-level cache, while the next one arrives.
inline constexpr int kFewRows = 5 * kStripRows, kStretchDepth = 4096 / kPanel;

inline void multiply_few_rows(const conv::Products& p, Index e, conv::Prefetches& prefetches) {
  alignas(64) float carry[kFewRows * kPanel];
  const Strips strips(p.rows[e].count);
  const Index right_lines = (kPanel + strips.count - 1) / strips.count;
  Index next = e + 1;
  while (next < p.count && p.rows[next].count == 0) ++next;
  for (Index column = 0; column < p.columns; column += kPanel) {
    const Index panel = column / kPanel * p.right_panel_stride;
    const Index next_panel =
        column + kPanel < p.columns ? p.right_panel_stride : (next - e) * p.right_step - panel;
    for (Index step = 0; step < p.depth; step += kStretchDepth) {
      const bool is_last = step + kStretchDepth >= p.depth;
      const Index depth = is_last ? p.depth - step : kStretchDepth;
      const Index next_stretch = is_last ? next_panel - step * kPanel : depth * kPanel;
      const float* right = p.right + e * p.right_step + panel + step * kPanel;
      for (Index strip = 0, done = 0; strip < strips.count; done += strips.rows(strip++)) {
        const Index row = p.rows[e].first + done;
        const Ahead ahead{.left = is_last ? (next - e) * p.left_step - step : depth,
                          .right = next_stretch + strip * depth * right_lines,
                          .right_lines = right_lines};
        if (is_last) prefetch_some(prefetches);
        run_strip<PlainStrip>(strips.rows(strip), p.columns - column, p,
                              p.left + e * p.left_step + row * p.left_row_stride + step, right,
                              p.result + e * p.result_step + row * p.result_row_stride + column, ahead,
                              Stretch{depth, step == 0, is_last, carry + done * kPanel});
      }
    }
  }
}

inline void multiply(const conv::Products& p, conv::Prefetches& prefetches) {
  for (Index e = 0; e < p.count; ++e) {
    if (p.rows[e].count == 0) continue;
    if (p.right_is_cold && p.rows[e].count <= kFewRows) {
      multiply_few_rows(p, e, prefetches);
    } else {
      multiply_coefficient(p, e, prefetches);
    }
  }
}

}  // namespace headrace::HEADRACE_TARGET
