// Computes the points at which one row of a warp samples its source.
#pragma once

#include "image/colour.simd.h"

namespace headrace::HEADRACE_TARGET {

// A row is sampled in chunks, in separate loops, since only the one that loads the taps cannot be vectorised.
inline constexpr int kChunk = 256;

// Calls `visit(i, x, y, inside)` with each point moved into the image, which needs no branch even for NaN.
template <bool kPerspective, class Visit>
HEADRACE_INLINE void for_each_point(const image::RowMapping mapping, image::Size size, int start, int count,
                                    Visit visit) {
  const float width = size.width, height = size.height;
  for (int i = 0; i < count; ++i) {
    const float at = start + i, w = kPerspective ? mapping.w0 + at * mapping.dw : 1;
    const float x = (mapping.x0 + at * mapping.dx) / w, y = (mapping.y0 + at * mapping.dy) / w;
    visit(i, least(most(x, 0.f), width), least(most(y, 0.f), height),
          (x >= 0) & (x < width) & (y >= 0) & (y < height));
  }
}

}  // namespace headrace::HEADRACE_TARGET
