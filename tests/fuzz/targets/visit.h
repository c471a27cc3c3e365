// One JPEG before one of our decoders.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "jpeg/decoder.h"
#include "target.h"

namespace headrace::fuzz {

// Where a crop lies, in 256ths of the room that there is, so that it fits any image.
struct Crop {
  explicit Crop(Input& input) {
    for (int& share : shares) share = input.ConsumeIntegral<uint8_t>();
  }

  image::Box within(image::Size size) const {
    const int x = size.width * shares[0] / 256, y = size.height * shares[1] / 256;
    return {x, y, 1 + (size.width - x) * shares[2] / 256, 1 + (size.height - y) * shares[3] / 256};
  }

  int shares[4];
};

struct Visit {
  Visit(const Bytes& file, simd::Isa isa) : decoder(std::make_unique<jpeg::Decoder>(isa)) {
    try {
      is_open = decoder->open(file);
      if (is_open) index = decoder->build_index();
    } catch (const std::runtime_error& refusal) {
      error = refusal.what();
    }
  }

  // Row by row, and within a row channel by channel.
  Bytes pixels(image::Box box, std::span<const jpeg::SeekPoint> points) const {
    const image::Planes planes = decoder->decode(box, points);
    Bytes rows;
    rows.reserve(size_t{image::kChannels} * box.width * box.height);
    for (int y = 0; y < box.height; ++y) {
      for (const uint8_t* row : planes.row(y)) rows.insert(rows.end(), row, row + box.width);
    }
    return rows;
  }

  std::unique_ptr<jpeg::Decoder> decoder;
  bool is_open = false;
  std::vector<jpeg::SeekPoint> index;  // Empty if the file was declined or refused.
  std::string error;
};

}  // namespace headrace::fuzz
