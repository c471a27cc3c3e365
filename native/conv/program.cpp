#include "conv/program.h"

#include "conv/require.h"

namespace headrace::conv {
namespace {

using Home = Value::Home;

Index image_floats(const Value& value) { return value.channels * value.rows * value.columns; }

// The end of `value`, if it has this home and holds so many images.
Index end_in(Home home, const Value& value, Index images) {
  return value.home == home ? round_up(value.place + images * image_floats(value), kLine) : 0;
}

template <class T>
Tensor<T> some_images(Tensor<T> batch, Range images) {
  batch.data += images.first * batch.items.stride;
  batch.items.size = images.count;
  return batch;
}

Tensor<float> channels_last(float* data, const Value& value, Index images) {
  return {data,
          {images, image_floats(value)},
          {value.channels, 1},
          {value.rows, value.columns * value.channels},
          {value.columns, value.channels}};
}

template <class T>
void check_array(std::span<const Tensor<T>> arrays, const Value& value, Index batch,
                 bool needs_channels_last) {
  require(value.place < std::ssize(arrays) &&
              arrays[value.place].shape() == std::array{batch, value.channels, value.rows, value.columns},
          "an array is not of the program's shape");
  require(!needs_channels_last || value.channels == 1 || arrays[value.place].channels.stride == 1,
          "pooling needs channels-last arrays");
}

}  // namespace

Tensor<const float> Program::Memory::source(const Value& value) const {
  return value.home == Home::input ? some_images(arrays.inputs[value.place], images)
                                   : target(value).constant();
}

Tensor<float> Program::Memory::target(const Value& value) const {
  if (value.home == Home::output) return some_images(arrays.outputs[value.place], images);
  if (value.home == Home::within_section)
    return channels_last(within_section + value.place, value, images.count);
  return some_images(channels_last(between_sections + value.place, value, images.end()), images);
}

Program::Program(const Kernels& kernels, std::vector<Section> sections, Index batch, int threads)
    : kernels_(kernels), sections_(std::move(sections)), batch_(batch), threads_(threads) {
  require(batch > 0 && threads > 0, "the batch and the threads must be positive");
  for (const Section& section : sections_) {
    require(section.images > 0 && section.images <= batch, "a section's images do not fit the batch");
    for (const Layer& layer : section.layers) {
      floats_between_sections_ =
          std::max(floats_between_sections_, end_in(Home::between_sections, layer.output, batch));
    }
  }
}

Index Program::layer_count() const {
  Index count = 0;
  for (const Section& section : sections_) count += std::ssize(section.layers);
  return count;
}

void Program::check(const Section& section, const Layer& layer, const Arrays& arrays) const {
  const auto* convolution = std::get_if<ConvolutionLayer>(&layer.operation);
  const auto check_value = [&](const Value& value) {
    if (value.home == Home::input) check_array(arrays.inputs, value, batch_, !convolution);
    if (value.home == Home::output) check_array(arrays.outputs, value, batch_, !convolution);
  };
  require(layer.output.home != Home::input, "a layer writes to an input");
  check_value(layer.input);
  check_value(layer.output);
  if (!convolution)
    return require(layer.input.channels == layer.output.channels, "pooling keeps the channels");
  if (convolution->residual) check_value(*convolution->residual);
  require(convolution->bias.empty() || std::ssize(convolution->bias) == layer.output.channels,
          "the bias has the wrong length");
  require(convolution->blocking.threads == threads_ / workers(section), "a blocking has the wrong threads");
}

// The scratch depends on the arrays' strides. Whatever can go wrong does so here, and not on a pool's thread.
Program::Needs Program::needs_of(const Section& section, const Arrays& arrays, float* anywhere) const {
  const Memory memory{arrays, {0, section.images}, anywhere, anywhere, anywhere};
  Needs needs;
  for (const Layer& layer : section.layers) {
    check(section, layer, arrays);
    needs.values = std::max(needs.values, end_in(Home::within_section, layer.output, section.images));
    if (const auto* operation = std::get_if<ConvolutionLayer>(&layer.operation))
      needs.scratch = std::max(needs.scratch, convolution(layer, *operation, memory).workspace_floats());
  }
  return needs;
}

Convolution Program::convolution(const Layer& layer, const ConvolutionLayer& operation,
                                 const Memory& memory) const {
  const KeptWeights& weights = *operation.weights;
  const Problem problem{
      .input = memory.source(layer.input),
      .weight = weights.shape(),
      .bias = operation.bias.empty() ? nullptr : operation.bias.data(),
      .output = memory.target(layer.output),
      .stride = operation.stride,
      .padding = operation.padding,
      .dilation = operation.dilation,
      .groups = weights.groups(),
      .residual = operation.residual ? memory.source(*operation.residual) : Tensor<const float>{},
      .activation = operation.activation};
  return {kernels_, problem, weights.algorithm(), operation.blocking, &weights};
}

bool Program::run_layer(const Section& section, const Layer& layer, const Memory& memory,
                        system::ThreadPool& pool) const {
  if (const auto* operation = std::get_if<ConvolutionLayer>(&layer.operation))
    return convolution(layer, *operation, memory).run(pool, memory.scratch).spoiled;
  Stages stages(pool, threads_ / workers(section));
  if (const auto* window = std::get_if<MaxPool>(&layer.operation)) {
    max_pool(kernels_, *window, memory.source(layer.input), memory.target(layer.output), stages);
  } else {
    average_pool(kernels_, memory.source(layer.input), memory.target(layer.output), stages);
  }
  return false;
}

bool Program::run(const Arrays& arrays, system::ThreadPool& pool, std::span<double> seconds) const {
  std::vector<Needs> needs;
  Index most = 0;
  for (const Section& section : sections_) {
    needs.push_back(needs_of(section, arrays, pool.workspace(0).data()));
    most = std::max(most, workers(section) * (needs.back().values + needs.back().scratch));
  }
  float* workspace = pool.workspace(floats_between_sections_ + most).data();

  std::atomic<bool> spoiled = false;
  for (size_t number = 0, first_layer = 0; number < sections_.size();
       first_layer += sections_[number++].layers.size()) {
    const Section& section = sections_[number];
    const auto [values, scratch] = needs[number];
    const Index turns = divide_up(batch_, section.images);
    const double share = 1.0 / std::min<Index>(workers(section), turns);
    Stages(pool, workers(section)).run(turns, [&](Index turn, int worker, Stopwatch&) {
      float* own = workspace + floats_between_sections_ + worker * (values + scratch);
      const Memory memory{arrays, Range{0, batch_}.share(turn, turns), workspace, own, own + values};
      for (size_t i = 0; i < section.layers.size(); ++i) {
        const auto start = Stopwatch::Clock::now();
        if (run_layer(section, section.layers[i], memory, pool)) spoiled = true;
        if (seconds.empty()) continue;
        const std::chrono::duration<double> taken = Stopwatch::Clock::now() - start;
        std::atomic_ref(seconds[first_layer + i]) += share * taken.count();
      }
    });
  }
  return spoiled;
}

}  // namespace headrace::conv
