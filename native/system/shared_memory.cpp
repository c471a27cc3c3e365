#include "system/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <iterator>
#include <system_error>

namespace headrace::system {

int create_shared_memory(const char* name, uint64_t size) {
  const int descriptor = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category());
  if (fchmod(descriptor, S_IRUSR | S_IWUSR) != 0 || ftruncate(descriptor, static_cast<off_t>(size)) != 0 ||
      fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    const int error = errno;
    close(descriptor);
    throw std::system_error(error, std::generic_category());
  }
  return descriptor;
}

SharedMemory::SharedMemory(int descriptor, size_t mapped_bytes)
    : descriptor_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
  void* pages = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (pages == MAP_FAILED) {
    const int error = errno;
    close(descriptor_);
    throw std::system_error(error, std::generic_category());
  }
  words_ = {static_cast<uint64_t*>(pages), mapped_bytes / sizeof(uint64_t)};
}

SharedMemory::~SharedMemory() {
  munmap(words_.data(), words_.size_bytes());
  close(descriptor_);
}

bool SharedMemory::read(uint64_t offset, std::span<std::byte> into) const {
  return pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset)) == std::ssize(into);
}

bool SharedMemory::write(uint64_t offset, std::span<const std::byte> bytes) const {
  return pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)) == std::ssize(bytes);
}

}  // namespace headrace::system
