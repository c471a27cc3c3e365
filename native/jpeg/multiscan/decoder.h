// A decoder of crops of the JPEGs that jpeg::Decoder leaves: progressive ones, baseline ones with several
// scans, and those with rarer samplings such as 4:1:1. Its pixels, errors and threading are the same.
//
// libjpeg takes one scan after another, and so holds the coefficients of the whole image. This takes one row
// of MCUs through all the scans, each from where it left off, so that row is all that it holds.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "image/metadata.h"
#include "image/row_reader.h"
#include "jpeg/crop_buffer.h"
#include "jpeg/multiscan/cursors.h"

namespace headrace::jpeg::multiscan {

class Decoder final : image::RowReader {
 public:
  struct IndexedCrop {
    image::Planes pixels;
    std::vector<SeekPoint> index;
  };

  explicit Decoder(simd::Isa isa, std::shared_ptr<CropBuffer> crop = std::make_shared<CropBuffer>());

  // False if the file is not for this decoder. Its bytes must outlive the calls below.
  bool open(std::span<const uint8_t> file);

  image::Size size() const { return script_.frame().size; }

  // Nothing if the metadata is too unusual to tell.
  std::optional<image::Orientation> orientation() const {
    const Frame& frame = script_.frame();
    return frame.has_more_exif ? std::nullopt : image::orientation_in(frame.exif, frame.xmp);
  }

  // Checks and indexes every scan, and decodes `box` on the way. Nothing if the file turns out not to be for
  // this decoder. The box lies within the image, and its pixels stay valid until the next call.
  std::optional<IndexedCrop> decode_and_index(image::Box box);

  // Another file's index gives wrong pixels or std::invalid_argument, but never a stray access.
  image::Planes decode(image::Box box, std::span<const SeekPoint> index);

  // The same as rows that are decoded when they are read. The index must outlive the reading.
  image::RowReader& decode_rows(image::Box box, std::span<const SeekPoint> index);

 private:
  void read(int count, const image::Planes& to) override;
  void allocate_window(image::Box mcus, int band_x, int height);
  void seek(image::Box mcus, std::span<const SeekPoint> index, int window_height);
  void decode_next_row(int window_row);

  const jpeg::Kernels& kernels_;
  const std::shared_ptr<CropBuffer> crop_;
  Script script_;
  ScanCursors cursors_;
  IndexWriter writer_;

  // Of the crop that is being decoded.
  std::optional<IndexReader> reader_;
  Span wanted_, written_;           // The MCUs that the crop needs, and those of the window.
  int next_row_ = 0, end_row_ = 0;  // Of MCUs.
  image::Box unread_;               // In pixels.
};

}  // namespace headrace::jpeg::multiscan
