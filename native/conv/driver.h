// The interface of a driver, which cuts one convolution into tasks for the threads and calls the kernels.
// There are two: tiled.h for Winograd and Fourier, and direct.h.
#pragma once

#include "conv/stages.h"

namespace headrace::conv {

struct Operands {
  const float* weights;  // Transformed, or null if the driver is to do that as it goes.
  const float* bias;     // Padded to whole panels.
  float* workspace;
};

// A driver lays out its workspace when it is made, so that the size is known without running anything.
class Driver {
 public:
  virtual ~Driver() = default;
  virtual Index workspace_floats() const = 0;
  virtual void run(Stages& stages, const Operands& operands) const = 0;
};

}  // namespace headrace::conv
