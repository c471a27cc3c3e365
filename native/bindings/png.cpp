// Tells Python whether a PNG's pixel data is damaged, which Pillow would not notice.
#include "bindings/loading.h"
#include "bindings/without_gil.h"
#include "png/codec.h"

namespace nb = nanobind;

namespace headrace::bindings {

void bind_png(nb::module_& module) {
  module.def("is_damaged_png", [](const nb::bytes& file) {
    const std::span bytes(static_cast<const uint8_t*>(file.data()), file.size());
    const WithoutGil release;
    return png::has_damaged_pixels(bytes);
  });
}

}  // namespace headrace::bindings
