#include "png/codec.h"

#include <algorithm>

#include "deflate/inflate.h"
#include "png/filters.h"

namespace headrace::png {
namespace {

using image::kChannels;

static_assert(simd::kSlack >= deflate::kSlack);

constexpr int64_t kMaxPixels = 1 << 26;  // Larger images are left to Pillow, with its limits and warnings.

// Along one direction, the pixels at `first` and at every `step` after it.
struct Spacing {
  int first, step;

  int count_before(int end) const { return (end - first + step - 1) / step; }
  int place(int number) const { return first + number * step; }
};

// A PNG holds one grid of pixels, or seven if it is interlaced, each filtered as an image of its own.
struct Grid {
  Spacing x, y;

  // A grid without columns has no rows either.
  image::Size size_in(image::Size image) const {
    const int width = x.count_before(image.width);
    return {width, width == 0 ? 0 : y.count_before(image.height)};
  }
};

std::span<const Grid> grids_of(const Header& header) {
  static constexpr Grid kWhole[] = {{{0, 1}, {0, 1}}};
  static constexpr Grid kAdam7[] = {{{0, 8}, {0, 8}}, {{4, 8}, {0, 8}}, {{0, 4}, {4, 8}}, {{2, 4}, {0, 4}},
                                    {{0, 2}, {2, 4}}, {{1, 2}, {0, 2}}, {{0, 1}, {1, 2}}};
  return header.is_interlaced ? std::span<const Grid>(kAdam7) : kWhole;
}

std::span<const uint8_t> joined(const std::vector<Chunk>& parts, system::Scratch& memory) {
  size_t size = 0;
  for (const Chunk& part : parts) size += part.content.size();
  const std::span<uint8_t> bytes = memory.take(size);
  char* next = reinterpret_cast<char*>(bytes.data());
  for (const Chunk& part : parts) next += part.content.copy(next, part.content.size());
  return bytes;
}

// The filtered rows of all grids, or null if the stream is damaged or of another size.
const uint8_t* inflated(const Header& header, std::span<const uint8_t> stream, system::Scratch& memory) {
  size_t size = 0;
  for (const Grid& grid : grids_of(header)) {
    const auto [width, height] = grid.size_in(header.size);
    size += (1 + header.row_bytes(width)) * height;
  }
  if (size > stream.size() * deflate::kMaxRatio) return nullptr;
  const std::span<uint8_t> rows = memory.take(size);
  return deflate::inflate_zlib(stream, rows) ? rows.data() : nullptr;
}

// Of a row whose values have up to 8 bits.
int narrow_value(const uint8_t* row, size_t place, int depth) {
  const size_t bit = place * depth;
  return row[bit / 8] >> (8 - depth - bit % 8) & ((1 << depth) - 1);
}

}  // namespace

bool Codec::open(std::span<const uint8_t> file) {
  if (chunks_.read(file))
    return chunks_.is_plain && chunks_.header && size().pixels() <= kMaxPixels && fill_colour_table();
  // One giant among files of other formats must not hold its memory for good.
  for (auto* memory : {&stream_memory_, &filtered_memory_, &row_memory_, &pixel_memory_}) memory->shrink();
  return false;
}

// False for a palette that the format does not allow. An index past a palette's end is black.
bool Codec::fill_colour_table() {
  const Header& header = *chunks_.header;
  if (header.colour == Colour::palette) {
    const std::string_view palette = chunks_.palette;
    if (palette.empty() || palette.size() % kChannels != 0 || palette.size() > colours_.size()) return false;
    std::fill(std::ranges::copy(palette, colours_.begin()).out, colours_.end(), 0);
  } else if (header.depth < 8) {
    const int white = (1 << header.depth) - 1;
    for (int level = 0; level <= white; ++level)
      std::fill_n(&colours_[level * kChannels], kChannels, level * 255 / white);
  }
  return true;
}

// Calls `take_row(row, first, count, x, y, step)` for each unfiltered row in the box. Its `count` pixels from
// `first` on belong at (x, y) of the box, `step` apart. False if the pixels are damaged.
template <class TakeRow>
bool Codec::read_rows(image::Box box, TakeRow take_row) {
  const Header& header = *chunks_.header;
  const uint8_t* filtered = inflated(header, joined(chunks_.pixels, stream_memory_), filtered_memory_);
  if (!filtered) return false;

  const size_t stride = header.row_bytes(header.size.width) + simd::kSlack;
  uint8_t *above = row_memory_.take(2 * stride).data(), *row = above + stride;
  for (const Grid& grid : grids_of(header)) {
    const auto [width, height] = grid.size_in(header.size);
    const size_t row_bytes = header.row_bytes(width);
    const int first = grid.x.count_before(box.x), count = grid.x.count_before(box.x + box.width) - first;
    std::fill_n(above, stride, 0);
    for (int i = 0; i < height; ++i, filtered += 1 + row_bytes) {
      if (filtered[0] > kPaeth) return false;  // Also outside the box, so that no crop hides it.
      const int y = grid.y.place(i) - box.y;
      if (y >= box.height || count == 0) continue;
      unfilter(filtered, above, row_bytes, static_cast<int>(header.row_bytes(1)), row);
      if (y >= 0) take_row(row, first, count, grid.x.place(first) - box.x, y, grid.x.step);
      std::swap(above, row);
    }
  }
  return true;
}

std::optional<image::Planes> Codec::decode(image::Box box, uint64_t) {
  image::Planes rgb;
  const bool is_sound = read_rows(box, [&](const uint8_t* row, int first, int count, int x, int y, int step) {
    // Only now, since a header alone must not claim memory.
    if (!rgb.origin[0]) rgb = image::allocate_planes(pixel_memory_, {box.width, box.height});
    to_rgb(row, first, count, rgb.from(x, y).origin, step);
  });
  return is_sound ? std::optional(rgb) : std::nullopt;
}

const int32_t* Codec::stored_values() {
  const Header& header = *chunks_.header;
  if (header.channels != 1) return nullptr;
  const int depth = header.depth;
  int32_t* values = nullptr;
  const auto take_row = [&](const uint8_t* row, int, int count, int x, int y, int step) {
    if (!values)
      values = reinterpret_cast<int32_t*>(pixel_memory_.take(size().pixels() * sizeof(int32_t)).data());
    int32_t* to = values + ptrdiff_t{y} * header.size.width + x;
    if (depth == 8 && step == 1) return void(std::copy_n(row, count, to));
    for (ptrdiff_t i = 0; i < count; ++i)
      to[i * step] = depth == 16 ? row[2 * i] << 8 | row[2 * i + 1] : narrow_value(row, i, depth);
  };
  return read_rows({0, 0, header.size.width, header.size.height}, take_row) ? values : nullptr;
}

// `count` pixels of an unfiltered row from `first` on, which land `step` apart.
void Codec::to_rgb(const uint8_t* row, int first, int count, const image::MutableRows& to, int step) const {
  const auto [size, depth, colour, channels, is_interlaced] = *chunks_.header;
  const auto [red, green, blue] = to;
  if (colour == Colour::palette || depth < 8) {
    for (ptrdiff_t i = 0; i < count; ++i) {
      const uint8_t* entry = &colours_[narrow_value(row, first + i, depth) * kChannels];
      red[i * step] = entry[0], green[i * step] = entry[1], blue[i * step] = entry[2];
    }
    return;
  }
  const ptrdiff_t channel_bytes = depth / 8, pixel_bytes = channels * channel_bytes;
  const uint8_t* pixel = row + first * pixel_bytes;
  if (step == 1 && pixel_bytes == kChannels) return split_packed_(pixel, count, to);
  if (step == 1 && pixel_bytes == 1) {
    for (uint8_t* plane : to) std::copy_n(pixel, count, plane);
    return;
  }
  const ptrdiff_t next = channels < kChannels ? 0 : channel_bytes;  // A value's high byte comes first.
  for (ptrdiff_t i = 0; i < count; ++i, pixel += pixel_bytes)
    red[i * step] = pixel[0], green[i * step] = pixel[next], blue[i * step] = pixel[2 * next];
}

bool has_damaged_pixels(std::span<const uint8_t> file) {
  Chunks chunks;
  if (!chunks.read(file) || std::ranges::all_of(chunks.pixels, &Chunk::is_whole)) return false;
  system::Scratch stream_memory, row_memory;
  return !chunks.header || !inflated(*chunks.header, joined(chunks.pixels, stream_memory), row_memory);
}

}  // namespace headrace::png
