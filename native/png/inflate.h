// A zlib stream whose size is known, decompressed in one go (RFC 1950 and 1951).
//
// With all input and output at hand there is no window and no state to save. One refill of a 64-bit buffer
// serves three literals or a whole match, and matches are copied a word at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace headrace::png {

// Bytes after the output that may be overwritten.
inline constexpr size_t kInflateSlack = 16;

// False unless the stream is sound, has the right checksum and fills `out` exactly. It is not trusted.
bool inflate(std::span<const uint8_t> stream, std::span<uint8_t> out);

}  // namespace headrace::png
