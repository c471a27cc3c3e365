// Runs the engine on seeded random layers, layouts and blockings, beside a plain reference.
// Usage: check ISA LAYERS [scalar]. Prints the floats in a vector and a panel, and then the worst error of
// each algorithm and of pooling. With `scalar`, a difference from the scalar kernels' output counts as an
// error too.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "conv/program.h"

using namespace headrace;
using namespace headrace::conv;

namespace {

constexpr int kDirectShare = 4;  // It takes that many times the layers, since it has many more kinds.

std::mt19937 generator;
const auto pool = system::ThreadPool::acquire();

Index pick(std::initializer_list<Index> values) { return values.begin()[generator() % values.size()]; }

double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

// Allocated to the exact size, so that a sanitizer sees any step outside.
struct Array {
  Array(Index items, Index channels, Index rows, Index columns, bool channels_last = pick({0, 1})) {
    const Index size = items * channels * rows * columns;
    floats.reset(static_cast<float*>(operator new(size * sizeof(float), kAlignment)));
    std::generate_n(floats.get(), size, [] { return std::normal_distribution<float>()(generator); });
    const Index pixel = channels_last ? channels : 1;
    view = {floats.get(),
            {items, channels * rows * columns},
            {channels, pixel == 1 ? rows * columns : 1},
            {rows, columns * pixel},
            {columns, pixel}};
  }

