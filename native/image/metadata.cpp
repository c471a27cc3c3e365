#include "image/metadata.h"

#include <iterator>

namespace headrace::image {
namespace {

using namespace std::string_view_literals;

// An entry of a TIFF directory is a tag, a type, a count, and the values or else their offset.
constexpr size_t kEntryBytes = 12, kTypeAt = 2, kCountAt = 4, kValueAt = 8, kInlineBytes = 4;
constexpr uint64_t kOrientationTag = 0x0112, kShortType = 3;
constexpr uint64_t kTypeBytes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};

Orientation xmp_orientation(std::string_view text) {
  constexpr std::string_view kName = "tiff:Orientation";
  for (size_t at; (at = text.find(kName)) != text.npos;) {
    text.remove_prefix(at + kName.size());
    const size_t digit = text.starts_with("=\"") ? 2 : text.starts_with('>') ? 1 : text.npos;
    if (digit < text.size() && text[digit] >= '0' && text[digit] <= '9')
      return Orientation::of_tag(text[digit] - '0');
  }
  return {};
}

}  // namespace

std::optional<Orientation> orientation_in(std::string_view exif, std::string_view xmp) {
  if (exif.empty()) return xmp_orientation(xmp);
  const bool big_endian = exif.starts_with("MM\0*"sv);
  const auto holds = [&](uint64_t at, uint64_t length) { return at + length <= exif.size(); };
  const auto number = [&](uint64_t at, size_t length) {
    uint64_t value = 0;
    for (size_t i = 0; i < length; ++i)
      value = value << 8 | static_cast<uint8_t>(exif[at + (big_endian ? i : length - 1 - i)]);
    return value;
  };
  if (!(big_endian || exif.starts_with("II*\0"sv)) || !holds(4, 4)) return std::nullopt;
  const uint64_t directory = number(4, 4);
  if (!holds(directory, 2)) return std::nullopt;

  for (uint64_t entry = directory + 2, left = number(directory, 2); left > 0; --left, entry += kEntryBytes) {
    if (!holds(entry, kEntryBytes)) return std::nullopt;
    const uint64_t type = number(entry + kTypeAt, 2), count = number(entry + kCountAt, 4);
    if (number(entry, 2) == kOrientationTag) {
      if (type != kShortType || count != 1) return std::nullopt;
      return Orientation::of_tag(number(entry + kValueAt, 2));
    }
    // Pillow reads no further than an entry whose values are cut off.
    if (type >= std::size(kTypeBytes)) return std::nullopt;
    const uint64_t bytes = count * kTypeBytes[type];
    if (bytes > kInlineBytes && !holds(number(entry + kValueAt, 4), bytes)) return std::nullopt;
  }
  return xmp_orientation(xmp);
}

}  // namespace headrace::image
