// Runs the engine on seeded random layers, layouts and blockings, beside a plain reference.
// Usage: check ISA LAYERS [scalar]. Prints the floats in a vector and a panel, and then the worst error of
// each algorithm. With `scalar`, a difference from the scalar kernels' output counts as an error too.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "conv/convolve.h"

using namespace headrace;
using namespace headrace::conv;

namespace {

std::mt19937 generator;
const auto pool = system::ThreadPool::acquire();

Index pick(std::initializer_list<Index> values) { return values.begin()[generator() % values.size()]; }

// Allocated to the exact size, so that a sanitizer sees any step outside.
struct Array {
  Array(Index items, Index channels, Index rows, Index columns) {
    const Index size = items * channels * rows * columns;
    floats.reset(static_cast<float*>(operator new(size * sizeof(float), kAlignment)));
    std::generate_n(floats.get(), size, [] { return std::normal_distribution<float>()(generator); });
    const Index pixel = pick({1, channels});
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
  const bool winograd = algorithm == Algorithm::winograd6 || algorithm == Algorithm::winograd8;
  const Index taps = algorithm == Algorithm::winograd8 ? pick({3, 5}) : 3;
  const auto side = [&] {
    return winograd ? taps : pick({1, 2, 3, 5, 8, algorithm == Algorithm::fourier8 ? 7 : 13});
  };
  const auto step = [&] { return direct ? pick({1, 2, 3}) : 1; };
  const Extent kernel{side(), side()}, stride{step(), step()}, padding{pick({0, 1, 9}), pick({0, 1, 2})};
  const Array input(pick({1, 2}), pick({1, 3, 16, 21, 48}), kernel.rows + pick({3, 6, 9}),
                    kernel.columns + pick({2, 4, 9, 66}));
  const Array weight(pick({1, 7, 16, 40, 80}), input.view.channels.size, kernel.rows, kernel.columns);
  const Array bias(1, weight.view.items.size, 1, 1);
  const Array output(input.view.items.size, weight.view.items.size,
                     (input.view.rows.size + 2 * padding.rows - kernel.rows) / stride.rows + 1,
                     (input.view.columns.size + 2 * padding.columns - kernel.columns) / stride.columns + 1);
  const Problem problem{input.constant(), weight.constant(), bias.view.data, output.view, stride, padding};
  const Blocking blocking{static_cast<int>(pick({1, 2, 3})),
                          pick({1, 5, 16, 500}),
                          pick({1, 32, 256}),
                          pick({1, 32, 128}),
                          pick({0, 1, 3}),
                          pick({0, 1}) == 1,
                          pick({0, 1}) == 1};
  const auto kept =
      pick({0, 0, 1}) ? std::make_unique<KeptWeights>(kernels, algorithm, problem.weight, 2) : nullptr;
  convolve(kernels, problem, algorithm, blocking, kept.get());
  const double error = relative_error(problem);
  return against_scalar ? std::hypot(error, difference_from_scalar(problem, algorithm, blocking)) : error;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string wanted = arguments[1];
  const auto isa = wanted == "avx512" ? simd::Isa::avx512
                   : wanted == "neon" ? simd::Isa::neon
                                      : simd::Isa::avx2;
  const Kernels& kernels = simd::kernels_for<Kernels>(isa);
  std::cout << kernels.width << ' ' << kernels.panel << '\n';
  for (const Algorithm algorithm : {Algorithm::direct, Algorithm::winograd6, Algorithm::winograd8,
                                    Algorithm::fourier8, Algorithm::fourier16}) {
    double worst = 0;
    for (int i = 0; i < std::stoi(arguments[2]); ++i) {
      const double error = try_layer(kernels, algorithm, count > 3);
      if (std::isnan(error) || error > worst) worst = error;
    }
    std::cout << worst << '\n';
  }
}
