// The convolution engine's entry points. They may be called from several threads at once.
#pragma once

#include "conv/problem.h"
#include "conv/weights.h"
#include "system/pages.h"

namespace headrace::conv {

// Weights that were transformed once, for any number of convolutions.
class KeptWeights {
 public:
  KeptWeights(const Kernels& kernels, Algorithm algorithm, const Tensor<const float>& weight, int threads);

  const Kernels& kernels() const { return kernels_; }
  const float* data() const { return reinterpret_cast<const float*>(pages_.bytes().data()); }
  double seconds() const { return seconds_; }  // What the transform took.
  bool suits(Algorithm algorithm, const Tensor<const float>& weight) const;

 private:
  const Kernels& kernels_;
  Algorithm algorithm_;
  std::array<Index, 4> shape_;
  system::Pages pages_;
  double seconds_;
};

struct Outcome {
  PhaseSeconds seconds;
  size_t workspace_bytes;
};

// Fills the output, which must not overlap the other arrays. With `kept`, its kernels are used.
// Throws std::invalid_argument if the arguments do not fit together.
Outcome convolve(const Kernels& kernels, Problem problem, Algorithm algorithm, Blocking blocking,
                 const KeptWeights* kept = nullptr);

}  // namespace headrace::conv
