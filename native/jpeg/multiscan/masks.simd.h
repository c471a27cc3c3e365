// Going through the set bits of a mask from the top, and spreading bits over them.
// x86 has an instruction that does either, and tables serve everywhere else.
#pragma once

#include <cstring>

#include "jpeg/multiscan/tokens.simd.h"

namespace headrace::HEADRACE_TARGET::multiscan {

struct ByteTables {
  std::array<uint64_t, 256> places;  // Of the set bits from the top, a byte each.
  std::array<uint8_t, 256> counts;
  std::array<std::array<uint8_t, 16>, 16> deposits;  // By four bits of a mask, and four bits to spread.
};
inline constexpr ByteTables kByteTables = [] {
  ByteTables tables{};
  for (int byte = 0; byte < 256; ++byte) {
    for (uint64_t place = 8; place-- > 0;) {
      if (byte >> place & 1) tables.places[byte] |= place << 8 * tables.counts[byte]++;
    }
    const int mask = byte >> 4;
    for (int place = 0, bits = byte; place < 4; ++place) {
      if (!(mask >> place & 1)) continue;
      tables.deposits[mask][byte & 15] |= (bits & 1) << place;
      bits >>= 1;
    }
  }
  return tables;
}();

class ListedBits {
 public:
  HEADRACE_INLINE explicit ListedBits(Mask mask) {
#pragma GCC unroll 8
    for (int start = 56; start >= 0; start -= 8) {
      const uint8_t byte = static_cast<uint8_t>(mask >> start);
      const uint64_t places = kByteTables.places[byte] + start * uint64_t{0x0101'0101'0101'0101};
      std::memcpy(places_ + count_, &places, sizeof places);
      count_ += kByteTables.counts[byte];
    }
  }

  // Passes `count` set bits. False if there are too few.
  HEADRACE_INLINE bool advance(size_t count) { return (passed_ += count) <= count_; }
  // Of the last that was passed.
  HEADRACE_INLINE size_t place() const { return places_[passed_ - 1]; }

  // The lowest of `bits` goes to the lowest set bit of `mask`, and so on.
  HEADRACE_INLINE static Mask deposit(uint64_t bits, Mask mask) {
    if (bits == 0) return 0;
    Mask spread = 0;
#pragma GCC unroll 16
    for (int start = 0; start < 64; start += 4) {
      const size_t part = mask >> start & 15;
      spread |= Mask{kByteTables.deposits[part][bits & 15]} << start;
      bits >>= kByteTables.counts[part];
    }
    return spread;
  }

 private:
  uint8_t places_[64];
  size_t count_ = 0, passed_ = 0;
};

#if defined(__BMI2__)
// The mask must have a bit that is not set.
class DepositedBits {
 public:
  HEADRACE_INLINE explicit DepositedBits(Mask mask)
      : mask_(mask), rank_(Mask{1} << __builtin_popcountll(mask)) {}

  HEADRACE_INLINE bool advance(size_t count) { return (rank_ >>= count) != 0; }
  HEADRACE_INLINE size_t place() const { return __builtin_ia32_tzcnt_u64(deposit(rank_, mask_)); }
  HEADRACE_INLINE static Mask deposit(uint64_t bits, Mask mask) { return __builtin_ia32_pdep_di(bits, mask); }

 private:
  Mask mask_, rank_;
};

// Before Zen 3, AMD's takes hundreds of cycles.
inline bool deposits_quickly() { return !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"); }
#endif

}  // namespace headrace::HEADRACE_TARGET::multiscan
