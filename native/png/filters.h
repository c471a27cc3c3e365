// Inflated, each row of a PNG is a byte that names its filter, and then the differences from what that filter
// predicts from the pixels to the left and above.
#pragma once

#include <cstddef>
#include <cstdint>

namespace headrace::png {

enum Filter { kNone, kSub, kUp, kAverage, kPaeth };

// Restores the `size` bytes of `row`. `filtered` names one of the filters, and `pixel_bytes` is 1 to 8.
// All three rows have slack after them.
void unfilter(const uint8_t* filtered, const uint8_t* above, size_t size, int pixel_bytes, uint8_t* row);

}  // namespace headrace::png
