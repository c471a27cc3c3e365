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
Tensor<T> part_of(Tensor<T> batch, Range images, Range rows) {
  batch.data = batch.at(images.first, 0, rows.first, 0);
  batch.items.size = images.count;
  batch.rows.size = rows.count;
  return batch;
}

Tensor<float> channels_last(float* data, const Value& value) {
  return {data,
          {1, image_floats(value)},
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
  if (value.home == Home::input) return part_of(arrays.inputs[value.place], images, value.band);
  return target(value).constant();
}

Tensor<float> Program::Memory::target(const Value& value) const {
  if (value.home == Home::output) return part_of(arrays.outputs[value.place], images, value.band);
  if (value.home == Home::within_section)
    return part_of(channels_last(within_section + value.place, value), {0, images.count}, value.band);
  return part_of(channels_last(between_sections + value.place, value), images, value.band);
}

Program::Program(const Kernels& kernels, std::vector<Section> sections, Index batch, int threads)
    : kernels_(kernels), sections_(std::move(sections)), batch_(batch), threads_(threads) {
  require(batch > 0 && threads > 0, "the batch and the threads must be positive");
  for (const Section& section : sections_) {
    require(section.images > 0 && section.images <= batch, "a section's images do not fit the batch");
    const auto is_whole = [&](const auto& part) { return std::ssize(part) == section.layer_count(); };
    require(!section.parts.empty() && std::ranges::all_of(section.parts, is_whole),
            "a section's parts differ");
    for (const Layer& layer : section.parts.front()) {
      floats_between_sections_ =
          std::max(floats_between_sections_, end_in(Home::between_sections, layer.output, batch));
    }
  }
}

Index Program::layer_count() const {
  Index count = 0;
  for (const Section& section : sections_) count += section.layer_count();
  return count;
}

void Program::check(const Section& section, const Layer& layer, const Arrays& arrays) const {
  const auto* convolution = std::get_if<ConvolutionLayer>(&layer.operation);
  const auto check_value = [&](const Value& value) {
    require(value.band.count > 0 && value.band.within(value.rows).count == value.band.count,
            "a band leaves its image");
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

// The scratch depends on the arrays' strides. This also checks every layer, before any output is written.
Program::Needs Program::needs_of(const Section& section, const Arrays& arrays, float* anywhere) const {
  const Memory memory{arrays, {0, section.images}, anywhere, anywhere, anywhere};
  Needs needs;
  for (const auto& part : section.parts) {
    for (const Layer& layer : part) {
      check(section, layer, arrays);
      needs.values = std::max(needs.values, end_in(Home::within_section, layer.output, section.images));
      if (const auto* operation = std::get_if<ConvolutionLayer>(&layer.operation))
        needs.scratch = std::max(needs.scratch, convolution(layer, *operation, memory).workspace_floats());
    }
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

  bool spoiled = false;
  double* next_seconds = seconds.empty() ? nullptr : seconds.data();
  for (size_t i = 0; i < sections_.size(); ++i) {
    spoiled |= run_section(sections_[i], needs[i], arrays, pool, workspace, next_seconds);
    if (next_seconds) next_seconds += sections_[i].layer_count();
  }
  return spoiled;
}

bool Program::run_section(const Section& section, Needs needs, const Arrays& arrays, system::ThreadPool& pool,
                          float* workspace, double* seconds) const {
  const Index turns = divide_up(batch_, section.images), parts = std::ssize(section.parts);
  const double share = 1.0 / std::min<Index>(workers(section), turns * parts);
  std::atomic<bool> spoiled = false;
  Stages(pool, workers(section)).run(turns * parts, [&](Index task, int worker, Stopwatch&) {
    float* own = workspace + floats_between_sections_ + worker * (needs.values + needs.scratch);
    const Memory memory{arrays, Range{0, batch_}.share(task / parts, turns), workspace, own,
                        own + needs.values};
    for (Index i = 0; i < section.layer_count(); ++i) {
      const auto start = seconds ? Stopwatch::Clock::now() : Stopwatch::Clock::time_point();
      if (run_layer(section, section.parts[task % parts][i], memory, pool)) spoiled = true;
      if (!seconds) continue;
      const std::chrono::duration<double> taken = Stopwatch::Clock::now() - start;
      std::atomic_ref(seconds[i]) += share * taken.count();
    }
  });
  return spoiled;
}

}  // namespace headrace::conv
