// The parts of the extension module `headrace._loading._native`. `_native.pyi` documents them.
#pragma once

#include <nanobind/nanobind.h>

namespace headrace::bindings {

void bind_recipe(nanobind::module_& module);
void bind_apply(nanobind::module_& module);
void bind_calls(nanobind::module_& module);
void bind_files(nanobind::module_& module);
void bind_names(nanobind::module_& module);
void bind_batch(nanobind::module_& module);
void bind_pool(nanobind::module_& module);
void bind_order(nanobind::module_& module);
void bind_rows(nanobind::module_& module);
void bind_tar(nanobind::module_& module);
void bind_texts(nanobind::module_& module);
void bind_png(nanobind::module_& module);
void bind_jpeg(nanobind::module_& module);
void bind_geometry(nanobind::module_& module);

}  // namespace headrace::bindings
