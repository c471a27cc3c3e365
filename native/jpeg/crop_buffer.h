// Holds the samples of the MCUs around a crop as the IDCT writes them, and turns them into RGB.
// The decoders of one thread may share one, since a large photo's pixels are most of their memory.
#pragma once

#include "image/planes.h"
#include "jpeg/kernels.h"
#include "system/scratch.h"

namespace headrace::jpeg {

// The MCUs that the pixels of `box` draw on.
image::Box mcus_for(const Frame& frame, image::Box box);

class CropBuffer {
 public:
  // Planes for these MCUs. Each row may be written simd::kSlack bytes past its end.
  const Window& allocate(const Frame& frame, image::Box mcus);

  // The pixels of `box`, once the window holds the samples of `mcus_for(box)`. They replace the samples.
  image::Planes to_rgb(const Kernels& kernels, const Frame& frame, image::Box box);

  // The same into other planes, whose rows may be written simd::kSlack bytes before and after.
  void convert(const Kernels& kernels, const Frame& frame, image::Box box, const image::Planes& to);

  // Makes the window stand for the MCUs below it. Its last row of pixels can still be converted.
  void move_down(const Frame& frame);

  const Window& window() const { return window_; }

 private:
  void convert_smoothly(const Kernels& kernels, const Frame& frame, image::Box box, const image::Planes& to);
  void convert_by_repeating(const Kernels& kernels, const Frame& frame, image::Box box,
                            const image::Planes& to);

  int left_ = 0, top_ = 0;  // The window's corner in the image, in pixels.
  int height_ = 0;
  Window window_;
  image::Planes rgb_;
  system::Scratch memory_;
};

}  // namespace headrace::jpeg
