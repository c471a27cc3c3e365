#include "tar/header.h"

#include <algorithm>
#include <numeric>

namespace headrace::tar {
namespace {

using namespace std::string_view_literals;

struct Field {
  size_t offset, length;
  std::string_view of(std::string_view block) const { return block.substr(offset, length); }
};

constexpr Field kName{0, 100}, kSize{124, 12}, kChecksum{148, 8}, kTarget{157, 100}, kMagic{257, 6},
    kPrefix{345, 155};
constexpr size_t kFlag = 156;
constexpr uint8_t kBinary = 0x80;  // Starts a big-endian number, for 8 GiB and more.
constexpr uint64_t kLargestNumber = uint64_t{1} << 55;

std::optional<uint64_t> number(std::string_view field) {
  const bool binary = static_cast<uint8_t>(field.front()) == kBinary;
  std::string_view digits = binary ? field.substr(1) : until_zero(field);
  if (!binary) {
    digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
    digits = digits.substr(0, digits.find_last_not_of(' ') + 1);
  }
  uint64_t value = 0;
  for (const uint8_t digit : digits) {
    if (value > kLargestNumber || (!binary && (digit < '0' || digit > '7'))) return std::nullopt;
    value = binary ? value << 8 | digit : value * 8 + (digit - '0');
  }
  return value <= kLargestNumber ? std::optional(value) : std::nullopt;
}

// The sum of the bytes, with the checksum's own field as blanks. Sixteen sums of 16 bits vectorize well.
template <class Byte>
uint64_t checksum(std::string_view block) {
  constexpr size_t kLanes = 16;
  int16_t sums[kLanes] = {};
  for (size_t at = 0; at < kBlock; at += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += static_cast<Byte>(block[at + lane]);
  }
  int sum = std::accumulate(sums, sums + kLanes, 0);
  for (const char byte : kChecksum.of(block)) sum += ' ' - static_cast<Byte>(byte);
  return sum;
}

}  // namespace

std::optional<Header> parse_header(std::string_view block) {
  if (block.size() != kBlock) return std::nullopt;
  const std::optional<uint64_t> size = number(kSize.of(block)), stated = number(kChecksum.of(block));
  // Some old programs added up signed bytes.
  if (!size || (stated != checksum<uint8_t>(block) && stated != checksum<int8_t>(block))) return std::nullopt;
  std::string name(kMagic.of(block) == "ustar\0"sv ? until_zero(kPrefix.of(block)) : "");
  if (!name.empty()) name += '/';
  name += until_zero(kName.of(block));
  return Header{static_cast<uint8_t>(block[kFlag]), *size, std::move(name), until_zero(kTarget.of(block))};
}

}  // namespace headrace::tar
