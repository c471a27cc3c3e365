// The one step of a shuffle buffer that cannot be written on whole arrays.
#include <nanobind/ndarray.h>

#include <span>
#include <utility>

#include "bindings/loading.h"
#include "bindings/without_gil.h"
#include "image/random.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using Numbers = nb::ndarray<int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void swap_at_random(const Numbers& held, const Numbers& items, uint64_t key) {
  if (held.size() == 0) throw std::invalid_argument("the buffer is empty");
  const WithoutGil unlocked;
  image::Random random(key);
  const size_t slots = held.size();
  for (int64_t& item : std::span(items.data(), items.size()))
    std::swap(item, held.data()[random.bits() % slots]);
}

}  // namespace

void bind_order(nb::module_& module) {
  module.def("swap_at_random", swap_at_random, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg());
}

}  // namespace headrace::bindings
