// Python explains a mistake to the user. The engine's checks only keep a wrong call from touching stray
// memory.
#pragma once

#include <stdexcept>

namespace headrace::conv {

inline void require(bool condition, const char* what) {
  if (!condition) throw std::invalid_argument(what);
}

}  // namespace headrace::conv
