// The pixels of a PNG that has 8 bits to a sample, no palette and no interlacing.
//
// Inflated, each row is a byte that names its filter, and then the differences from that filter's prediction.
#pragma once

#include <cstdint>
#include <span>

#include "image/planes.h"

namespace headrace::png {

// From the joined IDAT chunks to packed RGB. `channels` is 1 to 4: grey or RGB, each with or without alpha,
// which is dropped. False if the stream is damaged or of another size.
bool decode(std::span<const uint8_t> stream, image::Size size, int channels, uint8_t* rgb);

}  // namespace headrace::png
