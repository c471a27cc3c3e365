// An open file. Its functions throw std::runtime_error with the cause, which is a std::system_error if the
// file is not to blame.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace headrace::system {

struct FileStatus {
  uint64_t size;
  // 63 bits that change when the file is written or replaced, even if its modification time is kept.
  uint64_t stamp;
  // Whether its last change is so long ago that another could not fall in the same tick of its clock.
  bool is_settled;
};

// Throws unless it is a regular file.
FileStatus status_of(int descriptor);

size_t max_open_files();

class File {
 public:
  explicit File(const std::string& path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  FileStatus status() const { return status_of(descriptor_); }
  void read(uint64_t offset, std::span<uint8_t> into) const;

 private:
  int descriptor_;
};

}  // namespace headrace::system
