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
using Values = std::tuple<size_t, Bytes<uint8_t>, Bytes<const uint8_t>, Bytes<uint8_t>>;
using Objects = std::tuple<Bytes<uint8_t>, Bytes<uint8_t>, Bytes<uint8_t>>;

template <size_t kBytes>
constexpr std::integral_constant<size_t, kBytes> kWidth;

// Every column reads the places again, so they are kept in half the bytes.
class Exchange {
 public:
  Exchange(const Places& arriving, const Places& leaving) {
    arriving_ = narrowed(arriving);
    leaving_ = narrowed(leaving);
  }

  void check(size_t width, size_t pool, size_t in, size_t out) const {
    if (pool < rows_ * width || in != arriving_.size() * width || out != leaving_.size() * width)
      throw std::out_of_range("a column's size does not fit its places");
  }

  // With a constant `width`, each copy is one instruction.
  void copy(auto width, uint8_t* pool, const uint8_t* in, uint8_t* out) const {
#pragma GCC unroll 8
    for (const size_t place : arriving_) std::memcpy(pool + place * width, in, width), in += width;
#pragma GCC unroll 8
    for (const size_t place : leaving_) std::memcpy(out, pool + place * width, width), out += width;
  }

  // Swapping changes no reference count, and so needs no GIL.
  void swap(PyObject** pool, PyObject** in, PyObject** out) const {
    for (const size_t place : arriving_) std::swap(pool[place], *in++);
    for (const size_t place : leaving_) std::swap(pool[place], *out++);
  }

 private:
  std::vector<uint32_t> narrowed(const Places& places) {
    const std::span wide(places.data(), places.size());
    uint64_t last = 0;
    for (const int64_t place : wide) last = std::max(last, static_cast<uint64_t>(place));
    if (last > UINT32_MAX) throw std::out_of_range("a place is outside the pool");
    if (!wide.empty()) rows_ = std::max<size_t>(rows_, last + 1);
    return {wide.begin(), wide.end()};
  }

  size_t rows_ = 0;
  std::vector<uint32_t> arriving_, leaving_;
};

void exchange_rows(const std::vector<Values>& values, const std::vector<Objects>& objects,
                   const Places& arriving, const Places& leaving) {
  const WithoutGil unlocked;
  const Exchange exchange(arriving, leaving);
  for (const auto& [width, pool, in, out] : values) {
    exchange.check(width, pool.size(), in.size(), out.size());
    switch (width) {
      case 1:
        exchange.copy(kWidth<1>, pool.data(), in.data(), out.data());
        break;
      case 2:
        exchange.copy(kWidth<2>, pool.data(), in.data(), out.data());
        break;
      case 4:
        exchange.copy(kWidth<4>, pool.data(), in.data(), out.data());
        break;
      case 8:
        exchange.copy(kWidth<8>, pool.data(), in.data(), out.data());
        break;
      default:
        exchange.copy(width, pool.data(), in.data(), out.data());
    }
  }
  const auto pointers = [](const Bytes<uint8_t>& bytes) {
    return reinterpret_cast<PyObject**>(bytes.data());
  };
  for (const auto& [pool, in, out] : objects) {
    exchange.check(sizeof(PyObject*), pool.size(), in.size(), out.size());
    exchange.swap(pointers(pool), pointers(in), pointers(out));
  }
}

}  // namespace

void bind_rows(nb::module_& module) {
  module.def("exchange_rows", exchange_rows, nb::arg().noconvert(), nb::arg().noconvert(),
             nb::arg().noconvert(), nb::arg().noconvert());
}

}  // namespace headrace::bindings
