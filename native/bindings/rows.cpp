// Passes rows of a table through a pool: each arrival takes a slot, and pushes out the row that was there.
// The pool is made of bands. A band holds columns of one width row by row, so that one cache line serves
// them all, and small squares of cells are transposed on their way in and out.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "bindings/loading.h"
#include "bindings/without_gil.h"
#include "table/nulls.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

template <typename Item>
using Array = nb::ndarray<Item, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Bytes = Array<uint8_t>;
using Band = std::tuple<size_t, size_t, Bytes, std::vector<Array<const uint8_t>>, std::vector<Bytes>>;
using Objects = std::tuple<Bytes, std::optional<Bytes>, std::optional<Bytes>>;
using Slots = std::span<const uint32_t>;
using Four = uint32_t __attribute__((vector_size(16)));
using Two = uint64_t __attribute__((vector_size(16)));

template <size_t kBytes>
constexpr std::integral_constant<size_t, kBytes> kWidth;
constexpr size_t kTileRows = 1024;  // Their slots stay in the cache for all columns of a band.
constexpr size_t kRowsAhead = 64;
constexpr size_t kBytesAhead = 1024;
constexpr size_t kCacheLine = 64;

template <typename Vector>
Vector load(const uint8_t* bytes) {
  Vector vector;
  std::memcpy(&vector, bytes, sizeof vector);
  return vector;
}

void store(uint8_t* bytes, auto vector) { std::memcpy(bytes, &vector, sizeof vector); }

void transpose(std::array<Two, 2>& v) { v = {Two{v[0][0], v[1][0]}, Two{v[0][1], v[1][1]}}; }

void transpose(std::array<Four, 4>& v) {
  const auto low = [](Four a, Four b) { return Four{a[0], b[0], a[1], b[1]}; };
  const auto high = [](Four a, Four b) { return Four{a[2], b[2], a[3], b[3]}; };
  for (int round = 0; round < 2; ++round)
    v = {low(v[0], v[2]), high(v[0], v[2]), low(v[1], v[3]), high(v[1], v[3])};
}

// One column of a band. Its `in` or `out` may be null.
struct Lane {
  uint8_t* pool;
  const uint8_t* in;
  uint8_t* out;
};

struct Tile {
  Slots slots;
  size_t first, stop, stride;

  void prefetch(const uint8_t* pool, size_t row) const {
    if (row + kRowsAhead < slots.size()) __builtin_prefetch(pool + slots[row + kRowsAhead] * stride, 1);
  }

  void prefetch_wide(const uint8_t* pool, size_t row) const {
    if (row + 2 >= slots.size()) return;
    for (size_t at = 0; at < std::min(stride, kBytesAhead); at += kCacheLine)
      __builtin_prefetch(pool + slots[row + 2] * stride + at);
  }
};

// With a constant `width`, each copy is one instruction.
void swap_cells(const Tile tile, const Lane lane, auto width) {
  for (size_t row = tile.first; row < tile.stop; ++row) {
    width > kCacheLine ? tile.prefetch_wide(lane.pool, row) : tile.prefetch(lane.pool, row);
    uint8_t* cell = lane.pool + tile.slots[row] * tile.stride;
    if (lane.out) std::memcpy(lane.out + row * width, cell, width);
    if (lane.in) std::memcpy(cell, lane.in + row * width, width);
  }
}

// As many columns as a vector has cells, and as many rows at a time.
template <typename Vector, size_t kSide>
void swap_squares(Tile tile, const Lane* from) {
  constexpr size_t kCell = sizeof(Vector) / kSide;
  std::array<Lane, kSide> lanes;
  std::copy_n(from, kSide, lanes.begin());
  for (; tile.first + kSide <= tile.stop; tile.first += kSide) {
    std::array<Vector, kSide> square;
    for (size_t i = 0; i < kSide; ++i) square[i] = load<Vector>(lanes[i].in + tile.first * kCell);
    transpose(square);
    for (size_t i = 0; i < kSide; ++i) {
      tile.prefetch(lanes[0].pool, tile.first + i);
      __builtin_prefetch(lanes[i].in + tile.first * kCell + kBytesAhead);
      __builtin_prefetch(lanes[i].out + tile.first * kCell + kBytesAhead, 1);
      uint8_t* cells = lanes[0].pool + tile.slots[tile.first + i] * tile.stride;
      store(cells, std::exchange(square[i], load<Vector>(cells)));
    }
    transpose(square);
    for (size_t i = 0; i < kSide; ++i) store(lanes[i].out + tile.first * kCell, square[i]);
  }
  for (const Lane& lane : lanes) swap_cells(tile, lane, kWidth<kCell>);
}

