// The CRC-32 of zip members and PNG chunks.
#pragma once

#include <cstdint>
#include <span>

namespace headrace::deflate {

uint32_t crc32(std::span<const uint8_t> bytes);

}  // namespace headrace::deflate
