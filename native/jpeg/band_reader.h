// A crop of a baseline JPEG, decoded a band of MCUs at a time and converted to RGB as its rows are read.
// A whole crop of a large photo would go through memory three times. A band stays in the cache.
#pragma once

#include <span>

#include "image/row_reader.h"
#include "jpeg/decoder.h"

namespace headrace::jpeg {

class BandReader final : public image::RowReader {
 public:
  // Enough segments that the entropy decoder's start and end cost little, and few enough for the second
  // cache.
  static constexpr int kBandPixels = 160'000;

  // A crop of a few bands stays in the caches anyway.
  static bool pays_for(image::Box box) { return int64_t{box.width} * box.height > 3 * kBandPixels; }

  // The decoder has its file open. It and the index must outlive the reading, and serve nothing else
  // meanwhile.
  BandReader(Decoder& decoder, image::Box box, std::span<const SeekPoint> index,
             int band_pixels = kBandPixels);

  void read(int count, const image::Planes& to) override;

 private:
  void decode_next_band();

  Decoder& decoder_;
  const std::span<const SeekPoint> index_;
  image::Box unread_;     // In pixels.
  image::Box undecoded_;  // In MCUs.
  int band_height_;       // In MCUs.
  int ready_end_ = 0;     // The first row of pixels that needs the next band.
};

}  // namespace headrace::jpeg