void swap_tile(const Tile& tile, std::span<const Lane> lanes, size_t width) {
  const bool both_ways = lanes[0].in && lanes[0].out;
  for (; both_ways && width == 4 && lanes.size() >= 4; lanes = lanes.subspan(4))
    swap_squares<Four, 4>(tile, lanes.data());
  for (; both_ways && width == 8 && lanes.size() >= 2; lanes = lanes.subspan(2))
    swap_squares<Two, 2>(tile, lanes.data());
  for (const Lane& lane : lanes) {
    switch (width) {
      case 1:
        swap_cells(tile, lane, kWidth<1>);
        break;
      case 2:
        swap_cells(tile, lane, kWidth<2>);
        break;
      case 4:
        swap_cells(tile, lane, kWidth<4>);
        break;
      case 8:
        swap_cells(tile, lane, kWidth<8>);
        break;
      default:
        swap_cells(tile, lane, width);
    }
  }
}

void require(bool fits) {
  if (!fits) throw std::out_of_range("a column's size does not fit its slots");
}

void swap_band(Slots slots, size_t reach, const Band& band) {
  const auto& [width, columns, pool, ins, outs] = band;
  require(columns && pool.size() >= reach * columns * width);
  const auto side = [&slots](const auto& arrays, size_t column, size_t bytes) {
    require(arrays.empty() || arrays.at(column).size() == slots.size() * bytes);
    return arrays.empty() ? nullptr : arrays[column].data();
  };
  std::vector<Lane> lanes;
  for (size_t column = 0; column < columns; ++column)
    lanes.push_back({pool.data() + column * width, side(ins, column, width), side(outs, column, width)});
  for (size_t first = 0; first < slots.size(); first += kTileRows)
    swap_tile({slots, first, std::min(first + kTileRows, slots.size()), columns * width}, lanes, width);
}

// Swapping changes no reference count, and so needs no GIL.
void swap_objects(Slots slots, size_t reach, const Objects& column) {
  const auto pointers = [](const std::optional<Bytes>& bytes, size_t count) {
    require(!bytes || bytes->size() >= count * sizeof(PyObject*));
    return bytes ? reinterpret_cast<PyObject**>(bytes->data()) : nullptr;
  };
  PyObject** pool = pointers(std::get<0>(column), reach);
  PyObject** in = pointers(std::get<1>(column), slots.size());
  PyObject** out = pointers(std::get<2>(column), slots.size());
  for (size_t row = 0; row < slots.size(); ++row) {
    if (row + kRowsAhead < slots.size()) __builtin_prefetch(pool + slots[row + kRowsAhead], 1);
    PyObject*& cell = pool[slots[row]];
    if (out) std::swap(cell, out[row]);
    if (in) std::swap(cell, in[row]);
  }
}

void swap_rows(const std::vector<Band>& bands, const std::vector<Objects>& objects,
               const Array<const uint32_t>& chosen) {
  const WithoutGil unlocked;
  const Slots slots(chosen.data(), chosen.size());
  uint32_t last = 0;
  for (const uint32_t slot : slots) last = std::max(last, slot);
  for (const Band& band : bands) swap_band(slots, size_t{last} + 1, band);
  for (const Objects& column : objects) swap_objects(slots, size_t{last} + 1, column);
}

void blank_nulls(const Array<double>& column, const Array<const uint8_t>& valid, size_t first) {
  const WithoutGil unlocked;
  table::blank_nulls({column.data(), column.size()}, {valid.data(), valid.size()}, first);
}

}  // namespace

void bind_rows(nb::module_& module) {
  module.def("swap_rows", swap_rows, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg().noconvert());
  module.def("blank_nulls", blank_nulls, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg());
}

}  // namespace headrace::bindings
