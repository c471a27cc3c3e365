// A hash of a file's whole content. It ties an index to one version of the file, which size and
// modification time cannot do. It is not proof against forgery, and the decoder does not rely on it for
// safety.
#pragma once

#include <cstdint>
#include <span>

namespace headrace::pool {

uint64_t fingerprint(std::span<const uint8_t> bytes);

}  // namespace headrace::pool
