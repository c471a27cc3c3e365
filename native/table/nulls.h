// Arrow's bitmap of valid cells, applied to a column of floats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace headrace::table {

// Writes NaN where a bit is clear. The column starts at bit `first`.
// Throws std::out_of_range if the bitmap is too short.
void blank_nulls(std::span<double> column, std::span<const uint8_t> valid, size_t first);

}  // namespace headrace::table
