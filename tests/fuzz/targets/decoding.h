// One JPEG before one of our decoders.
#pragma once

#include <cstring>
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

// Row by row, and within a row channel by channel.
inline Bytes rows_of(const image::Planes& planes, image::Box box) {
  Bytes rows;
  rows.reserve(size_t{image::kChannels} * box.width * box.height);
  for (int y = 0; y < box.height; ++y) {
    for (const uint8_t* row : planes.row(y)) rows.insert(rows.end(), row, row + box.width);
  }
  return rows;
}

inline Bytes cut(const Bytes& whole, int width, image::Box box) {
  Bytes rows;
  for (int row = box.y * image::kChannels; row < (box.y + box.height) * image::kChannels; ++row) {
    const uint8_t* first = &whole[row * width + box.x];
    rows.insert(rows.end(), first, first + box.width);
  }
  return rows;
}

// For two decodings of one file, with the vector kernels and with the scalar ones.
void require_same_index(const auto& vector, const auto& scalar) {
  require(vector.error == scalar.error && vector.index.size() == scalar.index.size(),
          "both instruction sets accept the same files");
  if (vector.index.empty()) return;
  require(!std::memcmp(vector.index.data(), scalar.index.data(), std::span(vector.index).size_bytes()),
          "both instruction sets build the same index");
}

struct Decoding {
  Decoding(const Bytes& file, simd::Isa isa) : decoder(std::make_unique<jpeg::Decoder>(isa)) {
    if (file.size() % 2) decoder->always_go_wide();
    try {
      is_open = decoder->open(file);
      if (is_open) index = decoder->build_index();
    } catch (const std::runtime_error& refusal) {
      error = refusal.what();
    }
  }

  Bytes pixels(image::Box box, std::span<const jpeg::SeekPoint> points) const {
    return rows_of(decoder->decode(box, points), box);
  }

  std::unique_ptr<jpeg::Decoder> decoder;
  bool is_open = false;
  std::vector<jpeg::SeekPoint> index;  // Empty if the file was declined or refused.
  std::string error;
};

}  // namespace headrace::fuzz
