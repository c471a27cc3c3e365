// The convolution engine's entry points. They may be called from several threads at once, each with a pool.
#pragma once

#include <memory>

#include "conv/driver.h"
#include "conv/problem.h"
#include "conv/weights.h"
#include "system/pages.h"

namespace headrace::conv {

// Weights that were transformed once, for any number of convolutions.
class KeptWeights {
 public:
  KeptWeights(const Kernels& kernels, Algorithm algorithm, const Tensor<const float>& weight, Index groups,
              system::ThreadPool& pool, int threads);

  const Kernels& kernels() const { return kernels_; }
  Algorithm algorithm() const { return algorithm_; }
  const Tensor<const float>& shape() const { return shape_; }  // The weight, without its data.
  Index groups() const { return groups_; }
  const float* data() const { return reinterpret_cast<const float*>(pages_.bytes().data()); }
  double seconds() const { return seconds_; }  // What the transform took.

 private:
  const Kernels& kernels_;
  Algorithm algorithm_;
  Tensor<const float> shape_;
  Index groups_;
  system::Pages pages_;
  double seconds_;
};

struct Outcome {
  PhaseSeconds seconds;
  // A NaN, an infinity or a huge value has spread over a tile. The direct algorithm would confine it.
  bool spoiled;
};

// One convolution, checked and cut into tasks. The output must not overlap the other arrays, except that it
// may be the residual itself if it is channels-last, without gaps, and each group's filters fill whole cache
// lines.
class Convolution {
 public:
  // With `kept`, its kernels are used. Throws std::invalid_argument if the arguments do not fit together.
  Convolution(const Kernels& kernels, const Problem& problem, Algorithm algorithm, const Blocking& blocking,
              const KeptWeights* kept = nullptr);
  Convolution(const Convolution&) = delete;

  Index workspace_floats() const { return layout_.size(); }
  // The workspace starts a cache line.
  Outcome run(system::ThreadPool& pool, float* workspace) const;
  Outcome run(system::ThreadPool& pool) const { return run(pool, pool.workspace(workspace_floats()).data()); }

 private:
  const Problem problem_;
  const WeightForm form_;
  const Blocking blocking_;
  const KeptWeights* kept_;
  const bool weights_first_;
  const std::unique_ptr<const Driver> driver_;

  WorkspaceLayout layout_;
  Index bias_, weights_, scratch_;
};

}  // namespace headrace::conv
