#include "table/nulls.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace headrace::table {

// Visits only the nulls, a word of the bitmap at a time.
void blank_nulls(std::span<double> column, std::span<const uint8_t> valid, size_t first) {
  const size_t stop = first + column.size();
  if (stop < first || stop > valid.size() * 8) throw std::out_of_range("the bitmap is too short");
  for (size_t byte = first / 8; byte * 8 < stop; byte += 8) {
    uint64_t word = 0;
    std::memcpy(&word, valid.data() + byte, std::min<size_t>(valid.size() - byte, 8));
    for (uint64_t nulls = ~word; nulls; nulls &= nulls - 1)
      if (const size_t bit = byte * 8 + std::countr_zero(nulls); bit >= first && bit < stop)
        column[bit - first] = std::numeric_limits<double>::quiet_NaN();
  }
}

}  // namespace headrace::table
