// The sizes that vector code asks of memory.
#pragma once

#include <cstddef>

namespace headrace::simd {

inline constexpr size_t kCacheLine = 64;

// Kernels read and write whole vectors, so rows and buffers end with this many spare bytes.
inline constexpr size_t kSlack = 64;

template <class T>
constexpr T divide_up(T value, T by) {
  return (value + by - 1) / by;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace headrace::simd
