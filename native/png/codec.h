// Still PNGs of every colour, depth and interlacing. Alpha is dropped, and 16 bits become their high byte.
//
// All rows are inflated, since the checksum covers them all. They are unfiltered down to the end of the box,
// and only the box becomes RGB. Animations, giants and every kind of damage are declined.
#pragma once

#include "image/codec.h"
#include "png/chunks.h"
#include "system/scratch.h"

namespace headrace::png {

class Codec final : public image::Codec {
 public:
  // As `image::Kernels::split_packed`, which the caller has chosen for this CPU.
  using SplitPacked = void (*)(const uint8_t* from, int width, const image::MutableRows& to);

  explicit Codec(SplitPacked split_packed) : split_packed_(split_packed) {}

  bool open(std::span<const uint8_t> file) override;
  image::Size size() const override { return chunks_.header->size; }
  std::optional<image::Orientation> orientation() const override { return chunks_.orientation(); }
  std::optional<image::Planes> decode(image::Box box, uint64_t sample) override;

  // The number that each pixel holds, such as a palette's index, valid until the next call. Null if the image
  // has several channels or is damaged.
  const int32_t* stored_values();

 private:
  template <class TakeRow>
  bool read_rows(image::Box box, TakeRow take_row);
  bool fill_colour_table();
  void to_rgb(const uint8_t* row, int first, int count, const image::MutableRows& to, int step) const;

  const SplitPacked split_packed_;
  Chunks chunks_;
  std::array<uint8_t, 256 * image::kChannels> colours_;  // For a palette, and for grey of under 8 bits.
  system::Scratch stream_memory_, filtered_memory_, row_memory_, pixel_memory_;
};

// Whether it is a PNG whose pixels fail both their checksums. Pillow reads neither, and would give a spoilt
// picture.
bool has_damaged_pixels(std::span<const uint8_t> file);

}  // namespace headrace::png
