// Resizes or pads an image, one row of output at a time: source rows are blended vertically into one row of
// the source's width, the blended row, which is then resized horizontally.
#pragma once

#include <vector>

#include "image/column_blender.h"
#include "image/source_rows.h"
#include "image/taps.h"

namespace headrace::image {

class Resampler {
 public:
  explicit Resampler(const Kernels& kernels) : kernels_(kernels), columns_(kernels) {}

  // Returns the part of the source that the pass needs.
  Box prepare(const Pass& pass);

  // How many source rows must be at hand together.
  int rows_at_once() const { return y_taps_.copies() ? 2 : y_taps_.padded_length(); }

  // Calls `write_row(y, rows)` for each row of output, in any order.
  template <class Sink>
  void run(SourceRows& source, Sink write_row);

  // Whether `stream_floats` can do this pass.
  bool can_stream_to(const FloatRows& first) const;
  // Makes the three planes of floats whose first rows are given, with no rows of bytes in between.
  void stream_floats(SourceRows& source, FloatRows rows);

 private:
  void start();
  Rows blend_down(SourceRows& source, int y, const MutableRows& to);
  template <class Sink>
  void for_each_blended_row(SourceRows& source, Sink finish_row);

  const Kernels& kernels_;
  Size size_;
  bool is_upside_down_ = false;
  Taps x_taps_, y_taps_;
  ColumnBlender columns_;
  std::vector<ptrdiff_t> row_offsets_;
  bool lacks_slack_ = false;  // A source row's slack is less than blending across reads.
  Planes blended_;            // Two rows.
  system::Scratch blended_memory_, finished_memory_;
};

template <class Sink>
void Resampler::run(SourceRows& source, Sink write_row) {
  const Range columns = x_taps_.visible(), rows = y_taps_.visible();
  const Planes finished = black_rows(finished_memory_, {size_.width, 1});
  const Rows whole = readable(finished.origin);
  const MutableRows inside = finished.from(columns.start, 0).origin;
  for (int y = 0; y < size_.height; ++y) {
    if (y < rows.start || y >= rows.end()) write_row(y, whole);
  }
  for_each_blended_row(source, [&](int y, const Rows& blended) {
    if (x_taps_.copies() && columns.length == size_.width) return write_row(rows.start + y, blended);
    if (x_taps_.copies()) {
      copy_rows(blended, columns.length, inside);
    } else {
      columns_.blend(blended, inside);
    }
    write_row(rows.start + y, whole);
  });
}

// Blending across cannot load a blended row until its stores have reached the cache, and those queue behind
// the slow stores to the batch. So each blended row is made a turn early.
template <class Sink>
void Resampler::for_each_blended_row(SourceRows& source, Sink finish_row) {
  start();
  const int count = y_taps_.visible().length;
  // The source is read from top to bottom, so a flip fills the output from the bottom.
  const auto output_at = [&](int i) { return is_upside_down_ ? count - 1 - i : i; };
  const MutableRows buffers[] = {blended_.row(0), blended_.row(1)};
  Rows blended[2];
  for (int i = 0; i <= count; ++i) {
    if (i < count) blended[i % 2] = blend_down(source, output_at(i), buffers[i % 2]);
    if (i > 0) finish_row(output_at(i - 1), blended[(i - 1) % 2]);
  }
}

inline Rows Resampler::blend_down(SourceRows& source, int y, const MutableRows& to) {
  const int width = x_taps_.needed().length;
  if (y_taps_.copies()) {
    if (!lacks_slack_) return readable(source.row(y));
    copy_rows(readable(source.row(y)), width, to);
    return readable(to);
  }
  // An odd count of weights is followed by a zero, for which the last row serves again.
  const std::span<const int16_t> weights = y_taps_.weights(y);
  source.locate(y_taps_.start(y), {row_offsets_.data(), weights.size()});
  row_offsets_[weights.size()] = row_offsets_[weights.size() - 1];
  const RowTaps taps{static_cast<int>(weights.size() + 1) / 2, row_offsets_.data(), weights.data()};
  kernels_.blend_rows(source.planes().origin, taps, width, to);
  return readable(to);
}

}  // namespace headrace::image
