#include "table/cells.h"

#include "bindings/loading.h"
#include "bindings/without_gil.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

nb::bytes bytes_of(const auto& items) { return nb::bytes(items.data(), items.size() * sizeof(items[0])); }

nb::tuple split_cells(const nb::bytes& text, char delimiter, bool quotes, bool one_column, bool last) {
  const std::string_view view(text.c_str(), text.size());
  const table::Cells split = [&] {
    const WithoutGil unlocked;
    return table::split_cells(view, {delimiter, quotes, one_column}, last);
  }();
  return nb::make_tuple(bytes_of(split.content), bytes_of(split.offsets), bytes_of(split.rows), split.used,
                        split.lines, split.regular);
}

}  // namespace

void bind_cells(nb::module_& module) { module.def("split_cells", split_cells); }

}  // namespace headrace::bindings
