// The JPEG decoders on their own, with no fallback behind them, so that tests can ask for any crop with any
// index.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <cstring>
#include <memory>

#include "bindings/loading.h"
#include "jpeg/decoder.h"
#include "jpeg/multiscan/decoder.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using Index = std::vector<jpeg::SeekPoint>;
using IndexedCrop = jpeg::multiscan::Decoder::IndexedCrop;

std::optional<IndexedCrop> decode_and_index(jpeg::Decoder& decoder, image::Box box) {
  Index index = decoder.build_index();
  if (index.empty()) return std::nullopt;
  return IndexedCrop{decoder.decode(box, index), index};
}

std::optional<IndexedCrop> decode_and_index(jpeg::multiscan::Decoder& decoder, image::Box box) {
  return decoder.decode_and_index(box);
}

// What `use` makes of the first decoder that opens the file.
template <class Use>
std::optional<nb::bytes> with_decoder(const nb::bytes& file, Use use) {
  const std::span bytes(static_cast<const uint8_t*>(file.data()), file.size());
  const simd::Isa isa = simd::choose_isa();
  if (const auto decoder = std::make_unique<jpeg::Decoder>(isa); decoder->open(bytes)) return use(*decoder);
  if (const auto decoder = std::make_unique<jpeg::multiscan::Decoder>(isa); decoder->open(bytes))
    return use(*decoder);
  return std::nullopt;
}

nb::bytes bytes_of(const image::Planes& planes, image::Box box) {
  std::vector<uint8_t> pixels;
  for (int c = 0; c < image::kChannels; ++c) {
    for (int y = 0; y < box.height; ++y)
      pixels.insert(pixels.end(), planes.row(y)[c], planes.row(y)[c] + box.width);
  }
  return nb::bytes(pixels.data(), pixels.size());
}

std::optional<nb::bytes> jpeg_index(const nb::bytes& file) {
  return with_decoder(file, [](auto& decoder) -> std::optional<nb::bytes> {
    const auto indexed = decode_and_index(decoder, {0, 0, 1, 1});
    if (!indexed) return std::nullopt;
    return nb::bytes(indexed->index.data(), std::span(indexed->index).size_bytes());
  });
}

std::optional<nb::bytes> jpeg_crop(const nb::bytes& file, std::array<int, 4> corners,
                                   const std::optional<nb::bytes>& index) {
  return with_decoder(file, [&](auto& decoder) -> std::optional<nb::bytes> {
    const auto [left, top, right, bottom] = corners;
    const auto [width, height] = decoder.size();
    if (left < 0 || top < 0 || left >= right || top >= bottom || right > width || bottom > height) {
      throw nb::value_error("the box is empty or outside the image");
    }
    const image::Box box{left, top, right - left, bottom - top};
    if (!index) {
      const auto indexed = decode_and_index(decoder, box);
      return indexed ? std::optional(bytes_of(indexed->pixels, box)) : std::nullopt;
    }
    Index points(index->size() / sizeof(jpeg::SeekPoint));
    if (!points.empty()) std::memcpy(points.data(), index->data(), std::span(points).size_bytes());
    return bytes_of(decoder.decode(box, points), box);
  });
}

}  // namespace

void bind_jpeg(nb::module_& module) {
  module.def("jpeg_index", jpeg_index);
  module.def("jpeg_crop", jpeg_crop, nb::arg("file"), nb::arg("box"), nb::arg("index").none() = nb::none());
}

}  // namespace headrace::bindings
