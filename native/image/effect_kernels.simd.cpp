// Fills the table of effect kernels. It is compiled once per instruction set.
#include "image/effect_kernels.h"

#include "image/colour.simd.h"
#include "image/filter.simd.h"
#include "image/warp.simd.h"
#include "image/words.simd.h"

namespace headrace::image {

const EffectKernels& EffectKernels::of(HEADRACE_TARGET::Tag) {
  namespace target = HEADRACE_TARGET;
  static constexpr EffectKernels kernels{
      .blend_with_level = target::blend_with_level,
      .look_up = target::look_up,
      .keep_bits = target::keep_bits,
      .invert_from = target::invert_from,
      .saturate = target::saturate,
      .turn_hue = target::turn_hue,
      .scale_floats = target::scale_floats,
      .add_weighted = target::add_weighted,
      .truncate = target::truncate,
      .sum_grey = target::sum_grey,
      .widen_range = target::widen_range,
      .sharpen = target::sharpen,
      .blur_down = target::blur_down,
      .blur_across = target::blur_across,
      .sample = target::sample,
      .join_words = target::join_words,
      .split_words = target::split_words,
      .words_from_packed = target::words_from_packed,
      .words_to_packed = target::words_to_packed,
      .mirror_packed = target::mirror_packed,
  };
  return kernels;
}

}  // namespace headrace::image
