#include "conv/convolve.h"

#include <cstdint>
#include <memory>
#include <stdexcept>

#include "conv/direct.h"
#include "conv/tiled.h"

namespace headrace::conv {
namespace {

// A broadcast weight can be of any size. Below this one, no size of a workspace overflows.
constexpr Index kMostWeights = Index{1} << 36;

void require(bool condition, const char* what) {
  if (!condition) throw std::invalid_argument(what);
}

std::array<Index, 4> shape_of(const Tensor<const float>& weight) {
  return {weight.items.size, weight.channels.size, weight.rows.size, weight.columns.size};
}

WeightForm checked_form(const Kernels& kernels, Algorithm algorithm, const Tensor<const float>& weight) {
  require(std::ranges::min(shape_of(weight)) > 0, "the weight is empty");
  const WeightForm form(kernels, algorithm, weight);
  require(weight.items.size * weight.channels.size * form.taps() <= kMostWeights,
          "the weight has more than 2^36 values");
  const auto [rows, columns] = form.kernel();
  if (algorithm == Algorithm::winograd6 || algorithm == Algorithm::winograd8) {
    // Its shortest tile is the kernel itself.
    require(rows == columns && rows == form.transforms()->shortest, "Winograd has no form for this kernel");
  }
  if (form.transforms())
    require(std::max(rows, columns) <= form.transforms()->side, "the kernel exceeds the tile");
  return form;
}

// Python explains a mistake to the user. These checks only keep a wrong call from touching stray memory.
void check(const Problem& p, Algorithm algorithm, const Blocking& b) {
  require(p.input.channels.size == p.weight.channels.size && p.output.channels.size == p.weight.items.size &&
              p.output.items.size == p.input.items.size,
          "the shapes do not match");
  require(std::min({p.output.items.size, p.output.rows.size, p.output.columns.size}) > 0,
          "the output is empty");
  require(std::min(p.stride.rows, p.stride.columns) > 0, "the stride must be positive");
  require(algorithm == Algorithm::direct || std::max(p.stride.rows, p.stride.columns) == 1,
          "tiles need stride 1");
  require(std::min<Index>({b.threads, b.tiles, b.channels, b.filters, b.shared_blocks + 1}) > 0,
          "the blocking must be positive");
}

// An axis of size one may come with any stride. It gets the one that opens the fastest paths.
template <class T>
void settle_strides(Tensor<T>& images) {
  if (images.channels.size == 1) images.channels.stride = 1;
  if (images.columns.size == 1)
    images.columns.stride = images.rows.size == 1 ? images.channels.size : images.rows.stride;
  if (images.rows.size == 1) images.rows.stride = images.columns.size * images.columns.stride;
  if (images.items.size == 1) images.items.stride = images.rows.size * images.rows.stride;
}

// Streaming part of a cache line is far slower than a plain store.
bool pixels_fill_lines(const Tensor<float>& images) {
  const Index sizes = images.items.stride | images.rows.stride | images.columns.stride | images.channels.size;
  return sizes % kLine == 0 && reinterpret_cast<uintptr_t>(images.data) % simd::kCacheLine == 0;
}

Blocking fitted(Blocking blocking, const Problem& problem, const WeightForm& form) {
  const Index depth = problem.input.channels.size * (form.transforms() ? 1 : form.taps());
  const Index panel = std::max(form.kernels().panel, kLine);
  blocking.channels = round_up(std::min(blocking.channels, depth), kLine);
  blocking.filters = round_up(std::min(blocking.filters, problem.output.channels.size), panel);
  blocking.stream_output = blocking.stream_output && pixels_fill_lines(problem.output);
  return blocking;
}

std::unique_ptr<Driver> driver_for(const Problem& problem, const WeightForm& form, const Blocking& blocking,
                                   bool has_weights) {
  if (form.transforms()) return std::make_unique<TiledDriver>(problem, form, blocking, has_weights);
  return std::make_unique<DirectDriver>(problem, form, blocking, has_weights);
}

}  // namespace

KeptWeights::KeptWeights(const Kernels& kernels, Algorithm algorithm, const Tensor<const float>& weight,
                         int threads)
    : kernels_(kernels),
      algorithm_(algorithm),
      shape_(shape_of(weight)),
      pages_(checked_form(kernels, algorithm, weight).floats() * sizeof(float)) {
  require(threads > 0, "the threads must be positive");
  const WeightForm form(kernels, algorithm, weight);
  Stages stages(threads);
  form.transform_all(stages, stages.workspace(threads * form.scratch_floats()),
                     reinterpret_cast<float*>(pages_.bytes().data()));
  seconds_ = stages.seconds()[kKernelTransform];
}

bool KeptWeights::suits(Algorithm algorithm, const Tensor<const float>& weight) const {
  return algorithm == algorithm_ && shape_of(weight) == shape_;
}

Outcome convolve(const Kernels& kernels, Problem problem, Algorithm algorithm, Blocking blocking,
                 const KeptWeights* kept) {
  check(problem, algorithm, blocking);
  require(!kept || kept->suits(algorithm, problem.weight), "the kept weights are of another layer");
  settle_strides(problem.input);
  settle_strides(problem.output);
  const WeightForm form = checked_form(kept ? kept->kernels() : kernels, algorithm, problem.weight);
  blocking = fitted(blocking, problem, form);
  const bool weights_first = blocking.weights_first && !kept;
  const auto driver = driver_for(problem, form, blocking, kept || weights_first);

  const Index filters = problem.output.channels.size,
              padded_filters = round_up(filters, form.kernels().panel);
  WorkspaceLayout layout;
  const Index bias = layout.add(padded_filters), weights = layout.add(weights_first ? form.floats() : 0);
  const Index scratch =
      layout.add(std::max(driver->workspace_floats(), blocking.threads * form.scratch_floats()));
  Stages stages(blocking.threads);
  float* workspace = stages.workspace(layout.size());

  std::fill_n(workspace + bias, padded_filters, 0.f);
  if (problem.bias) std::copy_n(problem.bias, filters, workspace + bias);
  if (weights_first) form.transform_all(stages, workspace + scratch, workspace + weights);
  driver->run(stages, {.weights = kept            ? kept->data()
                                  : weights_first ? workspace + weights
                                                  : nullptr,
                       .bias = workspace + bias,
                       .workspace = workspace + scratch});
  return {stages.seconds(), layout.size() * sizeof(float)};
}

}  // namespace headrace::conv
