#include "image/effect_kernels.h"

#include "image/colour.simd.h"
#include "image/filter.simd.h"
#include "image/warp.simd.h"

namespace headrace::image {

const EffectKernels& EffectKernels::of(HEADRACE_TARGET::Tag) {
  namespace target = HEADRACE_TARGET;
  static constexpr EffectKernels kernels{
      .blend_with_level = target::blend_with_level,
      .keep_bits = target::keep_bits,
      .invert_from = target::invert_from,
      .saturate = target::saturate,
      .turn_hue = target::turn_hue,
      .scale_floats = target::scale_floats,
      .sum_grey = target::sum_grey,
      .widen_range = target::widen_range,
      .sharpen = target::sharpen,
      .blur_down = target::blur_down,
      .blur_across = target::blur_across,
      .join_words = target::join_words,
      .sample = target::sample,
      .split_words = target::split_words,
  };
  return kernels;
}

}  // namespace headrace::image
