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
  const auto shape = recipe.format.layout == image::Layout::chw
                         ? std::array{count.value_or(1), channels, height, width}
                         : std::array{count.value_or(1), height, width, channels};
  const std::span<const size_t> sides = std::span(shape).subspan(count ? 0 : 1);
  const auto dtype = recipe.format.has_floats() ? nb::dtype<float>() : nb::dtype<uint8_t>();
  return nb::ndarray<nb::numpy>(data, sides.size(), sides.data(), owner, nullptr, dtype).cast();
}

}  // namespace headrace::bindings
