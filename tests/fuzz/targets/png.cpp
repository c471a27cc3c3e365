// PNG, in two ways: any rows in a sound file, against the specification's formulas, and any file at all.
#include <zlib.h>

#include <algorithm>
#include <optional>
#include <string>

#include "decoding.h"
#include "png/codec.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

using image::kChannels;

constexpr int64_t kMostPngPixels = 1 << 16;

void split_plainly(const uint8_t* from, int width, const image::MutableRows& to) {
  for (int i = 0; i < width * kChannels; ++i) to[i % kChannels][i / kChannels] = from[i];
}

template <class Level>
Bytes packed(image::Box box, Level level) {
  Bytes rgb;
  for (int y = box.y; y < box.y + box.height; ++y) {
    for (int i = 0; i < box.width * kChannels; ++i)
      rgb.push_back(level(box.x + i / kChannels, y, i % kChannels));
  }
  return rgb;
}

std::optional<Bytes> decoded(png::Codec& codec, image::Box box) {
  const std::optional<image::Planes> planes = codec.decode(box, 0);
  if (!planes) return std::nullopt;
  return packed({0, 0, box.width, box.height}, [&](int x, int y, int c) { return planes->row(y)[c][x]; });
}

Bytes cut_packed(const Bytes& whole, int width, image::Box box) {
  return packed(box, [&](int x, int y, int c) { return whole[(y * width + x) * kChannels + c]; });
}

int nearest_to_gradient(int left, int above, int corner) {
  const int estimate = left + above - corner;
  const int a = std::abs(estimate - left), b = std::abs(estimate - above), c = std::abs(estimate - corner);
  return a <= b && a <= c ? left : b <= c ? above : corner;
}

struct PngKind {
  uint8_t colour, depth, channels;
};

constexpr uint8_t kIndexed = 3;
constexpr PngKind kPngKinds[] = {{0, 1, 1}, {0, 2, 1},  {0, 4, 1},  {0, 8, 1}, {0, 16, 1},
                                 {2, 8, 3}, {2, 16, 3}, {3, 1, 1},  {3, 2, 1}, {3, 4, 1},
                                 {3, 8, 1}, {4, 8, 2},  {4, 16, 2}, {6, 8, 4}, {6, 16, 4}};
// The pass that holds each pixel of a tile, as the specification draws it.
constexpr const char* kPassOf[] = {"16462646", "77777777", "56565656", "77777777",
                                   "36463646", "77777777", "56565656", "77777777"};

// Draws filtered rows from the input, and works out their packed RGB.
struct Drawing {
  Bytes rows, rgb;
  bool is_sound = true;

  Drawing(Input& input, PngKind kind, image::Size size, bool is_interlaced, const Bytes& palette)
      : rgb(size.pixels() * kChannels) {
    const int bits = kind.depth * kind.channels, reach = (bits + 7) / 8;
    for (char pass = '1'; pass <= '7'; ++pass) {
      Bytes above(reach + size.width * reach);  // Each row starts with a pixel of zeros.
      for (int y = 0; y < size.height; ++y) {
        std::vector<int> columns;
        for (int x = 0; x < size.width; ++x) {
          if (pass == (is_interlaced ? kPassOf[y % 8][x % 8] : '1')) columns.push_back(x);
        }
        if (columns.empty()) continue;
        above = next_row(input, above, reach, (columns.size() * bits + 7) / 8);
        for (size_t i = 0; i < columns.size() * kChannels; ++i) {
          const size_t c = i % kChannels,
                       bit = i / kChannels * bits + (kind.channels > 2 ? c : 0) * kind.depth;
          const int width = std::min<int>(kind.depth, 8);
          const size_t value = static_cast<uint8_t>(above[reach + bit / 8] << bit % 8) >> (8 - width);
          const size_t entry = value * kChannels + c;
          rgb[(y * size.width + columns[i / kChannels]) * kChannels + c] =
              kind.colour != kIndexed  ? value * 255 / ((1 << width) - 1)
              : entry < palette.size() ? palette[entry]
                                       : 0;
        }
      }
    }
  }

