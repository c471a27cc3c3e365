// Files in a folder that others may fill, damage or delete at any time. Failure is a result, not an error.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace headrace::system {

class CacheFile {
 public:
  enum class Access { read, write };

  // Writing creates the file. Links and anything but regular files count as missing.
  CacheFile(const std::string& path, Access access);
  ~CacheFile();
  CacheFile(const CacheFile&) = delete;
  CacheFile& operator=(const CacheFile&) = delete;

  // When it was opened. 0 if it is missing.
  uint64_t size() const { return size_; }

  // False unless every byte was moved.
  bool read(uint64_t offset, std::span<std::byte> into) const;
  bool write(uint64_t offset, std::span<const std::byte> bytes) const;

  // Sets its modification time to now.
  void touch() const;

 private:
  int descriptor_;
  uint64_t size_ = 0;
};

}  // namespace headrace::system
