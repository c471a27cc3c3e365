// Progressive JPEG, and the baseline JPEGs that JpegCodec declines, with the seek indexes that a pool
// remembers.
#pragma once

#include "image/codec.h"
#include "jpeg/multiscan/decoder.h"
#include "pool/counters.h"
#include "pool/index_store.h"

namespace headrace::pool {

class MultiscanCodec final : public image::Codec {
 public:
  MultiscanCodec(simd::Isa isa, std::shared_ptr<jpeg::CropBuffer> crop, IndexStore& indexes,
                 Counters& counters)
      : decoder_(isa, std::move(crop)), indexes_(indexes), counters_(counters) {}

  bool open(std::span<const uint8_t> file) override { return decoder_.open(file_ = file); }
  image::Size size() const override { return decoder_.size(); }
  std::optional<image::Orientation> orientation() const override { return decoder_.orientation(); }

  std::optional<image::Planes> decode(image::Box box, uint64_t sample) override {
    const uint64_t content = fingerprint(file_);
    if (const IndexStore::Index index = indexes_.find(sample, content)) {
      ++counters_[kIndexed];
      return decoder_.decode(box, *index);
    }
    auto visit = decoder_.decode_and_index(box);
    if (!visit) return std::nullopt;
    indexes_.keep(sample, content,
                  std::make_shared<const std::vector<jpeg::SeekPoint>>(std::move(visit->index)));
    return visit->pixels;
  }

 private:
  jpeg::multiscan::Decoder decoder_;
  IndexStore& indexes_;
  Counters& counters_;
  std::span<const uint8_t> file_;
};

}  // namespace headrace::pool
