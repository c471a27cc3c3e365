// Progressive JPEG, and the baseline JPEGs that JpegCodec declines, with the seek indexes that a pool
// remembers.
#pragma once

#include "image/codec.h"
#include "jpeg/band_reader.h"
#include "jpeg/multiscan/decoder.h"
#include "pool/counters.h"
#include "pool/index_store.h"

namespace headrace::pool {

class MultiscanCodec final : public image::Codec {
 public:
  MultiscanCodec(simd::Isa isa, std::shared_ptr<jpeg::CropBuffer> crop, IndexStore& indexes,
                 Counters& counters)
      : decoder_(isa, std::move(crop)), indexes_(indexes), counters_(counters) {}

  bool open(std::span<const uint8_t> file) override {
    file_ = file;
    return decoder_.open(file);
  }
  image::Size size() const override { return decoder_.size(); }
  std::optional<image::Orientation> orientation() const override { return decoder_.orientation(); }

  std::optional<image::Planes> decode(image::Box box, uint64_t sample) override {
    if (!find_index(sample)) return decode_and_index(box, sample);
    return decoder_.decode(box, *index_);
  }

  // Damage must be known before the first row is given, so a first decode by rows passes over the scans
  // twice. It does so only to save much memory.
  image::RowReader* decode_rows(image::Box box, uint64_t sample) override {
    constexpr int64_t kMostPixelsHeldWhole = 3'000'000;
    if (!jpeg::BandReader::pays_for(box)) return nullptr;
    const bool is_huge = int64_t{box.width} * box.height > kMostPixelsHeldWhole;
    if (!find_index(sample) && !(is_huge && decode_and_index({0, 0, 1, 1}, sample))) return nullptr;
    return &decoder_.decode_rows(box, *index_);
  }

 private:
  bool find_index(uint64_t sample) {
    content_ = fingerprint(file_);
    index_ = indexes_.find(sample, content_);
    if (index_) ++counters_[kIndexed];
    return index_ != nullptr;
  }

  std::optional<image::Planes> decode_and_index(image::Box box, uint64_t sample) {
    auto indexed = decoder_.decode_and_index(box);
    if (!indexed) return std::nullopt;
    index_ = std::make_shared<const std::vector<jpeg::SeekPoint>>(std::move(indexed->index));
    indexes_.keep(sample, content_, index_);
    return indexed->pixels;
  }

  jpeg::multiscan::Decoder decoder_;
  IndexStore& indexes_;
  Counters& counters_;
  std::span<const uint8_t> file_;
  uint64_t content_ = 0;
  IndexStore::Index index_;
};

}  // namespace headrace::pool
