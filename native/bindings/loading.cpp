#include "bindings/loading.h"

#include <nanobind/stl/string_view.h>

#include "simd/isa.h"

NB_MODULE(_native, module) {
  using namespace headrace;
  // A forked child must abandon its parent's pool, which is no leak worth a warning.
  nanobind::set_leak_warnings(false);
  module.def("isa", [] { return simd::name(simd::choose_isa()); });
  bindings::bind_recipe(module);
  bindings::bind_apply(module);
  bindings::bind_calls(module);
  bindings::bind_files(module);
  bindings::bind_names(module);
  bindings::bind_batch(module);
  bindings::bind_pool(module);
  bindings::bind_order(module);
  bindings::bind_rows(module);
  bindings::bind_tar(module);
  bindings::bind_texts(module);
  bindings::bind_png(module);
  bindings::bind_jpeg(module);
  bindings::bind_geometry(module);
}
