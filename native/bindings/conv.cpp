// The convolution's extension module. `headrace._conv` checks the arguments and chooses the blocking.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "bindings/without_gil.h"
#include "conv/convolve.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace headrace;
using namespace headrace::conv;

namespace {

template <class T>
using Array = nb::ndarray<T, nb::ndim<4>, nb::device::cpu>;
using Bias = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Pair = std::pair<Index, Index>;

template <class T>
Tensor<T> tensor_of(const Array<T>& array) {
  const auto axis = [&](size_t i) { return Axis{static_cast<Index>(array.shape(i)), array.stride(i)}; };
  return {array.data(), axis(0), axis(1), axis(2), axis(3)};
}

// Reads the environment, and so needs the GIL.
const Kernels& kernels() { return simd::kernels_for<Kernels>(simd::choose_isa(simd::Data::floats)); }

std::pair<PhaseSeconds, size_t> convolve_arrays(const Array<const float>& input,
                                                const Array<const float>& weight,
                                                const std::optional<Bias>& bias, const Array<float>& output,
                                                Pair stride, Pair padding, Algorithm algorithm,
                                                const Blocking& blocking, const KeptWeights* kept) {
  if (bias && bias->size() != weight.shape(0)) throw std::invalid_argument("the bias has the wrong length");
  const Problem problem{.input = tensor_of(input),
                        .weight = tensor_of(weight),
                        .bias = bias ? bias->data() : nullptr,
                        .output = tensor_of(output),
                        .stride = {stride.first, stride.second},
                        .padding = {padding.first, padding.second}};
  const Kernels& table = kernels();
  const bindings::WithoutGil unlocked;
  const Outcome outcome = convolve(table, problem, algorithm, blocking, kept);
  return {outcome.seconds, outcome.workspace_bytes};
}

}  // namespace

NB_MODULE(_engine, module) {
  nb::set_leak_warnings(false);  // A layer may outlive the module, in a daemon thread for one.
  module.def("vector_sizes", [] { return Pair(kernels().width, kernels().panel); });

  nb::enum_<Algorithm>(module, "Algorithm")
      .value("direct", Algorithm::direct)
      .value("winograd6", Algorithm::winograd6)
      .value("winograd8", Algorithm::winograd8)
      .value("fourier8", Algorithm::fourier8)
      .value("fourier16", Algorithm::fourier16);

  nb::class_<Blocking>(module, "Blocking")
      .def(nb::init<int, Index, Index, Index, Index, bool, bool>(), "threads"_a, "tiles"_a, "channels"_a,
           "filters"_a, "shared_blocks"_a, "weights_first"_a, "stream_output"_a);

  nb::class_<KeptWeights>(module, "KeptWeights")
      .def("__init__",
           [](KeptWeights* self, Algorithm algorithm, const Array<const float>& weight, int threads) {
             const Kernels& table = kernels();
             const bindings::WithoutGil unlocked;
             new (self) KeptWeights(table, algorithm, tensor_of(weight), threads);
           })
      .def_prop_ro("seconds", &KeptWeights::seconds);

  module.def("convolve", convolve_arrays, "input"_a.noconvert(), "weight"_a.noconvert(), "bias"_a.none(),
             "output"_a.noconvert(), "stride"_a, "padding"_a, "algorithm"_a, "blocking"_a, "kept"_a.none());
}
