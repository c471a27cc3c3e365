// A recipe's output as a NumPy array, in the dtype and layout that the recipe states.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <span>

#include "image/recipe.h"

namespace headrace::bindings {

// One image, or with a `count` a batch of them. `owner` keeps the data alive.
inline nanobind::object images_at(void* data, nanobind::handle owner, const image::Recipe& recipe,
                                  image::Size size, std::optional<size_t> count = {}) {
  namespace nb = nanobind;
  const size_t height = size.height, width = size.width, channels = recipe.channels;
  const image::Format& format = recipe.format;
  const auto shape = format.layout == image::Layout::hwc
                         ? std::array{count.value_or(1), height, width, channels}
                         : std::array{count.value_or(1), channels, height, width};
  const int64_t pixel = channels, row = width * channels;
  const std::array<int64_t, 4> channels_last{static_cast<int64_t>(height) * row, 1, row, pixel};
  const size_t skipped = count ? 0 : 1;
  const int64_t* strides =
      format.layout == image::Layout::channels_last ? channels_last.data() + skipped : nullptr;
  const auto code = format.has_floats() ? nb::dlpack::dtype_code::Float : nb::dlpack::dtype_code::UInt;
  const nb::dlpack::dtype dtype{static_cast<uint8_t>(code), static_cast<uint8_t>(8 * format.value_bytes()),
                                1};
  nb::object array =
      nb::ndarray<nb::numpy>(data, shape.size() - skipped, shape.data() + skipped, owner, strides, dtype)
          .cast();
  if (format.dtype != image::Dtype::bfloat16) return array;
  return array.attr("view")(nb::module_::import_("headrace._loading.bfloat16").attr("dtype")());
}

}  // namespace headrace::bindings
