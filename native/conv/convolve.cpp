#include "conv/convolve.h"

#include <cstdint>

#include "conv/depthwise.h"
#include "conv/direct.h"
#include "conv/require.h"
#include "conv/tiled.h"

namespace headrace::conv {
namespace {

// A broadcast weight can be of any size. Below this one, no size of a workspace overflows.
constexpr Index kMostWeights = Index{1} << 36;

WeightForm checked_form(const Kernels& kernels, Algorithm algorithm, const Tensor<const float>& weight,
                        Index groups) {
  require(std::ranges::min(weight.shape()) > 0, "the weight is empty");
  require(groups > 0 && weight.items.size % groups == 0, "the groups do not divide the filters");
  const WeightForm form(kernels, algorithm, weight, groups);
  require(weight.items.size * weight.channels.size * form.taps() <= kMostWeights,
          "the weight has more than 2^36 values");
  const auto [rows, columns] = form.kernel();
  if (algorithm == Algorithm::winograd4 || algorithm == Algorithm::winograd6 ||
      algorithm == Algorithm::winograd8) {
    // Its shortest tile is the kernel itself.
    require(rows == columns && rows == form.transforms()->shortest, "Winograd has no form for this kernel");
  }
  if (form.transforms()) {
    require(std::max(rows, columns) <= form.transforms()->side, "the kernel exceeds the tile");
    require(groups == 1, "tiles take no groups");
  }
  return form;
}

void check(const Problem& p, Algorithm algorithm, const Blocking& b, const KeptWeights* kept) {
  require(p.input.channels.size == p.weight.channels.size * p.groups &&
              p.output.channels.size == p.weight.items.size && p.output.items.size == p.input.items.size &&
              (!p.residual.data || p.residual.shape() == p.output.shape()),
          "the shapes do not match");
  require(std::ranges::min(p.output.shape()) > 0, "the output is empty");
  const auto [least, most] =
      std::minmax({p.stride.rows, p.stride.columns, p.dilation.rows, p.dilation.columns});
  require(least > 0, "the stride and the dilation must be positive");
  require(algorithm == Algorithm::direct || most == 1, "tiles need stride 1 and no dilation");
  require(std::min<Index>({b.threads, b.tiles, b.channels, b.filters, b.shared_blocks + 1}) > 0,
          "the blocking must be positive");
  require(!kept || (kept->algorithm() == algorithm && kept->shape().shape() == p.weight.shape() &&
                    kept->groups() == p.groups),
          "the kept weights are of another layer");
}

// An axis of size one may come with any stride. It gets the one that opens the fastest paths.
template <class T>
void settle_strides(Tensor<T>& images) {
  if (images.channels.size == 1) images.channels.stride = 1;
  if (images.rows.size == 1 && images.columns.size == 1) {
    images.columns.stride = images.items.size == 1 ? images.channels.size : images.items.stride;
  } else if (images.columns.size == 1) {
    images.columns.stride = images.rows.stride;
  }
  if (images.rows.size == 1) images.rows.stride = images.columns.size * images.columns.stride;
  if (images.items.size == 1) images.items.stride = images.rows.size * images.rows.stride;
}

Problem checked(Problem problem, Algorithm algorithm, const Blocking& blocking, const KeptWeights* kept) {
  check(problem, algorithm, blocking, kept);
  settle_strides(problem.input);
  settle_strides(problem.output);
  settle_strides(problem.residual);
  return problem;
}

// Streaming part of a cache line is far slower than a plain store.
bool pixels_fill_lines(const Tensor<float>& images, Index group_filters) {
  const Index sizes = images.items.stride | images.rows.stride | images.columns.stride | group_filters;
  return sizes % kLine == 0 && reinterpret_cast<uintptr_t>(images.data) % simd::kCacheLine == 0;
}

Blocking fitted(Blocking blocking, const Problem& problem, const WeightForm& form) {
  const Index depth = problem.weight.channels.size * (form.transforms() ? 1 : form.taps());
  const Index panel = std::max(form.kernels().panel, kLine);
  blocking.channels = round_up(std::min(blocking.channels, depth), kLine);
  blocking.filters = round_up(std::min(blocking.filters, form.group_filters()), panel);
  blocking.weights_first = blocking.weights_first || form.is_depthwise();
  blocking.stream_output = blocking.stream_output && pixels_fill_lines(problem.output, form.group_filters());
  return blocking;
}

std::unique_ptr<Driver> driver_for(const Problem& problem, const WeightForm& form, const Blocking& blocking,
                                   bool has_weights) {
  if (form.transforms()) return std::make_unique<TiledDriver>(problem, form, blocking, has_weights);
  if (form.is_depthwise()) return std::make_unique<DepthwiseDriver>(problem, form, blocking);
  return std::make_unique<DirectDriver>(problem, form, blocking, has_weights);
}

}  // namespace

KeptWeights::KeptWeights(const Kernels& kernels, Algorithm algorithm, const Tensor<const float>& weight,
                         Index groups, system::ThreadPool& pool, int threads)
    : kernels_(kernels),
      algorithm_(algorithm),
      shape_{nullptr, weight.items, weight.channels, weight.rows, weight.columns},
      groups_(groups),
      pages_(checked_form(kernels, algorithm, weight, groups).floats() * sizeof(float)) {
  require(threads > 0, "the threads must be positive");
  const WeightForm form(kernels, algorithm, weight, groups);
  Stages stages(pool, threads);
  form.transform_all(stages, pool.workspace(threads * form.scratch_floats()).data(),
                     reinterpret_cast<float*>(pages_.bytes().data()));
  seconds_ = stages.seconds()[kKernelTransform];
}

Convolution::Convolution(const Kernels& kernels, const Problem& problem, Algorithm algorithm,
                         const Blocking& blocking, const KeptWeights* kept)
    : problem_(checked(problem, algorithm, blocking, kept)),
      form_(checked_form(kept ? kept->kernels() : kernels, algorithm, problem.weight, problem.groups)),
      blocking_(fitted(blocking, problem_, form_)),
      kept_(kept),
      weights_first_(blocking_.weights_first && !kept),
      driver_(driver_for(problem_, form_, blocking_, kept || weights_first_)) {
  bias_ = layout_.add(problem.output.channels.size + form_.kernels().panel);
  weights_ = layout_.add(weights_first_ ? form_.floats() : 0);
  scratch_ = layout_.add(std::max(driver_->workspace_floats(), blocking.threads * form_.scratch_floats()));
}

Outcome Convolution::run(system::ThreadPool& pool, float* workspace) const {
  float *bias = workspace + bias_, *scratch = workspace + scratch_;
  const Index given = problem_.bias ? problem_.output.channels.size : 0;
  std::fill(std::copy_n(problem_.bias, given, bias), workspace + weights_, 0.f);

  Stages stages(pool, blocking_.threads);
  const float* weights = kept_ ? kept_->data() : nullptr;
  if (weights_first_) {
    form_.transform_all(stages, scratch, workspace + weights_);
    weights = workspace + weights_;
  }
  std::atomic<bool> spoiled = false;
  driver_->run(stages, {.weights = weights, .bias = bias, .workspace = scratch, .spoiled = spoiled});
  return {stages.seconds(), spoiled};
}

}  // namespace headrace::conv
