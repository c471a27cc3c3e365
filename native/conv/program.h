// A stretch of a network for inputs of one shape, as a list of layers that runs in one call.
//
// Layers come in sections. A section takes a few images through all of its layers before it starts on the
// next few, so that what passes between its layers stays in cache. Either the threads share each layer, or
// each takes images of its own and never waits for another. Where even one image would not stay in cache, a
// section has several parts, each of which makes one band of the image's rows.
//
//   Workspace:  [values that pass between sections][for each worker: values within a section, scratch]
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "conv/convolve.h"
#include "conv/pooling.h"

namespace headrace::conv {

// The input or the result of a layer. Those in the workspace are channels-last.
struct Value {
  enum class Home {
    input,
    output,
    between_sections,  // It holds the whole batch.
    within_section,    // It holds only the images that a worker has in hand.
  };

  Home home;
  Index place;  // Which input or output it is, or else its offset in floats.
  Index channels, rows, columns;
  Range band;  // The layer sees only these rows, as if they were the whole image.
};

struct ConvolutionLayer {
  std::shared_ptr<const KeptWeights> weights;
  std::vector<float> bias;  // Empty if there is none.
  Extent stride, padding, dilation;
  std::optional<Value> residual;
  Activation activation;
  Blocking blocking;  // For the threads that share the layer.
};

struct AveragePool {};

struct Layer {
  Value input, output;
  std::variant<ConvolutionLayer, MaxPool, AveragePool> operation;
};

struct Section {
  std::vector<std::vector<Layer>> parts;  // Of equally many layers. They may run in any order.
  Index images;                           // That go through the layers together.
  bool threads_apart;

  Index layer_count() const { return std::ssize(parts.front()); }
};

class Program {
 public:
  struct Arrays {
    std::span<const Tensor<const float>> inputs;
    std::span<const Tensor<float>> outputs;
  };

  Program(const Kernels& kernels, std::vector<Section> sections, Index batch, int threads);

  Index layer_count() const;

  // Fills the outputs, and adds each layer's share of the time to `seconds`, unless that is empty. Returns
  // whether a layer's outcome was spoiled. Throws std::invalid_argument if the arrays do not fit.
  bool run(const Arrays& arrays, system::ThreadPool& pool, std::span<double> seconds) const;

 private:
  // Where the values of some images are.
  struct Memory {
    const Arrays& arrays;
    Range images;
    float *between_sections, *within_section, *scratch;

    Tensor<const float> source(const Value& value) const;
    Tensor<float> target(const Value& value) const;
  };

  // What one worker of a section needs, in floats.
  struct Needs {
    Index values = 0, scratch = 0;
  };

  int workers(const Section& section) const { return section.threads_apart ? threads_ : 1; }
  bool run_section(const Section& section, Needs needs, const Arrays& arrays, system::ThreadPool& pool,
                   float* workspace, double* seconds) const;
  void check(const Section& section, const Layer& layer, const Arrays& arrays) const;
  Needs needs_of(const Section& section, const Arrays& arrays, float* anywhere) const;
  Convolution convolution(const Layer& layer, const ConvolutionLayer& operation, const Memory& memory) const;
  bool run_layer(const Section& section, const Layer& layer, const Memory& memory,
                 system::ThreadPool& pool) const;

  const Kernels& kernels_;
  std::vector<Section> sections_;
  Index batch_;
  int threads_;
  Index floats_between_sections_ = 0;
};

}  // namespace headrace::conv
