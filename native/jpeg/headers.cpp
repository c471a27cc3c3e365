#include "jpeg/headers.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <tuple>
#include <utility>

#include "jpeg/markers.h"

namespace headrace::jpeg {
namespace {

using Bytes = std::span<const uint8_t>;

constexpr int kMaxSide = 65'500;  // libjpeg's limit.
constexpr unsigned kMaxSamplingFactor = 4;
constexpr size_t kMaxScanBytes = size_t{1} << 28;  // Keeps bit positions within 32 bits.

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

bool has_usual_sampling(const Frame& frame) {
  const auto& [luma, cb, cr] = frame.components;
  return cb.across == cr.across && cb.down == cr.down && luma.across % cb.across == 0 &&
         luma.down % cb.down == 0;
}

}  // namespace

// Reading past the end gives zeros and is remembered, so that callers check once per segment.
class HeaderReader::Cursor {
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

bool HeaderReader::read_first(Bytes file) {
  if (file.size() < 2 || file[0] != kPrefix || file[1] != kStartOfImage) return false;
  if (read_next(file.subspan(2)) != Found::scan) return false;
  const auto [width, height] = frame_.size;
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide) return false;
  if (frame_.size.pixels() > image::kMaxPixels || scan_.coded.size() > kMaxScanBytes) return false;
  return has_usual_sampling(frame_) && !holds_rgb();
}

HeaderReader::Found HeaderReader::read_next(Bytes rest) {
  Cursor cursor(rest);
  while (cursor.byte() == kPrefix) {
    unsigned marker = cursor.byte();
    while (marker == kPrefix) marker = cursor.byte();
    if (marker == kEndOfImage) return Found::end_of_image;
    if (marker >= kFirstRestart && marker <= kStartOfImage) break;  // These have no length.
    const unsigned length = cursor.word();
    if (length < 2) break;
    Cursor segment(cursor.take(length - 2));
    if (cursor.overrun() || !read_segment(marker, segment) || segment.overrun()) break;
    if (marker != kStartOfScan) continue;
    scan_.coded = cursor.rest();
    return Found::scan;
  }
  return cursor.overrun() ? Found::end_of_file : Found::unusual;
}

bool HeaderReader::read_segment(unsigned marker, Cursor& segment) {
  switch (marker) {
    case kBaselineFrame:
    case kExtendedFrame:
    case kProgressiveFrame:
      if (frame_.component_count != 0) return false;
      is_progressive_ = marker == kProgressiveFrame;
      return read_frame(segment);
    case kQuantizers:
      return read_quantizers(segment);
    case kHuffmanTables:
      return read_huffman_tables(segment);
    case kStartOfScan:
      return read_scan_header(segment);
    case kRestartInterval:
      scan_.restart_interval = static_cast<int>(segment.word());
      return segment.rest().empty();
    case kJfif:
      jfif_ |= segment.rest().size() >= 14 && starts_with(segment.rest(), {"JFIF\0", 5});
      return true;
    case kMetadata:
      if (scan_.member_count == 0) note_metadata(segment.rest());  // Pillow looks no further.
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

void HeaderReader::note_metadata(Bytes segment) {
  using namespace std::string_view_literals;
  constexpr std::string_view kExif = "Exif\0\0"sv, kXmp = "http://ns.adobe.com/xap/1.0/\0"sv;
  const std::string_view text(reinterpret_cast<const char*>(segment.data()), segment.size());
  if (text.starts_with(kXmp)) frame_.xmp = text;
  if (!text.starts_with(kExif)) return;
  frame_.has_more_exif |= !frame_.exif.empty();
  frame_.exif = text.substr(kExif.size());
}

bool HeaderReader::read_frame(Cursor& segment) {
  if (segment.byte() != 8) return false;
  frame_.size.height = static_cast<int>(segment.word());
  frame_.size.width = static_cast<int>(segment.word());
  frame_.component_count = static_cast<int>(segment.byte());
  if (frame_.component_count != 1 && frame_.component_count != kMaxComponents) return false;
  for (int c = 0; c < frame_.component_count; ++c) {
    ids_[c] = segment.byte();
    const auto [across, down] = segment.nibbles();
    quantizer_slots_[c] = segment.byte();
    if (std::min(across, down) < 1 || std::max(across, down) > kMaxSamplingFactor) return false;
    if (frame_.component_count == 1) continue;  // A lone component has MCUs of one block, whatever it says.
    frame_.components[c].across = static_cast<int>(across);
    frame_.components[c].down = static_cast<int>(down);
  }
  return segment.rest().empty();
}

bool HeaderReader::read_quantizers(Cursor& segment) {
  while (!segment.rest().empty()) {
    const auto [wide, slot] = segment.nibbles();
    if (wide > 1 || slot >= kTableSlots) return false;
    for (uint16_t& value : quantizers_[slot].emplace()) {
      value = static_cast<uint16_t>(wide ? segment.word() : segment.byte());
    }
  }
  return true;
}

bool HeaderReader::read_huffman_tables(Cursor& segment) {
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

bool HeaderReader::read_scan_header(Cursor& segment) {
  const int count = static_cast<int>(segment.byte());
  if (count < 1 || count > frame_.component_count) return false;
  const bool ids_differ = ids_[0] != ids_[1] && ids_[0] != ids_[2] && ids_[1] != ids_[2];
  if (count < frame_.component_count && !ids_differ) return false;
  scan_.member_count = count;
  // Components come in the frame's order.
  for (int member = 0, c = 0; member < count; ++member, ++c) {
    const unsigned id = segment.byte();
    while (c < frame_.component_count && ids_[c] != id) ++c;
    if (c == frame_.component_count) return false;
    const auto [dc, ac] = segment.nibbles();
    const unsigned quantizer = quantizer_slots_[c];
    if (std::max({dc, ac, quantizer}) >= kTableSlots || !quantizers_[quantizer]) return false;
    if (!std::exchange(has_quantizers_[c], true)) frame_.components[c].quantizers = *quantizers_[quantizer];
    scan_.members[member] = {c, dc_tables_[dc], ac_tables_[ac]};
  }
  scan_.first = static_cast<int>(segment.byte());
  scan_.last = static_cast<int>(segment.byte());
  std::tie(scan_.high, scan_.low) = segment.nibbles();
  return segment.rest().empty();
}

// libjpeg's rule for telling RGB from YCbCr.
bool HeaderReader::holds_rgb() const {
  if (frame_.component_count == 1 || jfif_) return false;
  return adobe_says_rgb_.value_or(ids_[0] == 'R' && ids_[1] == 'G' && ids_[2] == 'B');
}

}  // namespace headrace::jpeg
