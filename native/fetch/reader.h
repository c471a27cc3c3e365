// Reads whatever a Location names: bytes in memory, a whole file, or a member of a tar or a zip.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "fetch/location.h"
#include "system/files.h"
#include "system/scratch.h"

namespace headrace::fetch {

inline constexpr uint64_t kMaxFileBytes = uint64_t{1} << 30;

struct Content {
  std::span<const uint8_t> bytes;
  // The system::FileStatus::stamp of the file, or of its archive, just before it was read. Bytes that were in
  // memory have none.
  std::optional<uint64_t> stamp;
  bool is_settled = false;  // Whether any later change is sure to give another stamp.
};

// Where a file goes, and on the way its deflated form. Each has simd::kSlack more bytes after it.
struct Memory {
  std::span<uint8_t> content, deflated;
};
using TakeMemory = std::function<Memory(size_t size, size_t deflated_size)>;

// One Reader serves one thread, and keeps the last archive open. It throws as a system::File does.
class Reader {
 public:
  // Calls `take` at most once, when the sizes are known.
  Content read(const Location& location, const TakeMemory& take);
  // The content, in `memory` and so with slack after it.
  std::span<const uint8_t> read(const Location& location, system::Scratch& memory);

  // The same in two steps, for a caller with memory of its own. `into` has the size that was given. It has no
  // slack, so the location must not be deflated.
  size_t size_of(const Location& location);
  void read_into(const Location& location, std::span<uint8_t> into);

  // What `read` would give as the stamp of a file or a member.
  uint64_t stamp_of(const Location& location);

  void close() { archive_.reset(); }

 private:
  system::FileStatus open_archive(const Location& location);
  void read_member(const Member& member, Memory into);

  std::string archive_path_;
  std::optional<system::File> archive_;
  system::Scratch deflated_memory_;
};

}  // namespace headrace::fetch
