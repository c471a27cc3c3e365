#include "jpeg/frame.h"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "jpeg/markers.h"

namespace headrace::jpeg {
namespace {

using Bytes = std::span<const uint8_t>;

constexpr size_t kTableSlots = 4;
constexpr int kMaxSide = 65'500;                   // libjpeg's limit.
constexpr size_t kMaxScanBytes = size_t{1} << 28;  // Keeps bit positions within 32 bits.

// Reading past the end gives zeros and is remembered, so that callers check once per segment.
class Cursor {
 public:
  explicit Cursor(Bytes bytes) : rest_(bytes) {}

  Bytes take(size_t count) {
    if (count > rest_.size()) {
      overrun_ = true;
      return rest_ = {};
    }
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  unsigned byte() {
    const Bytes taken = take(1);
    return taken.empty() ? 0 : taken[0];
  }
  unsigned word() {
    const unsigned high = byte();
    return high << 8 | byte();
  }
  std::pair<unsigned, unsigned> nibbles() {
    const unsigned both = byte();
    return {both >> 4, both & 15};
  }

  Bytes rest() const { return rest_; }
  bool overrun() const { return overrun_; }

 private:
  Bytes rest_;
  bool overrun_ = false;
};

bool starts_with(Bytes bytes, std::string_view tag) {
  return bytes.size() >= tag.size() && std::equal(tag.begin(), tag.end(), bytes.begin());
}

// No length may use up its codes: the one that is all ones is reserved.
bool codes_fit(Bytes counts) {
  unsigned free_codes = 1;
  for (const uint8_t count : counts) {
    if (count >= 2 * free_codes) return false;
    free_codes = 2 * free_codes - count;
  }
  return true;
}

class Parser {
 public:
  std::optional<Frame> parse(Bytes file) {
    Cursor cursor(file);
    if (cursor.byte() != kPrefix || cursor.byte() != kStartOfImage) return std::nullopt;
    while (cursor.byte() == kPrefix) {
      unsigned marker = cursor.byte();
      while (marker == kPrefix) marker = cursor.byte();
      const unsigned length = cursor.word();
      if (length < 2) break;
      Cursor segment(cursor.take(length - 2));
      if (cursor.overrun() || !read(marker, segment) || segment.overrun()) break;
      if (marker != kStartOfScan) continue;
      frame_.scan = cursor.rest();
      if (!supported()) break;
      return frame_;
    }
    return std::nullopt;
  }

 private:
  bool read(unsigned marker, Cursor& segment) {
    switch (marker) {
      case kBaselineFrame:
      case kExtendedFrame:
        return read_frame(segment);
      case kQuantizers:
        return read_quantizers(segment);
      case kHuffmanTables:
        return read_huffman_tables(segment);
      case kStartOfScan:
        return read_scan_header(segment);
      case kRestartInterval:
        frame_.restart_interval = static_cast<int>(segment.word());
        return segment.rest().empty();
      case kJfif:
        jfif_ |= segment.rest().size() >= 14 && starts_with(segment.rest(), {"JFIF\0", 5});
        return true;
      case kMetadata:
        note_metadata(segment.rest());
        return true;
      case kAdobe:
        if (segment.rest().size() >= 12 && starts_with(segment.rest(), "Adobe")) {
          adobe_says_rgb_ = segment.rest()[11] == 0;
        }
        return true;
      default:
        return marker == kComment || (marker > kJfif && marker <= kLastApplication);
    }
  }

  void note_metadata(Bytes segment) {
    using namespace std::string_view_literals;
    constexpr std::string_view kExif = "Exif\0\0"sv, kXmp = "http://ns.adobe.com/xap/1.0/\0"sv;
    const std::string_view text(reinterpret_cast<const char*>(segment.data()), segment.size());
    if (text.starts_with(kXmp)) frame_.xmp = text;
    if (!text.starts_with(kExif)) return;
    frame_.has_more_exif |= !frame_.exif.empty();
    frame_.exif = text.substr(kExif.size());
  }

