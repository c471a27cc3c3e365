// Mirrors and transposes decoded pixels as their EXIF orientation says.
#pragma once

#include "image/kernels.h"
#include "image/orientation.h"

namespace headrace::image {

// The upright form of stored pixels of that size. It lies in `memory`, unless there is nothing to turn.
Planes turn(const Planes& stored, Size size, Orientation orientation, const Kernels& kernels,
            system::Scratch& memory);

}  // namespace headrace::image
