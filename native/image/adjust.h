// Colour and level adjustments of a whole picture.
#pragma once

#include "image/canvas.h"
#include "image/effect_kernels.h"

namespace headrace::image {

// In place, except for sharpness, which draws on the canvas.
Picture adjust(const EffectKernels& kernels, const Adjust& effect, const Picture& picture, Canvas& canvas);

}  // namespace headrace::image
