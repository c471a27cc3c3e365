// Moves a mask through an image's geometric steps by nearest neighbours, as torchvision v2 moves its Mask.
//
// Crops, pads, flips and resizes only change which source column each output column shows, and which row each
// row. So they are worked on two lists, and the values are read once. Only a warp makes a whole new mask.
#pragma once

#include <span>
#include <vector>

#include "image/geometric_steps.h"

namespace headrace::image {

// Its rows have no gaps between them.
struct Mask {
  const int32_t* values;
  Size size;
};

// One MaskSampler serves one thread.
class MaskSampler {
 public:
  // `output` has the size after the last step. `fill` is for whatever lies outside the source.
  void run(const GeometricSteps& geometric_steps, Mask source, int32_t fill, std::span<int64_t> output);

 private:
  void show(Mask source);
  void follow(const Scale& scale);
  void follow(Flip flip);
  void follow(const Window& window);
  void follow(const Warp& warp);

  Mask source_{};
  int32_t fill_ = 0;
  std::vector<int> columns_, rows_;  // Places in the source, or kOutside.
  system::Scratch warped_[2];        // A warp reads one and writes the other.
  size_t warps_ = 0;
};

}  // namespace headrace::image
