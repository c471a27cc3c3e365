#include "png/pixels.h"

#include <cstring>

#include "deflate/inflate.h"
#include "simd/sizes.h"
#include "system/scratch.h"

namespace headrace::png {
namespace {

enum Filter { kNone, kSub, kUp, kAverage, kPaeth };

// A pixel depends on its left neighbour, so a vector holds just one. Lanes past its channels mean nothing.
using Pixel = int16_t __attribute__((vector_size(16)));
using Bytes = uint8_t __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

Pixel load(const uint8_t* bytes) {
  uint32_t word;
  std::memcpy(&word, bytes, sizeof word);
  const auto narrow = reinterpret_cast<Bytes>(Words{word, 0, 0, 0});
  return reinterpret_cast<Pixel>(
      __builtin_shufflevector(narrow, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}

// Writes four bytes.
void store(Pixel pixel, uint8_t* bytes) {
  const auto wide = reinterpret_cast<Bytes>(pixel);
  const Bytes narrow =
      __builtin_shufflevector(wide, wide, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  const uint32_t word = reinterpret_cast<Words>(narrow)[0];
  std::memcpy(bytes, &word, sizeof word);
}

// Whichever of the three is nearest to left + above - corner, found without the three distances.
Pixel paeth(Pixel left, Pixel above, Pixel corner) {
  const Pixel threshold = corner * 3 - above - left;
  const Pixel low = left < above ? left : above, high = left < above ? above : left;
  return threshold > low ? (high > threshold ? corner : low) : high;
}

template <class Predict>
void add_predictions(const uint8_t* differences, const uint8_t* above, size_t size, int channels,
                     uint8_t* row, Predict predict) {
  Pixel left{}, corner{};
  for (size_t i = 0; i < size; i += channels) {
    const Pixel up = load(above + i);
    left = (load(differences + i) + predict(left, up, corner)) & 0xFF;
    store(left, row + i);
    corner = up;
  }
}

bool unfilter(const uint8_t* filtered, const uint8_t* above, size_t size, int channels, uint8_t* row) {
  const uint8_t* differences = filtered + 1;
  const auto add = [&](auto predict) { add_predictions(differences, above, size, channels, row, predict); };
  switch (filtered[0]) {
    case kNone:
      std::memcpy(row, differences, size);
      return true;
    case kSub:
      add([](Pixel left, Pixel, Pixel) { return left; });
      return true;
    case kUp:
      for (size_t i = 0; i < size; ++i) row[i] = differences[i] + above[i];
      return true;
    case kAverage:
      add([](Pixel left, Pixel up, Pixel) { return (left + up) >> 1; });
      return true;
    case kPaeth:
      add([](Pixel left, Pixel up, Pixel corner) { return paeth(left, up, corner); });
      return true;
    default:
      return false;
  }
}

void to_rgb(const uint8_t* row, size_t width, int channels, uint8_t* rgb) {
  if (channels == image::kChannels) return void(std::memcpy(rgb, row, width * channels));
  const int step = channels > image::kChannels;
  for (size_t x = 0; x < width; ++x, row += channels) {
    for (int c = 0; c < image::kChannels; ++c) *rgb++ = row[c * step];
  }
}

}  // namespace

bool decode(std::span<const uint8_t> stream, image::Size size, int channels, uint8_t* rgb) {
  static_assert(simd::kSlack >= deflate::kSlack);
  thread_local system::Scratch filtered_memory, row_memory;
  const size_t width = size.width, row_bytes = width * channels, stride = row_bytes + simd::kSlack;
  const std::span<uint8_t> filtered = filtered_memory.take((1 + row_bytes) * size.height);
  if (!deflate::inflate_zlib(stream, filtered)) return false;

  uint8_t *above = row_memory.take(2 * stride).data(), *row = above + stride;
  std::memset(above, 0, stride);
  for (int y = 0; y < size.height; ++y, std::swap(above, row)) {
    if (!unfilter(&filtered[y * (1 + row_bytes)], above, row_bytes, channels, row)) return false;
    to_rgb(row, width, channels, rgb + y * width * image::kChannels);
  }
  return true;
}

}  // namespace headrace::png
