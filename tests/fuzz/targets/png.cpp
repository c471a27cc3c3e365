// A PNG's filtered rows, against the formulas of its specification. The target deflates them itself.
#include <zlib.h>

#include <optional>

#include "png/pixels.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

int nearest_to_gradient(int left, int above, int corner) {
  const int estimate = left + above - corner;
  const int a = std::abs(estimate - left), b = std::abs(estimate - above), c = std::abs(estimate - corner);
  return a <= b && a <= c ? left : b <= c ? above : corner;
}

std::optional<Bytes> unfiltered(const Bytes& rows, image::Size size, int channels) {
  const int length = size.width * channels;
  if (rows.size() != static_cast<size_t>((1 + length) * size.height)) return std::nullopt;
  Bytes above(channels + length), row(channels + length), rgb;  // Each row starts with a pixel of zeros.
  for (auto next = rows.begin(); next != rows.end(); above.swap(row)) {
    const size_t filter = *next++;
    for (int i = 0; i < length; ++i) {
      const int left = row[i], up = above[i + channels];
      const int predictions[] = {0, left, up, (left + up) / 2, nearest_to_gradient(left, up, above[i])};
      if (filter >= std::size(predictions)) return std::nullopt;
      row[i + channels] = static_cast<uint8_t>(*next++ + predictions[filter]);
    }
    for (int x = 1; x <= size.width; ++x) {
      for (int c = 0; c < image::kChannels; ++c) rgb.push_back(row[x * channels + (channels > 2 ? c : 0)]);
    }
  }
  return rgb;
}

void fuzz_png(Input& input) {
  const int channels = input.ConsumeIntegralInRange(1, 4), width = input.ConsumeIntegralInRange(1, 64);
  const bool fits = input.ConsumeBool();
  Bytes rows = input.ConsumeRemainingBytes<uint8_t>();
  const image::Size size{width, std::max<int>(rows.size() / (1 + width * channels), 1)};
  if (fits) rows.resize((1 + width * channels) * size.height);

  uLongf length = compressBound(rows.size());
  Bytes stream(length), rgb(size.pixels() * image::kChannels);
  compress2(stream.data(), &length, rows.data(), rows.size(), Z_NO_COMPRESSION);
  const bool accepted = png::decode(std::span(stream).first(length), size, channels, rgb.data());
  require((accepted ? std::optional(rgb) : std::nullopt) == unfiltered(rows, size, channels),
          "the specification gives the same pixels");
}

const Target png_target("png", fuzz_png);

}  // namespace
}  // namespace headrace::fuzz
