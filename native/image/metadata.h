// The orientation in an image's EXIF and XMP, as Pillow reads it.
#pragma once

#include <optional>
#include <string_view>

#include "image/orientation.h"

namespace headrace::image {

// `exif` is a TIFF structure, and decides if it has the tag. Either may be empty, and any bytes are safe.
// Nothing if the EXIF is damaged or unusual.
std::optional<Orientation> orientation_in(std::string_view exif, std::string_view xmp);

}  // namespace headrace::image
