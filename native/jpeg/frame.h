// What the headers of a JPEG say. Huffman tables, the restart interval and the scan are filled in only by
// `parse_frame`, for a file with one scan.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "image/planes.h"

namespace headrace::jpeg {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockSize = kBlockSide * kBlockSide;
inline constexpr int kMaxComponents = 3;
inline constexpr int kMaxCodeBits = 16;

// A segment is the stretch of a row of MCUs between two seek points. This is its width in pixels.
inline constexpr int kSegmentWidth = 64;

// A Huffman table as the file holds it. Parsing has checked that its codes fit their lengths.
struct HuffmanSpec {
  std::span<const uint8_t> counts;  // How many codes have 1, 2, ... 16 bits.
  std::span<const uint8_t> symbols;
};

struct Component {
  int across = 1, down = 1;                       // Blocks in an MCU.
  std::array<uint16_t, kBlockSize> quantizers{};  // In zigzag order.
  HuffmanSpec dc, ac;
};

// How many pixels share a sample of chroma.
struct Subsampling {
  int across = 1, down = 1;
};

// The spans point into the file's bytes.
struct Frame {
  image::Size size;
  int component_count = 0;  // Grey, or Y, Cb and Cr.
  std::array<Component, kMaxComponents> components;
  int restart_interval = 0;  // In MCUs; 0 for none.
  std::string_view exif, xmp;
  bool has_more_exif = false;     // In further segments.
  std::span<const uint8_t> scan;  // From the first coded byte to the end of the file.

  Subsampling subsampling() const {
    return {components[0].across / components[1].across, components[0].down / components[1].down};
  }

  int mcu_width() const { return components[0].across * kBlockSide; }
  int mcu_height() const { return components[0].down * kBlockSide; }
  // These two hold where only luma has more than one block in an MCU, as in what `parse_frame` returns.
  int mcu_blocks() const { return components[0].across * components[0].down + component_count - 1; }
  int component_of(int block) const { return std::max(0, block - mcu_blocks() + component_count); }
  int mcus_across() const { return simd::divide_up(size.width, mcu_width()); }
  int mcus_down() const { return simd::divide_up(size.height, mcu_height()); }
  int segment_mcus() const { return kSegmentWidth / mcu_width(); }
  int segments_across() const { return simd::divide_up(size.width, kSegmentWidth); }
};

// The frame of an 8-bit sequential Huffman JPEG with one scan, in grey or in YCbCr with chroma at full
// or half resolution. Nothing for any other content, damaged headers included.
std::optional<Frame> parse_frame(std::span<const uint8_t> file);

}  // namespace headrace::jpeg
