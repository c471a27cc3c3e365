// Files and members of archives as Python bytes, read straight into them.
#include <algorithm>
#include <atomic>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "bindings/loading.h"
#include "bindings/location.h"
#include "bindings/system_error.h"
#include "bindings/without_gil.h"
#include "fetch/many.h"
#include "simd/sizes.h"
#include "system/shared_memory.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

struct Read {
  fetch::Location location;
  size_t size = 0;
  nb::object content = {};
  uint8_t* content_start = nullptr;
  std::unique_ptr<uint8_t[]> early = {};  // The content, if it was read when its size was found.
  std::string cause = {};
  int system_error = 0;

  bool is_done() const { return location.content || early || !cause.empty(); }
};

// Runs `step` without the GIL on each read, and keeps only those that are not done. Raises if the machine
// fails.
template <class Step>
void advance(std::vector<Read*>& reads, Step step) {
  {
    const WithoutGil unlocked;
    std::atomic<bool> has_failed{false};
    fetch::for_each_read(reads.size(), [&](size_t i, fetch::Reader& reader, bool is_shared) {
      Read& read = *reads[i];
      try {
        if (!has_failed) step(read, reader, is_shared);
      } catch (const std::system_error& error) {
        read.system_error = error.code().value();
      } catch (const std::bad_alloc&) {
        read.system_error = ENOMEM;
      } catch (const std::runtime_error& error) {
        read.cause = error.what();
      }
      if (read.system_error) has_failed = true;
    });
  }
  for (const Read* read : reads) {
    if (read->system_error) raise_system_error(read->system_error, std::string(read->location.path));
  }
  std::erase_if(reads, [](const Read* read) { return read->is_done(); });
}

// Where storage is slow, copying the content later costs less than opening the file again. A deflated member
// is copied too, since inflating writes past its end.
void read_early(Read& read, fetch::Reader& reader) {
  const auto take = [&](size_t size, size_t packed_size) {
    const size_t packed_start = size + simd::kSlack;
    read.early = std::make_unique_for_overwrite<uint8_t[]>(packed_start + packed_size + simd::kSlack);
    return fetch::Memory{{read.early.get(), size}, {read.early.get() + packed_start, packed_size}};
  };
  read.size = reader.read(read.location, take).bytes.size();
}

void allocate(Read& read) {
  read.content = nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(read.size)));
  if (!read.content) throw nb::python_error();
  read.content_start = reinterpret_cast<uint8_t*>(PyBytes_AsString(read.content.ptr()));
}

nb::object copy_of_early(Read& read) {
  const auto early = std::move(read.early);
  const auto* bytes = reinterpret_cast<const char*>(early.get());
  nb::object content = nb::steal(PyBytes_FromStringAndSize(bytes, static_cast<Py_ssize_t>(read.size)));
  if (!content) throw nb::python_error();
  return content;
}

nb::tuple read_files(nb::handle sequence) {
  const nb::tuple locations(sequence);  // No other thread can change this copy.
  std::vector<Read> reads;
  for (const nb::handle location : locations) reads.push_back({location_of(location)});

  std::vector<Read*> by_path;  // The reader keeps only the last archive open.
  for (Read& read : reads) {
    if (!read.is_done()) by_path.push_back(&read);
  }
  std::ranges::stable_sort(by_path, {}, [](const Read* read) { return read->location.path; });

  advance(by_path, [](Read& read, fetch::Reader& reader, bool is_shared) {
    if (is_shared || read.location.is_deflated()) return read_early(read, reader);
    read.size = reader.size_of(read.location);
  });
  for (Read* read : by_path) allocate(*read);
  advance(by_path, [](Read& read, fetch::Reader& reader, bool) {
    reader.read_into(read.location, {read.content_start, read.size});
  });

  nb::list contents;
  nb::dict causes;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (reads[i].location.content) {
      contents.append(locations[i]);
    } else if (reads[i].cause.empty()) {
      contents.append(reads[i].early ? copy_of_early(reads[i]) : reads[i].content);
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

// Python has these calls too, but not as conda builds it.
int create_shared_memory(const char* name, uint64_t size) try {
  return system::create_shared_memory(name, size);
} catch (const std::system_error& error) {
  raise_system_error(error.code().value(), "");
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("create_shared_memory", create_shared_memory);
  module.def("file_stamp", file_stamp);
  module.def("read_files", read_files);
}

}  // namespace headrace::bindings
