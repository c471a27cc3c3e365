// Members of archives as Python bytes, read straight into them.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <system_error>

#include "bindings/loading.h"
#include "bindings/system_error.h"
#include "bindings/without_gil.h"
#include "system/files.h"
#include "tar/header.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using Archive = std::tuple<nb::bytes, int64_t>;

struct Read {
  std::string_view path;
  system::Member member;
  std::span<uint8_t> into;
  std::string error;
  int system_error = 0;
};

nb::tuple read_members(const std::vector<Archive>& archives, const std::vector<uint64_t>& offsets,
                       const std::vector<uint64_t>& sizes) {
  nb::list contents;
  std::vector<Read> reads;
  for (size_t i = 0; i < archives.size(); ++i) {
    const auto& [path, modified_ns] = archives[i];
    const auto content = nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(sizes.at(i))));
    if (!content) throw nb::python_error();
    contents.append(content);
    const std::span into(reinterpret_cast<uint8_t*>(PyBytes_AsString(content.ptr())), sizes[i]);
    reads.push_back({{path.c_str(), path.size()}, {offsets.at(i), sizes[i], modified_ns}, into, {}});
  }
  {
    const WithoutGil unlocked;
    system::MemberReader reader;
    for (Read& read : reads) {
      try {
        reader.read(read.path, read.member, read.into);
      } catch (const std::system_error& error) {
        read.system_error = error.code().value();
      } catch (const std::runtime_error& error) {
        read.error = error.what();
      }
    }
  }
  nb::dict causes;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (reads[i].system_error) raise_system_error(reads[i].system_error, std::string(reads[i].path));
    if (!reads[i].error.empty()) causes[nb::int_(i)] = nb::str(reads[i].error.c_str());
  }
  return nb::make_tuple(contents, causes);
}

nb::object tar_header(const nb::bytes& block) {
  const auto header = tar::parse_header({block.c_str(), block.size()});
  if (!header) return nb::none();
  const auto bytes = [](std::string_view text) { return nb::bytes(text.data(), text.size()); };
  return nb::make_tuple(header->flag, header->size, bytes(header->name), bytes(header->target));
}

}  // namespace

void bind_members(nb::module_& module) {
  module.def("tar_header", tar_header);
  module.def("read_members", read_members);
}

}  // namespace headrace::bindings