  bool read_frame(Cursor& segment) {
    if (frame_.component_count != 0 || segment.byte() != 8) return false;
    frame_.size.height = static_cast<int>(segment.word());
    frame_.size.width = static_cast<int>(segment.word());
    frame_.component_count = static_cast<int>(segment.byte());
    if (frame_.component_count != 1 && frame_.component_count != kMaxComponents) return false;
    for (int c = 0; c < frame_.component_count; ++c) {
      ids_[c] = segment.byte();
      const auto [across, down] = segment.nibbles();
      quantizer_slots_[c] = segment.byte();
      const unsigned most = c == 0 ? 2 : 1;
      if (across < 1 || across > most || down < 1 || down > most) return false;
      if (frame_.component_count == 1) continue;  // A lone component has MCUs of one block, whatever it says.
      frame_.components[c].across = static_cast<int>(across);
      frame_.components[c].down = static_cast<int>(down);
    }
    return segment.rest().empty();
  }

  bool read_quantizers(Cursor& segment) {
    while (!segment.rest().empty()) {
      const auto [wide, slot] = segment.nibbles();
      if (wide > 1 || slot >= kTableSlots) return false;
      for (uint16_t& value : quantizers_[slot].emplace()) {
        value = static_cast<uint16_t>(wide ? segment.word() : segment.byte());
      }
    }
    return true;
  }

  bool read_huffman_tables(Cursor& segment) {
    while (!segment.rest().empty()) {
      const auto [is_ac, slot] = segment.nibbles();
      const Bytes counts = segment.take(kMaxCodeBits);
      const Bytes symbols = segment.take(std::accumulate(counts.begin(), counts.end(), size_t{0}));
      if (is_ac > 1 || slot >= kTableSlots || symbols.size() > 256 || !codes_fit(counts)) return false;
      if (!is_ac && std::ranges::any_of(symbols, [](uint8_t size) { return size > 15; })) return false;
      (is_ac ? ac_tables_ : dc_tables_)[slot] = {counts, symbols};
    }
    return true;
  }

  bool read_scan_header(Cursor& segment) {
    if (frame_.component_count == 0 || static_cast<int>(segment.byte()) != frame_.component_count)
      return false;
    for (int c = 0; c < frame_.component_count; ++c) {
      const unsigned id = segment.byte(), quantizer = quantizer_slots_[c];
      const auto [dc, ac] = segment.nibbles();
      if (id != ids_[c] || std::max({dc, ac, quantizer}) >= kTableSlots) return false;
      if (!quantizers_[quantizer] || dc_tables_[dc].symbols.empty() || ac_tables_[ac].symbols.empty())
        return false;
      Component& component = frame_.components[c];
      component.quantizers = *quantizers_[quantizer];
      component.dc = dc_tables_[dc];
      component.ac = ac_tables_[ac];
    }
    const bool whole_blocks = segment.byte() == 0 && segment.byte() == kBlockSize - 1 && segment.byte() == 0;
    return whole_blocks && segment.rest().empty();
  }

  // libjpeg's rule for telling RGB from YCbCr.
  bool holds_rgb() const {
    if (frame_.component_count == 1 || jfif_) return false;
    return adobe_says_rgb_.value_or(ids_[0] == 'R' && ids_[1] == 'G' && ids_[2] == 'B');
  }

  bool supported() const {
    const auto [width, height] = frame_.size;
    if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide) return false;
    if (frame_.size.pixels() > image::kMaxPixels || frame_.scan.size() > kMaxScanBytes) return false;
    // libjpeg upsamples by another method when chroma is at most two samples wide.
    if (frame_.components[0].across == 2 && width <= 4) return false;
    return !holds_rgb();
  }

  Frame frame_;
  std::array<unsigned, kMaxComponents> ids_{}, quantizer_slots_{};
  std::array<std::optional<std::array<uint16_t, kBlockSize>>, kTableSlots> quantizers_;
  std::array<HuffmanSpec, kTableSlots> dc_tables_, ac_tables_;
  bool jfif_ = false;
  std::optional<bool> adobe_says_rgb_;
};

}  // namespace

std::optional<Frame> parse_frame(std::span<const uint8_t> file) { return Parser().parse(file); }

}  // namespace headrace::jpeg
