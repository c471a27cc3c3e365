// Baseline JPEG, with the seek indexes that a pool remembers.
#pragma once

#include "image/codec.h"
#include "jpeg/band_reader.h"
#include "jpeg/decoder.h"
#include "pool/counters.h"
#include "pool/index_store.h"

namespace headrace::pool {

class JpegCodec final : public image::Codec {
 public:
  JpegCodec(simd::Isa isa, std::shared_ptr<jpeg::CropBuffer> crop, IndexStore& indexes, Counters& counters)
      : decoder_(isa, std::move(crop)), indexes_(indexes), counters_(counters) {}

  bool open(std::span<const uint8_t> file) override {
    file_ = file;
    return decoder_.open(file);
  }
  image::Size size() const override { return decoder_.size(); }
  std::optional<image::Orientation> orientation() const override { return decoder_.orientation(); }

  std::optional<image::Planes> decode(image::Box box, uint64_t sample) override {
    if (!find_index(sample)) return std::nullopt;
    return decoder_.decode(box, *index_);
  }

  image::RowReader* decode_rows(image::Box box, uint64_t sample) override {
    if (!jpeg::BandReader::pays_for(box) || !find_index(sample)) return nullptr;
    return &bands_.emplace(decoder_, box, *index_);
  }

 private:
  // False if the file turns out not to be for this decoder.
  bool find_index(uint64_t sample) {
    const uint64_t content = fingerprint(file_);
    index_ = indexes_.find(sample, content);
    if (index_) {
      ++counters_[kIndexed];
      return true;
    }
    index_ = std::make_shared<const std::vector<jpeg::SeekPoint>>(decoder_.build_index());
    if (index_->empty()) return false;
    indexes_.keep(sample, content, index_);
    return true;
  }

  jpeg::Decoder decoder_;
  IndexStore& indexes_;
  Counters& counters_;
  std::span<const uint8_t> file_;
  IndexStore::Index index_;
  std::optional<jpeg::BandReader> bands_;
};

}  // namespace headrace::pool
