// Deflate data whose size is known, decompressed in one go (RFC 1950 and 1951). It is not trusted.
//
// With all input and output at hand there is no window and no state to save. One refill of a 64-bit buffer
// serves three literals or a whole match, and matches are copied a word at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace headrace::deflate {

// Bytes after the output that may be overwritten.
inline constexpr size_t kSlack = 16;
// No stream grows by more than this factor, so a size that claims more is false.
inline constexpr size_t kMaxRatio = 1032;

// A bare stream, as in a zip. False unless it is sound and fills `out` exactly.
bool inflate_raw(std::span<const uint8_t> stream, std::span<uint8_t> out);

// The same with zlib's header and checksum, as in a PNG.
bool inflate_zlib(std::span<const uint8_t> stream, std::span<uint8_t> out);

}  // namespace headrace::deflate
