// A file in memory that other processes have open too. Its size is sealed, so its pages cannot vanish.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace headrace::system {

// A descriptor of `size` zero bytes that only this user can open. Throws std::system_error.
int create_shared_memory(const char* name, uint64_t size);

class SharedMemory {
 public:
  // Keeps a descriptor of its own, and maps the first `mapped_bytes`. Throws std::system_error.
  SharedMemory(int descriptor, size_t mapped_bytes);
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  std::span<uint64_t> words() const { return words_; }

  // For the rest, which is cheaper to copy than to map. False unless every byte was moved.
  bool read(uint64_t offset, std::span<std::byte> into) const;
  bool write(uint64_t offset, std::span<const std::byte> bytes) const;

 private:
  int descriptor_;
  std::span<uint64_t> words_;
};

}  // namespace headrace::system
