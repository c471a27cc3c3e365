// Takes 16 bytes at a step. Table n says what a byte adds to the remainder once n more have followed it, so
// the look-ups of a step do not wait for each other.
#include "deflate/crc32.h"

#include <array>
#include <cstddef>

namespace headrace::deflate {
namespace {

constexpr uint32_t kPolynomial = 0xEDB88320;
constexpr size_t kStepBytes = 16;

constexpr auto kRemainders = [] {
  std::array<std::array<uint32_t, 256>, kStepBytes> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * kPolynomial;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

uint32_t crc32(std::span<const uint8_t> bytes) {
  uint32_t remainder = ~uint32_t{0};
  for (; bytes.size() >= kStepBytes; bytes = bytes.subspan(kStepBytes)) {
    uint32_t next = 0;
#pragma GCC unroll 16
    for (size_t later = 0; later < kStepBytes; ++later) {
      const size_t at = kStepBytes - 1 - later;
      const uint8_t carried = at < sizeof remainder ? remainder >> 8 * at : 0;
      next ^= kRemainders[later][bytes[at] ^ carried];
    }
    remainder = next;
  }
  for (const uint8_t byte : bytes) remainder = remainder >> 8 ^ kRemainders[0][(remainder ^ byte) & 0xFF];
  return ~remainder;
}

}  // namespace headrace::deflate
