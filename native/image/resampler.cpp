#include "image/resampler.h"

#include <algorithm>

namespace headrace::image {

Box Resampler::prepare(const Pass& pass) {
  size_ = pass.output_size();
  is_upside_down_ = pass.y.flipped;
  x_taps_.compute(kernels_, pass.x, pass.filter);
  y_taps_.compute(kernels_, pass.y, pass.filter);
  if (!x_taps_.copies()) columns_.prepare(x_taps_);
  return {x_taps_.needed().start, y_taps_.needed().start, x_taps_.needed().length, y_taps_.needed().length};
}

void Resampler::start() {
  const int overreach = x_taps_.copies() ? 0 : std::max(columns_.overreach(), 0);
  lacks_slack_ = overreach > static_cast<int>(simd::kSlack);
  blended_ = black_rows(blended_memory_, {x_taps_.needed().length + overreach, 2});
  row_offsets_.resize(y_taps_.padded_length() + 1);
}

// Rows must be whole cache lines, and have no padding.
bool Resampler::can_stream_to(const FloatRows& first) const {
  return !x_taps_.copies() && columns_.can_stream() &&
         Size{x_taps_.visible().length, y_taps_.visible().length} == size_ &&
         size_.width * sizeof(float) % simd::kCacheLine == 0 &&
         reinterpret_cast<uintptr_t>(first.red) % simd::kCacheLine == 0;
}

void Resampler::stream_floats(SourceRows& source, FloatRows rows) {
  float* const origin = rows.red;
  for_each_blended_row(source, [&](int y, const Rows& blended) {
    rows.red = origin + ptrdiff_t{y} * size_.width;
    columns_.stream(blended, rows);
  });
}

}  // namespace headrace::image
