// The interface of a driver, which cuts one convolution into tasks for the threads and calls the kernels.
// There are three: tiled.h for Winograd and Fourier, direct.h and depthwise.h.
#pragma once

#include <atomic>

#include "conv/stages.h"

namespace headrace::conv {

struct Operands {
  const float* weights;  // Transformed, or null if the driver is to do that as it goes.
  const float* bias;     // Followed by a panel of zeros.
  float* workspace;
  std::atomic<bool>& spoiled;  // Is set if a value that is not moderate has spread over a tile.
};

// A driver lays out its workspace when it is made, so that the size is known without running anything.
class Driver {
 public:
  virtual ~Driver() = default;
  virtual Index workspace_floats() const = 0;
  virtual void run(Stages& stages, const Operands& operands) const = 0;
};

}  // namespace headrace::conv
