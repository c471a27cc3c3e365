#include "png/chunks.h"

#include <algorithm>
#include <bit>

#include "deflate/crc32.h"
#include "image/metadata.h"

namespace headrace::png {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
constexpr size_t kWordBytes = 4;

// Takes what is left, if that is less.
std::string_view take(std::string_view& bytes, size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

uint32_t number(std::string_view bytes) {
  uint32_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

// Zero unless the format allows that depth for that colour.
int channels_of(Colour colour, unsigned depth) {
  if (!std::has_single_bit(depth) || depth > 16) return 0;
  if (colour == Colour::grey || (colour == Colour::palette && depth <= 8)) return 1;
  if (depth < 8) return 0;
  if (colour == Colour::grey_alpha) return 2;
  if (colour == Colour::rgb) return 3;
  return colour == Colour::rgb_alpha ? 4 : 0;
}

std::optional<Header> parse_header(std::string_view content) {
  constexpr size_t kHeaderBytes = 13;
  if (content.size() != kHeaderBytes) return std::nullopt;
  const uint64_t width = number(take(content, kWordBytes)), height = number(take(content, kWordBytes));
  const uint8_t depth = content[0], compression = content[2], filtering = content[3], interlace = content[4];
  const auto colour = static_cast<Colour>(content[1]);
  const int channels = channels_of(colour, depth);
  if (width * height == 0 || width * height > image::kMaxPixels) return std::nullopt;
  if (channels == 0 || compression != 0 || filtering != 0 || interlace > 1) return std::nullopt;
  return Header{{static_cast<int>(width), static_cast<int>(height)}, depth, colour, channels, interlace == 1};
}

}  // namespace

bool Chunk::is_whole() const {
  const std::span covered(reinterpret_cast<const uint8_t*>(name.data()), name.size() + content.size());
  return crc.size() == kWordBytes && number(crc) == deflate::crc32(covered);
}

bool Chunks::read(std::span<const uint8_t> file) {
  std::string_view rest(reinterpret_cast<const char*>(file.data()), file.size());
  if (take(rest, kSignature.size()) != kSignature) return false;
  header.reset();
  palette = {};
  pixels.clear();
  metadata.clear();
  is_plain = true;
  for (bool is_first = true; rest.size() >= 2 * kWordBytes; is_first = false) {
    const uint32_t length = number(take(rest, kWordBytes));
    const Chunk chunk{take(rest, kWordBytes), take(rest, length), take(rest, kWordBytes)};
    if (chunk.name == "IEND") return true;
    if (chunk.name == "IDAT") {
      pixels.push_back(chunk);
      continue;
    }
    if (chunk.name == "acTL" || !chunk.is_whole() || is_first != (chunk.name == "IHDR")) is_plain = false;
    if (chunk.name == "IHDR" && is_first) header = parse_header(chunk.content);
    if (chunk.name == "PLTE" && pixels.empty()) palette = chunk.content;
    if (chunk.name == "eXIf" || chunk.name.ends_with("Xt")) metadata.push_back(chunk);
  }
  is_plain = false;
  return true;
}

std::optional<image::Orientation> Chunks::orientation() const {
  // A text starts with its keyword. This one is not compressed, and names no language.
  constexpr std::string_view kPlainXmp = "XML:com.adobe.xmp\0\0\0\0\0"sv;
  constexpr std::array kOtherForms{"XML:com.adobe.xmp"sv, "xmp"sv, "exif"sv, "Raw profile type exif"sv};
  std::string_view exif, xmp;
  for (const auto& [name, content, crc] : metadata) {
    if (name == "eXIf") {
      exif = content;
    } else if (name == "iTXt" && content.starts_with(kPlainXmp)) {
      xmp = content;
    } else if (std::ranges::count(kOtherForms, content.substr(0, content.find('\0')))) {
      return std::nullopt;
    }
  }
  return image::orientation_in(exif, xmp);
}

}  // namespace headrace::png
