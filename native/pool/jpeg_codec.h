// Baseline JPEG, with the seek indexes that a pool remembers.
#pragma once

#include "image/codec.h"
#include "jpeg/decoder.h"
#include "pool/counters.h"
#include "pool/index_store.h"

namespace headrace::pool {

class JpegCodec final : public image::Codec {
 public:
  JpegCodec(simd::Isa isa, std::shared_ptr<jpeg::CropBuffer> crop, IndexStore& indexes, Counters& counters)
      : decoder_(isa, std::move(crop)), indexes_(indexes), counters_(counters) {}

  bool open(std::span<const uint8_t> file) override { return decoder_.open(file_ = file); }
  image::Size size() const override { return decoder_.size(); }
  std::optional<image::Orientation> orientation() const override { return decoder_.orientation(); }

  std::optional<image::Planes> decode(image::Box box, uint64_t sample) override {
    const uint64_t content = fingerprint(file_);
    IndexStore::Index index = indexes_.find(sample, content);
    if (index) {
      ++counters_[kIndexed];
    } else {
      index = std::make_shared<const std::vector<jpeg::SeekPoint>>(decoder_.build_index());
      if (index->empty()) return std::nullopt;
      indexes_.keep(sample, content, index);
    }
    return decoder_.decode(box, *index);
  }

 private:
  jpeg::Decoder decoder_;
  IndexStore& indexes_;
  Counters& counters_;
  std::span<const uint8_t> file_;
};

}  // namespace headrace::pool
