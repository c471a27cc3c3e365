// Fills the table of resizing and writing kernels. It is compiled once per instruction set.
#include "image/kernels.h"

#include "image/blend.simd.h"
#include "image/narrow.simd.h"
#include "image/taps.simd.h"
#include "image/write.simd.h"

namespace headrace::image {

const Kernels& Kernels::of(HEADRACE_TARGET::Tag) {
  namespace target = HEADRACE_TARGET;
  static constexpr Kernels kernels{
      .pick_bytes = target::kPickBytes,
      .weigh = target::weigh,
      .blend_rows = target::blend_rows,
      .blend_narrow = target::blend_narrow<MutableRows>,
      .stream_narrow = target::blend_narrow<FloatRows>,
      .blend_wide = target::blend_wide,
      .mirror = target::mirror,
      .split_packed = target::split_packed,
      .write_packed = target::write_packed,
      .store_floats = target::write_floats<false>,
      .stream_floats = target::write_floats<true>,
      .finish_writes = target::finish_writes,
      .float32 = target::kFloatWriter<float, target::as_float32>,
      .float16 = target::kFloatWriter<uint16_t, target::as_float16>,
      .bfloat16 = target::kFloatWriter<uint16_t, target::as_bfloat16>,
  };
  return kernels;
}

}  // namespace headrace::image
