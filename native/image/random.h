// Random numbers that depend only on a key, so that no worker or timing can change an augmentation.
#pragma once

#include <cstdint>

namespace headrace::image {

// SplitMix64. The standard library's distributions differ between platforms, so they are not used.
class Random {
 public:
  explicit Random(uint64_t key) : state_(key) {}

  // An independent generator for each value of `branch`.
  Random fork(uint64_t branch) const { return Random(mix(mix(state_ + kStep) ^ branch)); }

  uint64_t bits() { return mix(state_ += kStep); }

  // In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
  }

  // In [0, count).
  int below(int count) { return static_cast<int>((bits() >> 32) * count >> 32); }

 private:
  static constexpr uint64_t kStep = 0x9E3779B97F4A7C15;

  static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
  }

  uint64_t state_;
};

}  // namespace headrace::image
