// From planes of float32 to the dtype and layout of a recipe's output.
#pragma once

#include "image/kernels.h"
#include "image/recipe.h"

namespace headrace::image {

// Writes `count` pixels of an output of that `size`, starting at pixel number `first`. `planes` holds `count`
// floats of each channel, one channel after the other.
inline void write_float_output(const Kernels& kernels, const Recipe& recipe, const float* planes,
                               size_t first, size_t count, Size size, uint8_t* output) {
  const Format& format = recipe.format;
  const FloatWriter& writer = format.dtype == Dtype::bfloat16  ? kernels.bfloat16
                              : format.dtype == Dtype::float16 ? kernels.float16
                                                               : kernels.float32;
  if (format.is_packed() && recipe.channels == kChannels) {
    return writer.pack(planes, count, output + first * kChannels * format.value_bytes());
  }
  for (int c = 0; c < recipe.channels; ++c) {
    writer.plane(planes + c * count, count, output + (c * size.pixels() + first) * format.value_bytes());
  }
}

}  // namespace headrace::image
