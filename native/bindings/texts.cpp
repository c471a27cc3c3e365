// Keeps text while its rows are shuffled, so that a row carries only an 8-byte ticket and Python's strings
// are made one batch at a time. A ticket is 0 for a null, odd for a word of a dictionary, and otherwise the
// address of a length followed by UTF-8. The GIL guards the bookkeeping.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "bindings/loading.h"
#include "bindings/without_gil.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

template <typename Item>
using Array = nb::ndarray<Item, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Ticket = uint64_t;
using Length = uint64_t;

constexpr size_t kBlockBytes = 1 << 20;
constexpr size_t kCacheLine = 64;
constexpr size_t kRowsAhead = 8;
constexpr size_t kLinesAhead = 6;

// Rooms come in eight sizes for each power of two, all of them multiples of 8 bytes.
struct Room {
  explicit Room(Length length) {
    const size_t last = sizeof(Length) + length - 1;
    const int shift = std::max(static_cast<int>(std::bit_width(last)) - 4, 3);
    kind = 8 * (shift - 3) + (last >> shift);
    bytes = ((last >> shift) + 1) << shift;
  }
  static constexpr size_t kKinds = 512;
  size_t kind, bytes;
};

bool is_word(Ticket ticket) { return ticket & 1; }
Length* address(Ticket ticket) { return reinterpret_cast<Length*>(ticket); }

void prefetch(std::span<const Ticket> tickets, size_t row) {
  if (row >= tickets.size() || !tickets[row] || is_word(tickets[row])) return;
  for (size_t line = 0; line < kLinesAhead; ++line)
    __builtin_prefetch(address(tickets[row] + line * kCacheLine));
}

class Texts {
 public:
  explicit Texts(nb::callable allocate) : allocate_(std::move(allocate)) {}

  void keep(const Array<const int64_t>& offsets, const Array<const uint8_t>& data, const Array<Ticket>& out) {
    const std::span tickets(out.data(), out.size());
    const std::span ends(offsets.data(), offsets.size());
    if (ends.size() != tickets.size() + 1 || ends[0] < 0 || !std::ranges::is_sorted(ends) ||
        static_cast<size_t>(ends.back()) > data.size())
      throw std::out_of_range("the offsets do not fit the text");
    for (size_t row = 0; row < tickets.size(); ++row)
      if (tickets[row]) tickets[row] = claim(Room(ends[row + 1] - ends[row]));
    const WithoutGil unlocked;
    for (size_t row = 0; row < tickets.size(); ++row) {
      prefetch(tickets, row + kRowsAhead);
      if (Length* length = address(tickets[row]); length && (*length = ends[row + 1] - ends[row]))
        std::memcpy(length + 1, data.data() + ends[row], *length);
    }
  }

  Ticket keep_words(nb::tuple words, size_t rows) {
    dictionaries_.push_back({std::move(words), rows});
    return (dictionaries_.size() - 1) << 32 | 1;
  }

  void redeem(const Array<const Ticket>& given, const Array<uint8_t>& objects) {
    const std::span tickets(given.data(), given.size());
    if (objects.size() != tickets.size() * sizeof(PyObject*)) throw std::out_of_range("the sizes differ");
    {
      const WithoutGil unlocked;  // Or the workers would wait for it while a run of batches is handed out.
      for (size_t row = 0; row < tickets.size(); row += kCacheLine / sizeof(Ticket))
        __builtin_prefetch(&tickets[row]);
    }
    PyObject** out = reinterpret_cast<PyObject**>(objects.data());
    for (size_t row = 0; row < tickets.size(); ++row) {
      prefetch(tickets, row + kRowsAhead);
      if (const Ticket ticket = tickets[row])
        Py_SETREF(out[row], is_word(ticket) ? word(ticket) : string(ticket));
    }
  }

 private:
  struct Dictionary {
    nb::object words;
    size_t rows;
  };

  Ticket claim(Room room) {
    if (auto& vacant = vacant_[room.kind]; !vacant.empty()) {
      const Ticket ticket = vacant.back();
      vacant.pop_back();
      return ticket;
    }
    if (unused_.size() < room.bytes) {
      blocks_.push_back(nb::cast<Array<uint8_t>>(allocate_(std::max(room.bytes, kBlockBytes))));
      unused_ = {blocks_.back().data(), blocks_.back().size()};
    }
    return reinterpret_cast<Ticket>(std::exchange(unused_, unused_.subspan(room.bytes)).data());
  }

  PyObject* word(Ticket ticket) {
    Dictionary& dictionary = dictionaries_[ticket >> 32];
    PyObject* word = Py_NewRef(PyTuple_GET_ITEM(dictionary.words.ptr(), static_cast<uint32_t>(ticket) >> 1));
    if (--dictionary.rows == 0) dictionary.words.reset();
    return word;
  }

  PyObject* string(Ticket ticket) {
    const Length* length = address(ticket);
    vacant_[Room(*length).kind].push_back(ticket);
    PyObject* string = PyUnicode_DecodeUTF8(reinterpret_cast<const char*>(length + 1), *length, nullptr);
    if (!string) throw nb::python_error();
    return string;
  }

  nb::callable allocate_;
  std::vector<Array<uint8_t>> blocks_;
  std::span<uint8_t> unused_;
  std::vector<Ticket> vacant_[Room::kKinds];
  std::vector<Dictionary> dictionaries_;
};

}  // namespace

void bind_texts(nb::module_& module) {
  nb::class_<Texts>(module, "Texts")
      .def(nb::init<nb::callable>())
      .def("keep", &Texts::keep, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg().noconvert())
      .def("keep_words", &Texts::keep_words)
      .def("redeem", &Texts::redeem, nb::arg().noconvert(), nb::arg().noconvert());
}

}  // namespace headrace::bindings
