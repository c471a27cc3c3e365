#include "image/transformer.h"

#include <algorithm>

namespace headrace::image {
namespace {

Rows readable(const MutableRows& rows) { return {rows[0], rows[1], rows[2]}; }

// A black row of each channel, with slack after each.
Planes black_row(system::Scratch& memory, int width) {
  const int padded =
      simd::round_up(width + static_cast<int>(simd::kSlack), static_cast<int>(simd::kCacheLine));
  const Planes row = allocate_planes(memory, {padded, 1});
  std::fill_n(row.origin[0], size_t{kChannels} * padded, 0);
  return row;
}

void copy_rows(const Rows& from, int width, const MutableRows& to) {
  for (int c = 0; c < kChannels; ++c) std::copy_n(from[c], width, to[c]);
}

}  // namespace

Box Transformer::plan(Size image, Random random) {
  passes_ = plan_passes(recipe_, image, random);
  return compute_taps(passes_.front());
}

Box Transformer::compute_taps(const Pass& pass) {
  x_taps_.compute(pass.x, pass.filter);
  y_taps_.compute(pass.y, pass.filter);
  return {x_taps_.needed().start, y_taps_.needed().start, x_taps_.needed().length, y_taps_.needed().length};
}

void Transformer::run(Planes source, std::span<uint8_t> output) {
  for (size_t i = 0; i + 1 < passes_.size(); ++i) {
    const Size size = passes_[i].output_size();
    const Planes result = allocate_planes(between_passes_[i % 2], size);
    run_pass(size, source, [&](int y, const Rows& row) { copy_rows(row, size.width, result.row(y)); });
    const Box needed = compute_taps(passes_[i + 1]);
    source = result.from(needed.x, needed.y);
  }

  const Size size = output_size();
  const size_t width = size.width;
  if (recipe_.to_float) {
    auto* floats = reinterpret_cast<float*>(output.data());
    run_pass(size, source, [&](int y, const Rows& row) {
      kernels_.write_floats(row, size.width, *recipe_.to_float, floats + y * width, size.pixels());
    });
    kernels_.finish_writes();
  } else {
    run_pass(size, source, [&](int y, const Rows& row) {
      kernels_.write_packed(row, size.width, output.data() + y * width * kChannels);
    });
  }
}

template <class Sink>
void Transformer::run_pass(Size size, const Planes& source, Sink write_row) {
  const Range columns = x_taps_.visible(), rows = y_taps_.visible();
  const int source_width = x_taps_.needed().length;
  const bool blends_columns = !x_taps_.copies(), pads_columns = columns.length != size.width;
  if (blends_columns) columns_.prepare(x_taps_);
  const MutableRows tall =
      black_row(tall_row_, source_width + (blends_columns ? ColumnBlender::overreach(x_taps_) : 0)).origin;
  const Planes finished = black_row(finished_row_, size.width);
  const MutableRows inside = finished.from(columns.start, 0).origin;

  for (int y = 0; y < size.height; ++y) {
    if (y < rows.start || y >= rows.end()) {
      write_row(y, readable(finished.origin));
    }
  }

  for (int y = 0; y < rows.length; ++y) {
    Rows row = readable(tall);
    if (!y_taps_.copies()) {
      kernels_.blend_rows(source.from(0, y_taps_.start(y)), y_taps_.weights(y), source_width, tall);
    } else if (blends_columns) {
      copy_rows(readable(source.row(y)), source_width, tall);  // The source has no room for the overreach.
    } else {
      row = readable(source.row(y));
    }

    if (blends_columns) {
      columns_.blend(kernels_, row, inside);
    } else if (pads_columns) {
      copy_rows(row, columns.length, inside);
    }
    write_row(rows.start + y, blends_columns || pads_columns ? readable(finished.origin) : row);
  }
}

}  // namespace headrace::image
