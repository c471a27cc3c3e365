// The convolution's extension module. `headrace._conv` checks the arguments and chooses the blocking.
#include "bindings/conv.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include "bindings/without_gil.h"
#include "conv/require.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace headrace;
using namespace headrace::bindings;
using namespace headrace::conv;

namespace {

std::tuple<PhaseSeconds, bool, size_t> convolve_arrays(
    const Images<const float>& input, const Images<const float>& weight, const std::optional<Bias>& bias,
    const std::optional<Images<const float>>& residual, const Images<float>& output, Pair stride,
    Pair padding, Pair dilation, Index groups, Activation activation, Algorithm algorithm,
    const Blocking& blocking, const KeptWeights* kept, uintptr_t open_mp) {
  require(!bias || bias->size() == weight.shape(0), "the bias has the wrong length");
  const Problem problem{.input = tensor_of(input),
                        .weight = tensor_of(weight),
                        .bias = bias ? bias->data() : nullptr,
                        .output = tensor_of(output),
                        .stride = extent_of(stride),
                        .padding = extent_of(padding),
                        .dilation = extent_of(dilation),
                        .groups = groups,
                        .residual = residual ? tensor_of(*residual) : Tensor<const float>{},
                        .activation = activation};
  const Convolution convolution(conv_kernels(), problem, algorithm, blocking, kept);
  const WithoutGil unlocked;
  const Outcome outcome = convolution.run(*pool_on(open_mp));
  return {outcome.seconds, outcome.spoiled, convolution.workspace_floats() * sizeof(float)};
}

}  // namespace

NB_MODULE(_engine, module) {
  nb::set_leak_warnings(false);  // A layer may outlive the module, in a daemon thread for one.
  module.def("vector_sizes", [] { return Pair(conv_kernels().width, conv_kernels().panel); });

  nb::enum_<Algorithm>(module, "Algorithm")
      .value("direct", Algorithm::direct)
      .value("winograd4", Algorithm::winograd4)
      .value("winograd6", Algorithm::winograd6)
      .value("winograd8", Algorithm::winograd8)
      .value("fourier8", Algorithm::fourier8)
      .value("fourier16", Algorithm::fourier16);

  using Kind = Activation::Kind;
  nb::enum_<Kind>(module, "ActivationKind")
      .value("none", Kind::none)
      .value("relu", Kind::relu)
      .value("relu6", Kind::relu6)
      .value("leaky_relu", Kind::leaky_relu)
      .value("silu", Kind::silu)
      .value("hardswish", Kind::hardswish)
      .value("gelu", Kind::gelu)
      .value("gelu_tanh", Kind::gelu_tanh)
      .value("sigmoid", Kind::sigmoid)
      .value("hardsigmoid", Kind::hardsigmoid);

  nb::class_<Activation>(module, "Activation").def(nb::init<Kind, float>(), "kind"_a, "negative_slope"_a);

  nb::class_<Blocking>(module, "Blocking")
      .def(nb::init<int, Index, Index, Index, Index, bool, bool>(), "threads"_a, "tiles"_a, "channels"_a,
           "filters"_a, "shared_blocks"_a, "weights_first"_a, "stream_output"_a);

  nb::class_<KeptWeights>(module, "KeptWeights", nb::is_weak_referenceable())
      .def("__init__",
           [](KeptWeights* self, Algorithm algorithm, const Images<const float>& weight, Index groups,
              int threads, uintptr_t open_mp) {
             const Kernels& kernels = conv_kernels();
             const WithoutGil unlocked;
             new (self)
                 KeptWeights(kernels, algorithm, tensor_of(weight), groups, *pool_on(open_mp), threads);
           })
      .def_prop_ro("seconds", &KeptWeights::seconds);

  module.def("convolve", convolve_arrays, "input"_a.noconvert(), "weight"_a.noconvert(), "bias"_a.none(),
             "residual"_a.noconvert().none(), "output"_a.noconvert(), "stride"_a, "padding"_a, "dilation"_a,
             "groups"_a, "activation"_a, "algorithm"_a, "blocking"_a, "kept"_a.none(), "open_mp"_a);

  bind_program(module);
}
