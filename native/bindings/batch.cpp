// What a batch that is done knows of its images' geometry.
#include "pool/batch.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "bindings/loading.h"
#include "bindings/without_gil.h"
#include "image/coordinates.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using pool::Batch;

bool wait_for(Batch& batch, int milliseconds) {
  if (!batch.is_done()) {
    const WithoutGil release;
    batch.wait_for(std::chrono::milliseconds(milliseconds));
  }
  return batch.is_done();
}

nb::tuple geometry_of(const Batch& batch, size_t output) {
  if (!batch.is_done()) throw nb::value_error("the batch is not done");
  std::vector<int64_t> sizes;
  std::vector<double> matrices;
  for (const auto& [source, size, matrix, geometric_steps] : batch.geometries(output)) {
    sizes.insert(sizes.end(), {source.height, source.width});
    matrices.insert(matrices.end(), matrix.begin(), matrix.end());
  }
  const size_t count = batch.outcomes().size();
  return nb::make_tuple(  // Arrays without an owner are copied.
      nb::ndarray<nb::numpy, int64_t>(sizes.data(), {count, 2}).cast(),
      nb::ndarray<nb::numpy, double>(matrices.data(), {count, 3, 3}).cast());
}

// In place. The rows belong to one slot after another, which have `counts` of them.
template <size_t kValues, auto move>
void move_rows(const Batch& batch, size_t output,
               nb::ndarray<float, nb::shape<-1, kValues>, nb::c_contig, nb::device::cpu> rows,
               const std::vector<uint32_t>& counts) {
  if (!batch.is_done()) throw nb::value_error("the batch is not done");
  if (counts.size() != batch.outcomes().size() ||
      std::accumulate(counts.begin(), counts.end(), size_t{0}) != rows.shape(0))
    throw nb::value_error("each slot needs a count, and each row a slot");
  float* next = rows.data();
  for (size_t slot = 0; slot < counts.size(); next += counts[slot++] * kValues) {
    const pool::Geometry& geometry = batch.geometries(output)[slot];
    move(geometry.geometric_steps, geometry.source, {next, counts[slot] * kValues});
  }
}

}  // namespace

void bind_batch(nb::module_& module) {
  nb::class_<Batch>(module, "Batch")
      .def("cancel", &Batch::cancel)
      .def("wait_for", wait_for)
      .def("geometry", geometry_of)
      .def("move_boxes", move_rows<4, image::move_boxes>, nb::arg("output"), nb::arg("rows").noconvert(),
           nb::arg("counts"))
      .def("move_points", move_rows<2, image::move_points>, nb::arg("output"), nb::arg("rows").noconvert(),
           nb::arg("counts"));
}

}  // namespace headrace::bindings
