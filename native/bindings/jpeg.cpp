// The JPEG decoder on its own, with no fallback behind it, so that tests can ask for any crop with any index.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <cstring>
#include <memory>

#include "bindings/loading.h"
#include "jpeg/decoder.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

std::unique_ptr<jpeg::Decoder> open(const nb::bytes& file) {
  auto decoder = std::make_unique<jpeg::Decoder>(simd::choose_isa());
  return decoder->open({static_cast<const uint8_t*>(file.data()), file.size()}) ? std::move(decoder)
                                                                                : nullptr;
}

std::optional<nb::bytes> jpeg_index(const nb::bytes& file) {
  const auto decoder = open(file);
  if (!decoder) return std::nullopt;
  const auto points = decoder->build_index();
  if (points.empty()) return std::nullopt;
  return nb::bytes(points.data(), points.size() * sizeof(jpeg::SeekPoint));
}

std::optional<nb::bytes> jpeg_crop(const nb::bytes& file, std::array<int, 4> corners,
                                   const std::optional<nb::bytes>& index) {
  const auto decoder = open(file);
  if (!decoder) return std::nullopt;
  const auto [left, top, right, bottom] = corners;
  const auto [width, height] = decoder->size();
  if (left < 0 || top < 0 || left >= right || top >= bottom || right > width || bottom > height) {
    throw nb::value_error("the box is empty or outside the image");
  }
  const image::Box box{left, top, right - left, bottom - top};

  std::vector<jpeg::SeekPoint> points(index ? index->size() / sizeof(jpeg::SeekPoint) : 0);
  if (!points.empty()) std::memcpy(points.data(), index->data(), points.size() * sizeof(jpeg::SeekPoint));
  if (!index && (points = decoder->build_index()).empty()) return std::nullopt;

  const image::Planes planes = decoder->decode(box, points);
  std::vector<uint8_t> pixels;
  for (int c = 0; c < image::kChannels; ++c) {
    for (int y = 0; y < box.height; ++y)
      pixels.insert(pixels.end(), planes.row(y)[c], planes.row(y)[c] + box.width);
  }
  return nb::bytes(pixels.data(), pixels.size());
}

}  // namespace

void bind_jpeg(nb::module_& module) {
  module.def("jpeg_index", jpeg_index);
  module.def("jpeg_crop", jpeg_crop, nb::arg("file"), nb::arg("box"), nb::arg("index").none() = nb::none());
}

}  // namespace headrace::bindings
