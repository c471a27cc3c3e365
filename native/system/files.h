// Reading a sample from a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "system/scratch.h"

namespace headrace::system {

inline constexpr uint64_t kMaxSampleBytes = uint64_t{1} << 30;

// Where a member lies in an archive, as long as the archive was last modified at that time.
struct Member {
  uint64_t offset = 0, size = 0;
  int64_t modified_ns = 0;
};

// A whole regular file, or one member of it. Throws std::runtime_error with the cause,
// which is a std::system_error if the file is not to blame.
std::span<const uint8_t> read_file(const std::string& path, const std::optional<Member>& member,
                                   Scratch& memory);

class File;

// Reads members into the caller's memory. It keeps the last archive open, and checks it only on opening.
class MemberReader {
 public:
  MemberReader();
  ~MemberReader();

  // Throws as `read_file` does.
  void read(std::string_view path, const Member& member, std::span<uint8_t> into);

 private:
  std::string path_;
  std::unique_ptr<File> file_;
  int64_t modified_ns_ = 0;
};

}  // namespace headrace::system
