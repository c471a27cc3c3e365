// Binds conv/program.h. `headrace._conv.network` lays the programs out.
#include "conv/program.h"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/conv.h"
#include "bindings/without_gil.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace headrace::conv;

namespace headrace::bindings {
namespace {

template <class T>
std::vector<Tensor<T>> tensors_of(const std::vector<Images<T>>& arrays) {
  std::vector<Tensor<T>> tensors;
  for (const Images<T>& array : arrays) tensors.push_back(tensor_of(array));
  return tensors;
}

Layer convolution_layer(Value input, Value output, std::shared_ptr<const KeptWeights> weights,
                        const std::optional<Bias>& bias, std::optional<Value> residual, Pair stride,
                        Pair padding, Pair dilation, Activation activation, const Blocking& blocking) {
  return {input, output,
          ConvolutionLayer{
              .weights = std::move(weights),
              .bias = bias ? std::vector(bias->data(), bias->data() + bias->size()) : std::vector<float>(),
              .stride = extent_of(stride),
              .padding = extent_of(padding),
              .dilation = extent_of(dilation),
              .residual = residual,
              .activation = activation,
              .blocking = blocking}};
}

Layer max_pool_layer(Value input, Value output, Pair kernel, Pair stride, Pair padding) {
  return {input, output, MaxPool{extent_of(kernel), extent_of(stride), extent_of(padding)}};
}

std::pair<bool, std::vector<double>> run(const Program& program,
                                         const std::vector<Images<const float>>& inputs,
                                         const std::vector<Images<float>>& outputs, uintptr_t open_mp,
                                         bool timed) {
  const auto sources = tensors_of(inputs);
  const auto targets = tensors_of(outputs);
  std::vector<double> seconds(timed ? program.layer_count() : 0);
  const WithoutGil unlocked;
  const bool spoiled = program.run({sources, targets}, *pool_on(open_mp), seconds);
  return {spoiled, std::move(seconds)};
}

}  // namespace

void bind_program(nb::module_& module) {
  nb::enum_<Value::Home>(module, "Home")
      .value("input", Value::Home::input)
      .value("output", Value::Home::output)
      .value("between_sections", Value::Home::between_sections)
      .value("within_section", Value::Home::within_section);

  nb::class_<Value>(module, "Value")
      .def(
          "__init__",
          [](Value* self, Value::Home home, Index place, Index channels, Index rows, Index columns,
             Pair band) {
            new (self) Value{home, place, channels, rows, columns, {band.first, band.second}};
          },
          "home"_a, "place"_a, "channels"_a, "rows"_a, "columns"_a, "band"_a);

  nb::class_<Layer>(module, "Layer");
  module.def("convolution_layer", convolution_layer, "input"_a, "output"_a, "weights"_a, "bias"_a.none(),
             "residual"_a.none(), "stride"_a, "padding"_a, "dilation"_a, "activation"_a, "blocking"_a);
  module.def("max_pool_layer", max_pool_layer, "input"_a, "output"_a, "kernel"_a, "stride"_a, "padding"_a);
  module.def(
      "average_pool_layer", [](Value input, Value output) { return Layer{input, output, AveragePool{}}; },
      "input"_a, "output"_a);

  nb::class_<Section>(module, "Section")
      .def(nb::init<std::vector<std::vector<Layer>>, Index, bool>(), "parts"_a, "images"_a,
           "threads_apart"_a);

  nb::class_<Program>(module, "Program")
      .def(
          "__init__",
          [](Program* self, std::vector<Section> sections, Index batch, int threads) {
            new (self) Program(conv_kernels(), std::move(sections), batch, threads);
          },
          "sections"_a, "batch"_a, "threads"_a)
      .def("run", run, "inputs"_a.noconvert(), "outputs"_a.noconvert(), "open_mp"_a, "timed"_a);
}

}  // namespace headrace::bindings
