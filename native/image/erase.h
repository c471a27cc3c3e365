// Paints over a box, with one colour or with noise.
#pragma once

#include "image/effects.h"
#include "image/picture.h"

namespace headrace::image {

void erase_levels(const Erase& effect, const Picture& picture);

// `floats` are whole planes of `size`.
void erase_floats(const Erase& effect, float* floats, Size size, int channels);

}  // namespace headrace::image
