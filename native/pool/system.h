// Every call that the engine makes to the operating system for files, pages and threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "simd/scratch.h"

namespace headrace::pool {

inline constexpr uint64_t kMaxSampleBytes = uint64_t{1} << 30;

// Where a member lies in an archive, as long as the archive was last modified at that time.
struct Member {
  uint64_t offset = 0, size = 0;
  int64_t modified_ns = 0;
};

// A whole regular file, or one member of it. Throws std::runtime_error with the cause.
std::span<const uint8_t> read_file(const std::string& path, const std::optional<Member>& member,
                                   simd::Scratch& memory);

// Throws std::bad_alloc.
std::span<uint8_t> map_pages(size_t size);
void unmap_pages(std::span<uint8_t> pages);

int process_id();

// Names the calling thread, and leaves signals to the others, since only Python's main thread acts on them.
void become_background_thread(const char* name);

}  // namespace headrace::pool
