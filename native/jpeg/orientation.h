// Whether a JPEG's metadata asks for it to be turned or mirrored.
#pragma once

#include <cstdint>
#include <span>

namespace headrace::jpeg {

// False only if it surely does not. Like Pillow, it heeds EXIF and XMP. Any bytes are safe.
bool may_be_turned(std::span<const uint8_t> file);

}  // namespace headrace::jpeg
