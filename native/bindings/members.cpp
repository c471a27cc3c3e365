// The headers of a tar.
#include "bindings/loading.h"
#include "tar/header.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

nb::object tar_header(const nb::bytes& block) {
  const auto header = tar::parse_header({block.c_str(), block.size()});
  if (!header) return nb::none();
  const auto bytes = [](std::string_view text) { return nb::bytes(text.data(), text.size()); };
  return nb::make_tuple(header->flag, header->size, bytes(header->name), bytes(header->target));
}

}  // namespace

void bind_members(nb::module_& module) {
  module.def("tar_header", tar_header);
}

}  // namespace headrace::bindings
