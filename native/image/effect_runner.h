// Applies effects to whole pictures. One serves one thread.
#pragma once

#include "image/canvas.h"
#include "image/effect_kernels.h"

namespace headrace::image {

class EffectRunner {
 public:
  explicit EffectRunner(simd::Isa isa) : kernels_(simd::kernels_for<EffectKernels>(isa)) {}

  // The result is `picture` itself, changed in place, or a new one from the canvas.
  Picture run(const Effect& effect, const Picture& picture, Canvas& canvas);

 private:
  Picture apply(const Adjust& effect, const Picture& picture, Canvas& canvas);
  Picture apply(const Blur& effect, const Picture& from, Canvas& canvas);
  Picture apply(const Warp& effect, const Picture& from, Canvas& canvas);
  Picture apply(const Window& effect, const Picture& from, Canvas& canvas);
  Picture apply(const Erase& effect, const Picture& picture, Canvas& canvas);

  const EffectKernels& kernels_;
  system::Scratch whole_, row_;
};

}  // namespace headrace::image
