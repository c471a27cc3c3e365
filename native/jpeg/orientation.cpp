#include "jpeg/orientation.h"

#include <string_view>

#include "jpeg/markers.h"

namespace headrace::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExif = "Exif\0\0"sv, kXmpOrientation = "tiff:Orientation";
constexpr uint32_t kApp1 = kJfif + 1, kOrientationTag = 0x0112, kUpright = 1;
constexpr size_t kEntryBytes = 12, kValueInEntry = 8;

// Zero past the end.
uint32_t number_at(std::string_view bytes, size_t at, size_t length, bool big_endian = true) {
  if (at + length > bytes.size()) return 0;
  uint32_t value = 0;
  for (size_t i = 0; i < length; ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[at + (big_endian ? i : length - 1 - i)]);
  }
  return value;
}

bool exif_turns(std::string_view tiff) {
  const bool big_endian = tiff.starts_with("MM");
  if (!big_endian && !tiff.starts_with("II")) return true;
  const size_t directory = number_at(tiff, 4, 4, big_endian);
  for (size_t i = 0, count = number_at(tiff, directory, 2, big_endian); i < count; ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (number_at(tiff, entry, 2, big_endian) != kOrientationTag) continue;
    if (number_at(tiff, entry + kValueInEntry, 2, big_endian) != kUpright) return true;
  }
  return false;
}

bool xmp_turns(std::string_view text) {
  const size_t value = text.find_first_of("0123456789", text.find(kXmpOrientation));
  return value != text.npos && text[value] != '1';
}

}  // namespace

bool may_be_turned(std::span<const uint8_t> file) {
  const std::string_view bytes(reinterpret_cast<const char*>(file.data()), file.size());
  for (size_t at = 2; at + 4 <= bytes.size();) {
    const uint32_t marker = file[at + 1], length = number_at(bytes, at + 2, 2);
    if (file[at] != kPrefix) break;
    if (marker == kStartOfScan) return false;
    if (marker == kPrefix || length < 2) break;
    if (marker == kApp1) {
      const std::string_view body = bytes.substr(at + 4, length - 2);
      if (body.starts_with(kExif) ? exif_turns(body.substr(kExif.size())) : xmp_turns(body)) return true;
    }
    at += 2 + length;
  }
  return true;
}

}  // namespace headrace::jpeg
