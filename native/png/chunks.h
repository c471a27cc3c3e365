// What a PNG's chunks say. After a signature, each is a length, a name, its content and a CRC.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "image/orientation.h"

namespace headrace::png {

enum class Colour : uint8_t { grey = 0, rgb = 2, palette = 3, grey_alpha = 4, rgb_alpha = 6 };

struct Header {
  image::Size size;
  int depth = 0;  // The bits of one channel, or of a palette's index.
  Colour colour = Colour::grey;
  int channels = 0;
  bool is_interlaced = false;

  size_t row_bytes(int width) const { return (static_cast<size_t>(width) * channels * depth + 7) / 8; }
};

// Its views point into the file.
struct Chunk {
  std::string_view name, content, crc;  // The last two are short where the file ends early.

  bool is_whole() const;
};

struct Chunks {
  std::optional<Header> header;  // None if the format has no such image, or it is past image::kMaxPixels.
  std::string_view palette;
  std::vector<Chunk> pixels;  // The parts of one zlib stream, which has a checksum of its own.
  std::vector<Chunk> metadata;
  bool is_plain = false;  // A still image that reaches its end, and whose other chunks are whole.

  // False if it is no PNG at all. Any bytes are safe.
  bool read(std::span<const uint8_t> file);

  std::optional<image::Orientation> orientation() const;
};

}  // namespace headrace::png
