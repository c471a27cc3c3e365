// Finding the nth set bit of a mask, and spreading bits over those that it has set. Both count from the top.
// x86 has an instruction that does either, and the loops serve everywhere else.
#pragma once

#include "jpeg/multiscan/tokens.simd.h"

namespace headrace::HEADRACE_TARGET::multiscan {

class LoopedBits {
 public:
  HEADRACE_INLINE explicit LoopedBits(Mask mask) : rest_(mask) {}

  // Passes `count` set bits, and returns the last alone. 0 if there are too few.
  HEADRACE_INLINE Mask advance(unsigned count) {
    for (;;) {
      if (rest_ == 0) return 0;
      const Mask bit = kFirstPosition >> __builtin_clzll(rest_);
      rest_ ^= bit;
      if (--count == 0) return bit;
    }
  }

  // The lowest of `bits` goes to the lowest set bit of `mask`, and so on.
  HEADRACE_INLINE static Mask deposit(uint64_t bits, Mask mask) {
    Mask spread = 0;
    for (; bits != 0; bits >>= 1, mask &= mask - 1) spread |= mask & -mask & -(bits & 1);
    return spread;
  }

 private:
  Mask rest_;
};

#if defined(__BMI2__)
class DepositedBits {
 public:
  HEADRACE_INLINE explicit DepositedBits(Mask mask)
      : mask_(mask), rank_(Mask{1} << __builtin_popcountll(mask)) {}

  HEADRACE_INLINE Mask advance(unsigned count) { return deposit(rank_ >>= count, mask_); }
  HEADRACE_INLINE static Mask deposit(uint64_t bits, Mask mask) { return __builtin_ia32_pdep_di(bits, mask); }

 private:
  Mask mask_, rank_;
};

// Before Zen 3, AMD's takes hundreds of cycles.
inline bool deposits_quickly() { return !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"); }
#endif

}  // namespace headrace::HEADRACE_TARGET::multiscan
