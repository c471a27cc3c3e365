// Colour and level adjustments of a whole picture.
#pragma once

#include "image/effect_kernels.h"
#include "image/picture.h"

namespace headrace::image {

// In place, except for sharpness, which writes to the next of `buffers`.
Picture adjust(const EffectKernels& kernels, const Adjust& effect, const Picture& picture,
               PictureBuffers& buffers);

// Whether it needs to know neither a level's channel nor the rest of the picture.
bool is_alike_for_every_level(Adjustment kind);
void adjust_levels(const EffectKernels& kernels, const Adjust& effect, uint8_t* levels, ptrdiff_t count);

}  // namespace headrace::image
