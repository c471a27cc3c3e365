#include "jpeg/band_reader.h"

#include <algorithm>

namespace headrace::jpeg {

BandReader::BandReader(Decoder& decoder, image::Box box, std::span<const SeekPoint> index, int band_pixels)
    : decoder_(decoder), index_(index), unread_(box), undecoded_(mcus_for(decoder.frame_, box)) {
  const Frame& frame = decoder.frame_;
  band_height_ = std::min(simd::divide_up(band_pixels, box.width * frame.mcu_height()), undecoded_.height);
  decoder_.allocate({undecoded_.x, undecoded_.y, undecoded_.width, band_height_});
  decode_next_band();
}

void BandReader::read(int count, const image::Planes& to) {
  for (int done = 0; done < count;) {
    if (unread_.y >= ready_end_) {
      decoder_.crop_->move_down(decoder_.frame_);
      decode_next_band();
    }
    const int rows = std::min(count - done, ready_end_ - unread_.y);
    decoder_.crop_->convert(decoder_.kernels_, decoder_.frame_, {unread_.x, unread_.y, unread_.width, rows},
                            to.from(0, done));
    unread_.y += rows;
    unread_.height -= rows;
    done += rows;
  }
}

void BandReader::decode_next_band() {
  const int height = std::min(band_height_, undecoded_.height);
  decoder_.decode_mcus({undecoded_.x, undecoded_.y, undecoded_.width, height}, index_);
  undecoded_.y += height;
  undecoded_.height -= height;
  // A band's last row may draw on the chroma of the next.
  ready_end_ = undecoded_.y * decoder_.frame_.mcu_height() - (undecoded_.height > 0 ? 1 : 0);
}

}  // namespace headrace::jpeg
