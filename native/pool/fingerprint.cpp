#include "pool/fingerprint.h"

#include <algorithm>
#include <cstring>

namespace headrace::pool {
namespace {

constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;

uint64_t fold_product(uint64_t a, uint64_t b) {
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace

// Four independent chains of 128-bit products, 16 bytes to each, keep up with the cache.
uint64_t fingerprint(std::span<const uint8_t> bytes) {
  constexpr size_t kChains = 4, kStride = 16 * kChains;
  uint64_t result = bytes.size(), chains[kChains] = {kOdd * 3, kOdd * 5, kOdd * 7, kOdd * 11};
  const auto absorb = [&](const uint8_t* block) {
    for (size_t i = 0; i < kChains; ++i) {
      uint64_t first, second;
      std::memcpy(&first, block + 16 * i, 8);
      std::memcpy(&second, block + 16 * i + 8, 8);
      chains[i] = fold_product(first ^ kOdd, second ^ chains[i]);
    }
  };
  for (; bytes.size() >= kStride; bytes = bytes.subspan(kStride)) absorb(bytes.data());
  uint8_t tail[kStride] = {};
  std::ranges::copy(bytes, tail);
  absorb(tail);
  for (const uint64_t chain : chains) result = fold_product(result ^ chain, kOdd);
  return result;
}

}  // namespace headrace::pool
