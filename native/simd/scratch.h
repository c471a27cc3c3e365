// Aligned working memory that is reused from one image to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>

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

class Scratch {
 public:
  // `size` bytes of no particular content, followed by kSlack more. Ends the life of the last span.
  std::span<uint8_t> take(size_t size) {
    const size_t needed = size + kSlack;
    // One giant image must not hold its memory for the rest of the run.
    if (needed > capacity_ || (capacity_ > kKeptBytes && needed < capacity_ / 4)) {
      bytes_.reset();
      capacity_ = 0;
      bytes_.reset(static_cast<uint8_t*>(operator new(needed, kAlignment)));
      capacity_ = needed;
    }
    return {bytes_.get(), size};
  }

 private:
  static constexpr size_t kKeptBytes = size_t{32} << 20;
  static constexpr std::align_val_t kAlignment{kCacheLine};

  struct Free {
    void operator()(uint8_t* bytes) const { operator delete(bytes, kAlignment); }
  };

  std::unique_ptr<uint8_t, Free> bytes_;
  size_t capacity_ = 0;
};

}  // namespace headrace::simd
