#include "system/cache_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace headrace::system {
namespace {

// O_NONBLOCK, or a pipe that took a file's place would block for ever.
constexpr int kFlags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

template <class Byte, class Transfer>
bool transfer_all(int descriptor, uint64_t offset, std::span<Byte> bytes, Transfer transfer) {
  while (!bytes.empty()) {
    const ssize_t count = transfer(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
    offset += count;
  }
  return true;
}

}  // namespace

CacheFile::CacheFile(const std::string& path, Access access)
    : descriptor_(
          open(path.c_str(), kFlags | (access == Access::read ? O_RDONLY : O_WRONLY | O_CREAT), 0666)) {
  if (descriptor_ < 0) return;
  struct stat status;
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  } else {
    close(std::exchange(descriptor_, -1));
  }
}

CacheFile::~CacheFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool CacheFile::read(uint64_t offset, std::span<std::byte> into) const {
  return transfer_all(descriptor_, offset, into, pread);
}

bool CacheFile::write(uint64_t offset, std::span<const std::byte> bytes) const {
  return transfer_all(descriptor_, offset, bytes, pwrite);
}

void CacheFile::touch() const { futimens(descriptor_, nullptr); }

}  // namespace headrace::system
