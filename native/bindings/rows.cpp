// Moves rows of a table into and out of a pool. It goes column by column, so that the part of the pool that
// is reached at random stays in the cache between the two moves.
#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>

#include "bindings/loading.h"
#include "bindings/without_gil.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using Places = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <typename Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Column = std::tuple<size_t, Bytes<uint8_t>, Bytes<const uint8_t>, Bytes<uint8_t>>;

template <size_t kBytes>
constexpr std::integral_constant<size_t, kBytes> kWidth;

// With a constant `width`, each copy is one instruction.
void exchange(auto width, uint8_t* pool, const uint8_t* in, uint8_t* out, std::span<const int64_t> arriving,
              std::span<const int64_t> leaving) {
#pragma GCC unroll 8
  for (size_t i = 0; i < arriving.size(); ++i) std::memcpy(pool + arriving[i] * width, in + i * width, width);
#pragma GCC unroll 8
  for (size_t i = 0; i < leaving.size(); ++i) std::memcpy(out + i * width, pool + leaving[i] * width, width);
}

// How many rows a pool needs to have all these places.
size_t reach(std::span<const int64_t> places) {
  uint64_t last = 0;
  for (const int64_t place : places) last = std::max(last, static_cast<uint64_t>(place));
  if (last > UINT32_MAX) throw std::out_of_range("a place is outside the pool");
  return places.empty() ? 0 : last + 1;
}

void exchange_rows(const std::vector<Column>& columns, const Places& into, const Places& from) {
  const WithoutGil unlocked;
  const std::span arriving(into.data(), into.size()), leaving(from.data(), from.size());
  const size_t rows = std::max(reach(arriving), reach(leaving));
  for (const auto& [width, pool, in, out] : columns) {
    if (pool.size() < rows * width || in.size() != arriving.size() * width ||
        out.size() != leaving.size() * width)
      throw std::out_of_range("a column's size does not fit its places");
    const auto run = [&, p = pool.data(), i = in.data(), o = out.data()](auto bytes) {
      exchange(bytes, p, i, o, arriving, leaving);
    };
    switch (width) {
      case 0:
        break;
      case 1:
        run(kWidth<1>);
        break;
      case 2:
        run(kWidth<2>);
        break;
      case 4:
        run(kWidth<4>);
        break;
      case 8:
        run(kWidth<8>);
        break;
      default:
        run(width);
    }
  }
}

}  // namespace

void bind_rows(nb::module_& module) {
  module.def("exchange_rows", exchange_rows, nb::arg().noconvert(), nb::arg().noconvert(),
             nb::arg().noconvert());
}

}  // namespace headrace::bindings
