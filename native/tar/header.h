// One 512-byte header of a tar, in the ustar, GNU or pax format. What follows it is the caller's concern.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headrace::tar {

inline constexpr size_t kBlock = 512;

struct Header {
  uint8_t flag;
  uint64_t size;
  std::string name;
  std::string_view target;  // Of a link. It points into the block.
};

inline std::string_view until_zero(std::string_view field) { return field.substr(0, field.find('\0')); }

// Nothing if the block is short, fails its checksum or has a malformed number.
std::optional<Header> parse_header(std::string_view block);

}  // namespace headrace::tar
