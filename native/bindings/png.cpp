#include <nanobind/ndarray.h>

#include "bindings/loading.h"
#include "bindings/without_gil.h"
#include "png/pixels.h"

namespace nb = nanobind;

namespace headrace::bindings {

void bind_png(nb::module_& module) {
  using Packed = nb::ndarray<uint8_t, nb::shape<-1, -1, image::kChannels>, nb::c_contig, nb::device::cpu>;
  module.def("png_pixels", [](const nb::bytes& stream, int channels, Packed rgb) {
    const std::span bytes(static_cast<const uint8_t*>(stream.data()), stream.size());
    const image::Size size{static_cast<int>(rgb.shape(1)), static_cast<int>(rgb.shape(0))};
    const WithoutGil release;
    return png::decode(bytes, size, channels, rgb.data());
  });
}

}  // namespace headrace::bindings