  static constexpr std::align_val_t kAlignment{64};
  std::unique_ptr<float, decltype([](float* floats) { operator delete(floats, kAlignment); })> floats;
  Tensor<float> view;
};

double activated(double x, Activation activation) {
  const double hard_sigmoid = std::clamp(x + 3, 0., 6.) / 6;
  switch (activation.kind) {
    using enum Activation::Kind;
    case none:
      return x;
    case relu:
      return std::max(x, 0.);
    case relu6:
      return std::clamp(x, 0., 6.);
    case leaky_relu:
      return x < 0 ? x * activation.negative_slope : x;
    case silu:
      return x / (1 + std::exp(-x));
    case hardswish:
      return x * hard_sigmoid;
    case gelu:
      return x / 2 * std::erfc(-x / std::sqrt(2.));
    case gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case sigmoid:
      return 1 / (1 + std::exp(-x));
    case hardsigmoid:
      return hard_sigmoid;
  }
  return NAN;
}

double reference(const Problem& p, Index item, Index filter, Index row, Index column) {
  double sum = p.bias ? p.bias[filter] : 0;
  if (p.residual.data) sum += *p.residual.at(item, filter, row, column);
  const Index first_channel = filter / (p.weight.items.size / p.groups) * p.weight.channels.size;
  for (Index r = 0; r < p.weight.rows.size; ++r) {
    for (Index s = 0; s < p.weight.columns.size; ++s) {
      const Index y = row * p.stride.rows + r * p.dilation.rows - p.padding.rows,
                  x = column * p.stride.columns + s * p.dilation.columns - p.padding.columns;
      if (y < 0 || y >= p.input.rows.size || x < 0 || x >= p.input.columns.size) continue;
      for (Index c = 0; c < p.weight.channels.size; ++c) {
        sum += double{*p.input.at(item, first_channel + c, y, x)} * *p.weight.at(filter, c, r, s);
      }
    }
  }
  return activated(sum, p.activation);
}

// Every pixel is compared, at a few of its filters.
double relative_error(const Problem& p) {
  double errors = 0, values = 0;
  for (Index item = 0; item < p.output.items.size; ++item) {
    for (Index row = 0; row < p.output.rows.size; ++row) {
      for (Index column = 0; column < p.output.columns.size; ++column) {
        for (int i = 0; i < 3; ++i) {
          const Index filter = generator() % p.output.channels.size;
          const double expected = reference(p, item, filter, row, column);
          errors += std::pow(*p.output.at(item, filter, row, column) - expected, 2);
          values += expected * expected;
        }
      }
    }
  }
  return std::sqrt(errors / values);
}

// Replaces the output with that of the scalar kernels.
double difference_from_scalar(const Problem& p, Algorithm algorithm, const Blocking& blocking) {
  const std::span output(p.output.data, p.output.items.size * p.output.items.stride);
  const std::vector<float> before(output.begin(), output.end());
  std::ranges::fill(output, NAN);
  Convolution(simd::kernels_for<Kernels>(simd::Isa::scalar), p, algorithm, blocking).run(*pool);
  double errors = 0, values = 0;
  for (size_t i = 0; i < output.size(); ++i) {
    errors += std::pow(before[i] - output[i], 2);
    values += std::pow(output[i], 2);
  }
  return std::sqrt(errors / values);
}

double try_layer(const Kernels& kernels, Algorithm algorithm, bool against_scalar) {
  const bool direct = algorithm == Algorithm::direct;
  const bool winograd = algorithm == Algorithm::winograd4 || algorithm == Algorithm::winograd6 ||
                        algorithm == Algorithm::winograd8;
  const Index taps = algorithm == Algorithm::winograd8 ? pick({3, 5}) : 3;
  const auto side = [&] {
    return winograd ? taps : pick({1, 2, 3, 5, 8, algorithm == Algorithm::fourier8 ? 7 : 13});
  };
  const auto step = [&] { return direct ? pick({1, 1, 2, 3}) : 1; };
  const bool depthwise = direct && pick({0, 0, 1});
  const bool streams = direct && !depthwise && pick({0, 0, 1});  // Few layers could by chance.
  const Index groups = depthwise ? pick({3, 21, 80}) : step();
  const Extent kernel{side(), depthwise ? pick({2, 3, 5, 7}) : side()}, stride{step(), step()};
  const Extent padding{pick({0, 1, 9}), pick({0, 1, 2})},
      dilation = pick({0, 0, 1}) ? Extent{step(), step()} : Extent{1, 1};
  const Extent reach{(kernel.rows - 1) * dilation.rows + 1, (kernel.columns - 1) * dilation.columns + 1};
  const Index channels = depthwise ? 1 : pick({1, 3, 16, 21, 48}), filters = depthwise ? 1
                                                                             : streams
                                                                                 ? 16
                                                                                 : pick({1, 7, 16, 40, 80});
  const Array input(pick({1, 2}), groups * channels, reach.rows + pick({3, 6, 9}),
                    reach.columns + pick({2, 4, 9, 66}));
  const Array weight(groups * filters, channels, kernel.rows, kernel.columns);
  const Array bias(1, groups * filters, 1, 1);
  const auto like_output = [&] {
    return Array(input.view.items.size, groups * filters,
                 (input.view.rows.size + 2 * padding.rows - reach.rows) / stride.rows + 1,
                 (input.view.columns.size + 2 * padding.columns - reach.columns) / stride.columns + 1,
                 streams || pick({0, 1}));
  };
  const Array output = like_output(), residual = like_output();
  // The others would magnify the relative error of these large sums.
  using enum Activation::Kind;
  const std::array kinds{none, relu, leaky_relu, silu, hardswish, gelu, gelu_tanh};
  const Problem problem{.input = input.view.constant(),
                        .weight = weight.view.constant(),
                        .bias = bias.view.data,
                        .output = output.view,
                        .stride = stride,
                        .padding = padding,
                        .dilation = dilation,
                        .groups = groups,
                        .residual = pick({0, 1}) ? residual.view.constant() : Tensor<const float>{},
                        .activation = {streams ? relu : kinds[generator() % kinds.size()], 0.25f}};
  const Blocking blocking{static_cast<int>(pick({1, 2, 3})),
                          pick({1, 5, 16, 500}),
                          pick({1, 32, 256}),
                          pick({1, 32, 128}),
                          pick({0, 1, 3}),
                          pick({0, 1}) == 1,
                          streams || pick({0, 1}) == 1};
  const auto kept = pick({0, 0, 1})
                        ? std::make_unique<KeptWeights>(kernels, algorithm, problem.weight, groups, *pool, 2)
                        : nullptr;
  const Convolution convolution(kernels, problem, algorithm, blocking, kept.get());
  const Array workspace(1, 1, 1, convolution.workspace_floats());
  convolution.run(*pool, workspace.view.data);
  const double error = relative_error(problem);
  return against_scalar ? std::hypot(error, difference_from_scalar(problem, algorithm, blocking)) : error;
}

// The mean of a max pooling's outputs, through a program.
double try_pooling(const Kernels& kernels) {
  constexpr Index kBatch = 2, kSide = 9, kPooledSide = 5;
  const Index channels = pick({3, 21, 48});
  const Array input(kBatch, channels, kSide, kSide, true), output(kBatch, channels, 1, 1);
  using Home = Value::Home;
  const Value pooled{Home::within_section, 0, channels, kPooledSide, kPooledSide, {0, kPooledSide}};
  const std::vector<Layer> layers{
      {{Home::input, 0, channels, kSide, kSide, {0, kSide}}, pooled, MaxPool{{3, 3}, {2, 2}, {1, 1}}},
      {pooled, {Home::output, 0, channels, 1, 1, {0, 1}}, AveragePool{}}};
  const auto source = input.view.constant();
  Program(kernels, {Section{{layers}, 1, pick({0, 1}) == 1}}, kBatch, 2)
      .run({{&source, 1}, {&output.view, 1}}, *pool, {});

  double worst = 0;
  for (Index i = 0; i < kBatch * channels; ++i) {
    double sum = 0;
    for (Index place = 0; place < kPooledSide * kPooledSide; ++place) {
      float best = -INFINITY;
      for (Index tap = 0; tap < 9; ++tap) {
        const Index y = std::clamp<Index>(place / kPooledSide * 2 + tap / 3 - 1, 0, kSide - 1);
        const Index x = std::clamp<Index>(place % kPooledSide * 2 + tap % 3 - 1, 0, kSide - 1);
        best = std::max(best, *source.at(i / channels, i % channels, y, x));
      }
      sum += best;
    }
    worst = worse(worst, std::abs(*output.view.at(i / channels, i % channels, 0, 0) -
                                  sum / (kPooledSide * kPooledSide)));
  }
  return worst;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string wanted = arguments[1];
  const auto isa = wanted == "avx512" ? simd::Isa::avx512
                   : wanted == "neon" ? simd::Isa::neon
                                      : simd::Isa::avx2;
  const Kernels& kernels = simd::kernels_for<Kernels>(isa);
  std::cout << kernels.width << ' ' << kernels.panel << '\n';
  for (const Algorithm algorithm : {Algorithm::direct, Algorithm::winograd4, Algorithm::winograd6,
                                    Algorithm::winograd8, Algorithm::fourier8, Algorithm::fourier16}) {
    double worst = 0;
    for (int i = 0; i < std::stoi(arguments[2]) * (algorithm == Algorithm::direct ? kDirectShare : 1); ++i) {
      worst = worse(worst, try_layer(kernels, algorithm, count > 3));
    }
    std::cout << worst << '\n';
  }
  std::cout << worse(try_pooling(kernels), try_pooling(kernels)) << '\n';
}
