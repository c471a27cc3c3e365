#include "png/filters.h"

#include <cstring>

namespace headrace::png {
namespace {

// A pixel depends on its left neighbour, so a vector holds just one. Lanes past its bytes mean nothing.
using Pixel = int16_t __attribute__((vector_size(16)));
using Bytes = uint8_t __attribute__((vector_size(16)));
using Words = uint64_t __attribute__((vector_size(16)));

Pixel load(const uint8_t* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof word);
  const auto narrow = reinterpret_cast<Bytes>(Words{word, 0});
  return reinterpret_cast<Pixel>(
      __builtin_shufflevector(narrow, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}

// Writes eight bytes.
void store(Pixel pixel, uint8_t* bytes) {
  const auto wide = reinterpret_cast<Bytes>(pixel);
  const Bytes narrow =
      __builtin_shufflevector(wide, wide, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  const uint64_t word = reinterpret_cast<Words>(narrow)[0];
  std::memcpy(bytes, &word, sizeof word);
}

// Whichever of the three is nearest to left + above - corner, found without the three distances.
Pixel paeth(Pixel left, Pixel above, Pixel corner) {
  const Pixel threshold = corner * 3 - above - left;
  const Pixel low = left < above ? left : above, high = left < above ? above : left;
  return threshold > low ? (high > threshold ? corner : low) : high;
}

template <class Predict>
void add_predictions(const uint8_t* differences, const uint8_t* above, size_t size, int pixel_bytes,
                     uint8_t* row, Predict predict) {
  Pixel left{}, corner{};
  for (size_t i = 0; i < size; i += pixel_bytes) {
    const Pixel up = load(above + i);
    left = (load(differences + i) + predict(left, up, corner)) & 0xFF;
    store(left, row + i);
    corner = up;
  }
}

}  // namespace

void unfilter(const uint8_t* filtered, const uint8_t* above, size_t size, int pixel_bytes, uint8_t* row) {
  const uint8_t* differences = filtered + 1;
  const auto add = [&](auto predict) {
    add_predictions(differences, above, size, pixel_bytes, row, predict);
  };
  switch (filtered[0]) {
    case kNone:
      std::memcpy(row, differences, size);
      break;
    case kSub:
      add([](Pixel left, Pixel, Pixel) { return left; });
      break;
    case kUp:
      for (size_t i = 0; i < size; ++i) row[i] = differences[i] + above[i];
      break;
    case kAverage:
      add([](Pixel left, Pixel up, Pixel) { return (left + up) >> 1; });
      break;
    case kPaeth:
      add([](Pixel left, Pixel up, Pixel corner) { return paeth(left, up, corner); });
      break;
  }
}

}  // namespace headrace::png
