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
#include "jpeg/crop_buffer.h"
#include "jpeg/multiscan/band.h"
#include "jpeg/multiscan/index.h"
#include "jpeg/multiscan/script.h"

namespace headrace::jpeg::multiscan {

class Decoder {
 public:
  struct FirstVisit {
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
  std::optional<FirstVisit> decode_and_index(image::Box box);

  // Another file's index gives wrong pixels or std::invalid_argument, but never a stray access.
  image::Planes decode(image::Box box, std::span<const SeekPoint> index);

 private:
  // A scan during a visit.
  struct Track {
    const ScriptedScan* scan;
    Pass pass;
    int across, down;  // How many of its MCUs lie in one of the frame's.
    int row_stride;    // Between those rows, in the band.
    ScanState state;
  };
  // Of the frame's MCUs in a row.
  struct Span {
    int from, to;
  };

  void prepare(Span mcus);
  Track track_for(const ScriptedScan& scan, CodeTable*& free_table) const;
  static int rows_in(const Track& track, int mcu_row);
  void check_row(int y, bool keeps, Span wanted, Columns columns);
  bool advance(const Track& track, ScanState& state, int row, Span mcus, Span wanted) const;
  bool run(Kernels::Decode kernel, const Track& track, ScanState& state, int row, Span mcus) const;

  const jpeg::Kernels& shared_kernels_;
  const Kernels& kernels_;
  const std::shared_ptr<CropBuffer> crop_;
  Script script_;
  BandBuffer band_;
  int band_x_ = 0;  // The frame's MCU that the band starts at.
  std::vector<Track> tracks_;
  std::vector<CodeTable> tables_;
  IndexWriter writer_;
};

}  // namespace headrace::jpeg::multiscan
