#include "jpeg/multiscan/decoder.h"

#include <algorithm>
#include <stdexcept>

namespace headrace::jpeg::multiscan {

using image::Box;

Decoder::Decoder(simd::Isa isa, std::shared_ptr<CropBuffer> crop)
    : kernels_(simd::kernels_for<jpeg::Kernels>(isa)),
      crop_(std::move(crop)),
      cursors_(simd::kernels_for<Kernels>(isa), script_) {}

bool Decoder::open(std::span<const uint8_t> file) { return script_.read(file, kernels_); }

std::optional<Decoder::IndexedCrop> Decoder::decode_and_index(Box box) {
  const Frame& frame = script_.frame();
  const Columns columns(frame);
  cursors_.start({0, frame.mcus_across()});
  writer_.start(columns.count, script_.scans().size());
  if (script_.is_unusual()) {
    for (int y = 0; y < frame.mcus_down(); ++y) cursors_.check_row(y, {}, columns, writer_);
    return std::nullopt;
  }

  const Box mcus = mcus_for(frame, box);
  allocate_window(mcus, 0, mcus.height);
  for (int y = 0; y < frame.mcus_down(); ++y) {
    const bool is_wanted = y >= mcus.y && y < mcus.y + mcus.height;
    cursors_.check_row(y, is_wanted ? wanted_ : Span{}, columns, writer_);
    if (is_wanted) cursors_.reconstruct(written_, crop_->window(), y - mcus.y);
  }
  return IndexedCrop{crop_->to_rgb(kernels_, frame, box), writer_.finish()};
}

image::Planes Decoder::decode(Box box, std::span<const SeekPoint> index) {
  const Box mcus = mcus_for(script_.frame(), box);
  seek(mcus, index, mcus.height);
  for (int y = 0; y < mcus.height; ++y) decode_next_row(y);
  return crop_->to_rgb(kernels_, script_.frame(), box);
}

image::RowReader& Decoder::decode_rows(Box box, std::span<const SeekPoint> index) {
  const Box mcus = mcus_for(script_.frame(), box);
  seek(mcus, index, 1);
  decode_next_row(0);
  unread_ = box;
  end_row_ = mcus.y + mcus.height;
  return *this;
}

void Decoder::read(int count, const image::Planes& to) {
  const Frame& frame = script_.frame();
  for (int done = 0; done < count;) {
    // The last row of pixels in a row of MCUs may draw on the chroma of the next.
    const int ready_end = next_row_ * frame.mcu_height() - (next_row_ < end_row_ ? 1 : 0);
    if (unread_.y >= ready_end) {
      crop_->move_down(frame);
      decode_next_row(0);
      continue;
    }
    const int rows = std::min(count - done, ready_end - unread_.y);
    crop_->convert(kernels_, frame, {unread_.x, unread_.y, unread_.width, rows}, to.from(0, done));
    unread_.y += rows;
    done += rows;
  }
}

// The window is `height` MCUs high, and starts with a group of the IDCT in the band that starts at `band_x`.
void Decoder::allocate_window(Box mcus, int band_x, int height) {
  wanted_ = {mcus.x, mcus.x + mcus.width};
  written_ = {mcus.x - (mcus.x - band_x) % kGroupBlocks, wanted_.to};
  crop_->allocate(script_.frame(), {written_.from, mcus.y, written_.to - written_.from, height});
}

// Makes the first row of `mcus` the next.
void Decoder::seek(Box mcus, std::span<const SeekPoint> index, int window_height) {
  if (script_.is_unusual()) throw std::invalid_argument(kWrongIndex);
  const Columns columns(script_.frame());
  const int column = columns.of(mcus.x), band_x = column * columns.mcus;
  reader_.emplace(index, columns.count, column);
  cursors_.start({band_x, mcus.x + mcus.width});
  allocate_window(mcus, band_x, window_height);
  for (next_row_ = 0; next_row_ < mcus.y; ++next_row_) cursors_.read_row(next_row_, {}, *reader_);
}

void Decoder::decode_next_row(int window_row) {
  cursors_.read_row(next_row_++, wanted_, *reader_);
  cursors_.reconstruct(written_, crop_->window(), window_row);
}

}  // namespace headrace::jpeg::multiscan
