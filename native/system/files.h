// Reading a sample from a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "system/scratch.h"

namespace headrace::system {

inline constexpr uint64_t kMaxSampleBytes = uint64_t{1} << 30;

// Where a member lies in an archive, as long as the archive was last modified at that time.
struct Member {
  uint64_t offset = 0, size = 0;
  int64_t modified_ns = 0;
};

// A whole regular file, or one member of it. Throws std::runtime_error with the cause.
std::span<const uint8_t> read_file(const std::string& path, const std::optional<Member>& member,
                                   Scratch& memory);

}  // namespace headrace::system
