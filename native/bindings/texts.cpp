// Keeps text while its rows are shuffled, so that a row carries only an 8-byte ticket and Python's strings
// are made one batch at a time. A ticket is 0 for a null, odd for a word of a dictionary, and otherwise the
// store's. The GIL guards the bookkeeping.
#include <nanobind/ndarray.h>

#include <span>
#include <utility>
#include <vector>

#include "bindings/loading.h"
#include "bindings/without_gil.h"
#include "table/text_store.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

template <typename Item>
using Array = nb::ndarray<Item, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using table::TextStore;
using table::Ticket;

constexpr size_t kCacheLine = 64;

bool is_word(Ticket ticket) { return ticket & 1; }

class Texts {
 public:
  explicit Texts(nb::callable allocate)
      : store_([this, allocate = std::move(allocate)](size_t bytes) {
          const auto& block = blocks_.emplace_back(nb::cast<Array<uint8_t>>(allocate(bytes)));
          return std::span(block.data(), block.size());
        }) {}
  Texts(const Texts&) = delete;

  void keep(const Array<const int64_t>& offsets, const Array<const uint8_t>& data, const Array<Ticket>& out) {
    const std::span tickets(out.data(), out.size());
    const std::span ends(offsets.data(), offsets.size());
    store_.claim(ends, data.size(), tickets);
    const WithoutGil unlocked;
    TextStore::fill(ends, data.data(), tickets);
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
      TextStore::prefetch_ahead(tickets, row);
      if (const Ticket ticket = tickets[row])
        Py_DECREF(std::exchange(out[row], is_word(ticket) ? word(ticket) : string(ticket)));
    }
  }

 private:
  struct Dictionary {
    nb::object words;
    size_t rows;
  };

  PyObject* word(Ticket ticket) {
    Dictionary& dictionary = dictionaries_[ticket >> 32];
    PyObject* word = Py_NewRef(PyTuple_GetItem(dictionary.words.ptr(), static_cast<uint32_t>(ticket) >> 1));
    if (--dictionary.rows == 0) dictionary.words.reset();
    return word;
  }

  PyObject* string(Ticket ticket) {
    const std::string_view text = store_.redeem(ticket);
    PyObject* string = PyUnicode_DecodeUTF8(text.data(), text.size(), nullptr);
    if (!string) throw nb::python_error();
    return string;
  }

  std::vector<Array<uint8_t>> blocks_;
  TextStore store_;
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
