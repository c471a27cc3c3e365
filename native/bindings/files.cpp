// Files and members of archives as Python bytes, read straight into them.
#include <algorithm>
#include <string>
#include <system_error>
#include <vector>

#include "bindings/loading.h"
#include "bindings/location.h"
#include "bindings/system_error.h"
#include "bindings/without_gil.h"
#include "deflate/inflate.h"
#include "fetch/reader.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

struct Read {
  fetch::Location location;
  size_t size = 0;
  nb::object content = {};
  std::string cause = {};
  int system_error = 0;

  bool is_pending() const { return !location.content && cause.empty(); }
};

// Runs `step` without the GIL on each read that is pending. Raises if the machine fails.
template <class Step>
void for_each_pending(const std::vector<Read*>& reads, Step step) {
  {
    const WithoutGil unlocked;
    for (Read* read : reads) {
      try {
        if (read->is_pending()) step(*read);
      } catch (const std::system_error& error) {
        read->system_error = error.code().value();
        break;
      } catch (const std::runtime_error& error) {
        read->cause = error.what();
      }
    }
  }
  for (const Read* read : reads) {
    if (read->system_error) raise_system_error(read->system_error, std::string(read->location.path));
  }
}

void allocate(Read& read) {
  const size_t slack = read.location.is_deflated() ? deflate::kSlack : 0;
  read.content = nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(read.size + slack)));
  if (!read.content) throw nb::python_error();
}

nb::object without_slack(Read& read) {
  PyObject* content = read.content.release().ptr();
  if (_PyBytes_Resize(&content, static_cast<Py_ssize_t>(read.size)) != 0) throw nb::python_error();
  return nb::steal(content);
}

nb::tuple read_files(nb::handle sequence) {
  const nb::tuple locations(sequence);  // No other thread can change this copy.
  std::vector<Read> reads;
  for (const nb::handle location : locations) reads.push_back({location_of(location)});

  std::vector<Read*> by_path;  // The reader keeps only the last archive open.
  for (Read& read : reads) by_path.push_back(&read);
  std::ranges::stable_sort(by_path, {}, [](const Read* read) { return read->location.path; });

  fetch::Reader reader;
  for_each_pending(by_path, [&](Read& read) { read.size = reader.size_of(read.location); });
  for (Read& read : reads) {
    if (read.is_pending()) allocate(read);
  }
  for_each_pending(by_path, [&](Read& read) {
    auto* bytes = reinterpret_cast<uint8_t*>(PyBytes_AS_STRING(read.content.ptr()));
    reader.read_into(read.location, {bytes, read.size});
  });

  nb::list contents;
  nb::dict causes;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (reads[i].location.content) {
      contents.append(locations[i]);
    } else if (reads[i].cause.empty()) {
      contents.append(without_slack(reads[i]));
    } else {
      contents.append(nb::bytes(""));
      causes[nb::int_(i)] = nb::str(reads[i].cause.c_str());
    }
  }
  return nb::make_tuple(contents, causes);
}

uint64_t file_stamp(int descriptor) try {
  return system::status_of(descriptor).stamp;
} catch (const std::system_error& error) {
  raise_system_error(error.code().value(), "");
} catch (const std::runtime_error& error) {
  PyErr_SetString(PyExc_OSError, error.what());
  throw nb::python_error();
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("file_stamp", file_stamp);
  module.def("read_files", read_files);
}

}  // namespace headrace::bindings