  Bytes next_row(Input& input, const Bytes& above, int reach, size_t length) {
    Bytes filtered = input.ConsumeBytes<uint8_t>(1 + length), row(above.size());
    filtered.resize(1 + length);
    if (filtered[0] != 0xFF) filtered[0] %= 5;
    is_sound &= filtered[0] < 5;
    rows.insert(rows.end(), filtered.begin(), filtered.end());
    for (size_t i = 0; i < length; ++i) {
      const int left = row[i], up = above[i + reach];
      const int predictions[] = {0, left, up, (left + up) / 2, nearest_to_gradient(left, up, above[i])};
      row[i + reach] = static_cast<uint8_t>(filtered[1 + i] + predictions[filtered[0] % 5]);
    }
    return row;
  }
};

void append_word(Bytes& bytes, uint32_t word) {
  for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<uint8_t>(word >> shift));
}

void append_chunk(Bytes& file, std::string_view name, const Bytes& content) {
  append_word(file, content.size());
  const size_t start = file.size();
  file.insert(file.end(), name.begin(), name.end());
  file.insert(file.end(), content.begin(), content.end());
  append_word(file, crc32(0, &file[start], file.size() - start));
}

void fuzz_png(Input& input) {
  const PngKind kind = input.PickValueInArray(kPngKinds);
  const auto choose = [&](int most) { return input.ConsumeIntegralInRange<uint8_t>(1, most); };
  const uint8_t width = choose(40), height = choose(12), is_interlaced = input.ConsumeBool();
  const Crop crop(input);
  Bytes palette(choose(255) * kChannels);
  for (size_t i = 0; i < palette.size(); ++i) palette[i] = static_cast<uint8_t>(i * 7 + 1);
  const Drawing drawing(input, kind, {width, height}, is_interlaced, palette);

  uLongf length = compressBound(drawing.rows.size());
  Bytes stream(length), file{0x89, 'P', 'N', 'G', '\r', '\n', 0x1A, '\n'};
  compress2(stream.data(), &length, drawing.rows.data(), drawing.rows.size(), Z_NO_COMPRESSION);
  stream.resize(length);
  append_chunk(file, "IHDR", {0, 0, 0, width, 0, 0, 0, height, kind.depth, kind.colour, 0, 0, is_interlaced});
  append_chunk(file, "PLTE", palette);
  append_chunk(file, "IDAT", stream);
  append_chunk(file, "IEND", {});

  png::Codec codec(split_plainly);
  require(codec.open(file), "a file with sound chunks opens");
  const image::Box box = crop.within(codec.size());
  const std::optional<Bytes> pixels = decoded(codec, box);
  require(pixels.has_value() == drawing.is_sound, "just the unknown filters are declined, whatever the crop");
  require(!pixels || *pixels == cut_packed(drawing.rgb, width, box),
          "the specification gives the same pixels");
}

// A fuzzer would never guess them.
void mend_crcs(Bytes& file) {
  for (size_t at = 8; at + 12 <= file.size();) {
    size_t length = 0;
    for (int i = 0; i < 4; ++i) length = length << 8 | file[at + i];
    if (length > file.size() - at - 12) return;
    Bytes crc;
    append_word(crc, crc32(0, &file[at + 4], 4 + length));
    std::ranges::copy(crc, &file[at + 8 + length]);
    at += 12 + length;
  }
}

void fuzz_png_file(Input& input) {
  const bool mends = input.ConsumeBool();
  const Crop crop(input);
  Bytes file = input.ConsumeRemainingBytes<uint8_t>();
  if (mends) mend_crcs(file);
  const bool is_damaged = png::has_damaged_pixels(file);

  png::Codec codec(split_plainly);
  if (!codec.open(file)) return;
  codec.orientation();
  const image::Size size = codec.size();
  if (size.pixels() > kMostPngPixels) return;
  const image::Box box = crop.within(size);
  const auto part = decoded(codec, box), whole = decoded(codec, {0, 0, size.width, size.height});
  require(part.has_value() == whole.has_value(), "no crop hides damage");
  require(!whole || !is_damaged, "damaged pixels are declined");
  require(!whole || *part == cut_packed(*whole, size.width, box), "a crop has the pixels of the whole");
}

const Target png_target("png", fuzz_png), png_file_target("png_file", fuzz_png_file);

}  // namespace
}  // namespace headrace::fuzz
