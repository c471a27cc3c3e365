// Reads a JPEG's marker segments, from one scan's header to the next.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "jpeg/frame.h"

namespace headrace::jpeg {

// With the tables and the restart interval that are in force where it stands.
struct ScanHeader {
  struct Member {
    int component;
    HuffmanSpec dc, ac;  // Without symbols if the file has not defined them.
  };

  std::array<Member, kMaxComponents> members;
  int member_count = 0;
  int first = 0, last = 0;  // The coefficients that it codes, in zigzag order.
  int high = 0, low = 0;    // It codes their bits below `high`, or all if that is 0, down to bit `low`.
  int restart_interval = 0;
  std::span<const uint8_t> coded;  // From the first coded byte to the end of the file.

  bool has_whole_blocks() const { return first == 0 && last == kBlockSize - 1 && high == 0 && low == 0; }
};

// Takes 8-bit Huffman JPEGs in grey or YCbCr, whose Cb and Cr samples each cover the same whole number of
// pixels.
class HeaderReader {
 public:
  enum class Found { scan, end_of_image, end_of_file, unusual };

  // False if the file is of another kind, or its headers are damaged.
  bool read_first(std::span<const uint8_t> file);
  // `rest` starts at the marker that ends a scan.
  Found read_next(std::span<const uint8_t> rest);

  // A component has the quantizers that were in force at its first scan.
  const Frame& frame() const { return frame_; }
  const ScanHeader& scan() const { return scan_; }
  bool is_progressive() const { return is_progressive_; }

 private:
  class Cursor;
  static constexpr size_t kTableSlots = 4;

  bool read_segment(unsigned marker, Cursor& segment);
  void note_metadata(std::span<const uint8_t> segment);
  bool read_frame(Cursor& segment);
  bool read_quantizers(Cursor& segment);
  bool read_huffman_tables(Cursor& segment);
  bool read_scan_header(Cursor& segment);
  bool holds_rgb() const;

  Frame frame_;
  ScanHeader scan_;
  std::array<unsigned, kMaxComponents> ids_{}, quantizer_slots_{};
  std::array<bool, kMaxComponents> has_quantizers_{};
  std::array<std::optional<std::array<uint16_t, kBlockSize>>, kTableSlots> quantizers_;
  std::array<HuffmanSpec, kTableSlots> dc_tables_, ac_tables_;
  bool is_progressive_ = false, jfif_ = false;
  std::optional<bool> adobe_says_rgb_;
};

}  // namespace headrace::jpeg
