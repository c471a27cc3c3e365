// The steps of a shuffle buffer that cannot be written on whole arrays.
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
using Slots = nb::ndarray<uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Exact remainders without dividing. The estimated quotient is at most one too low.
class Divisor {
 public:
  explicit Divisor(uint64_t value) : value_(value), inverse_(UINT64_MAX / value) {}

  uint64_t remainder(uint64_t number) const {
    const uint64_t rest = number - static_cast<uint64_t>(__uint128_t{number} * inverse_ >> 64) * value_;
    return rest < value_ ? rest : rest - value_;
  }

 private:
  uint64_t value_, inverse_;
};

void swap_at_random(const Numbers& held, const Numbers& items, uint64_t key) {
  if (held.size() == 0) throw std::invalid_argument("the buffer is empty");
  const WithoutGil unlocked;
  image::Random random(key);
  const Divisor slots(held.size());
  for (int64_t& item : std::span(items.data(), items.size()))
    std::swap(item, held.data()[slots.remainder(random.bits())]);
}

// The slots that `swap_at_random` would choose.
void draw_slots(const Slots& slots, uint32_t count, uint64_t key) {
  if (count == 0) throw std::invalid_argument("the buffer is empty");
  const WithoutGil unlocked;
  image::Random random(key);
  const Divisor divisor(count);
  for (uint32_t& slot : std::span(slots.data(), slots.size()))
    slot = static_cast<uint32_t>(divisor.remainder(random.bits()));
}

}  // namespace

void bind_order(nb::module_& module) {
  module.def("swap_at_random", swap_at_random, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg());
  module.def("draw_slots", draw_slots, nb::arg().noconvert(), nb::arg(), nb::arg());
}

}  // namespace headrace::bindings
