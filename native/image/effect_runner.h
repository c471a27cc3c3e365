// Applies effects, such as blurs, warps and colour changes, to whole pictures. One serves one thread.
#pragma once

#include "image/effect_kernels.h"
#include "image/picture.h"

namespace headrace::image {

struct Packed {
  const uint8_t* data;
  ptrdiff_t stride;
  Size size;
};

class EffectRunner {
 public:
  explicit EffectRunner(simd::Isa isa) : kernels_(simd::kernels_for<EffectKernels>(isa)) {}

  // The result is `picture` itself, changed in place, or a new one in `buffers`.
  Picture run(const Effect& effect, const Picture& picture, PictureBuffers& buffers);

  // The simplest work on packed RGB costs less than taking it apart into planes. `to` has no gaps.
  void copy_packed(const Packed& from, bool mirror_x, bool mirror_y, uint8_t* to) const;
  // False if the effect needs planes.
  bool try_packed(const Effect& effect, const Packed& from, uint8_t* to);

 private:
  template <class ReadRow, class WriteRow>
  void warp(const Warp& effect, Size source, ReadRow read, WriteRow write);
  Picture apply(const Adjust& effect, const Picture& picture, PictureBuffers& buffers);
  Picture apply(const Blur& effect, const Picture& from, PictureBuffers& buffers);
  Picture apply(const Warp& effect, const Picture& from, PictureBuffers& buffers);
  Picture apply(const Window& effect, const Picture& from, PictureBuffers& buffers);
  Picture apply(const Erase& effect, const Picture& picture, PictureBuffers& buffers);
  Picture apply(const Mix& effect, const Picture& picture, PictureBuffers& buffers);

  const EffectKernels& kernels_;
  system::Scratch whole_, row_, sums_;
  PictureBuffers term_buffers_;
};

}  // namespace headrace::image
