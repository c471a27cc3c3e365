#include "system/files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <system_error>

namespace headrace::system {
namespace {

// These are about one file. Any other, such as a lack of descriptors or a lost mount, would hit good files
// too.
constexpr std::array kFaultsOfTheFile{EACCES, EISDIR, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, ENXIO, EPERM};

constexpr std::chrono::seconds kCoarsestTick{2};  // Of any file system's times.

[[noreturn]] void throw_errno() {
  const std::error_code code(errno, std::generic_category());
  if (std::ranges::count(kFaultsOfTheFile, code.value()) == 0) throw std::system_error(code);
  throw std::runtime_error(code.message());
}

// One step of a hash. It is one to one in either argument.
uint64_t mixed(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 32;
}

}  // namespace

FileStatus status_of(int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) throw_errno();
  if (!S_ISREG(status.st_mode)) throw std::runtime_error("not a regular file");
  uint64_t stamp = mixed(mixed(0, status.st_size), status.st_ino);
  for (const timespec& time : {status.st_mtim, status.st_ctim})
    stamp = mixed(mixed(stamp, time.tv_sec), time.tv_nsec);
  const auto changed = std::chrono::system_clock::from_time_t(status.st_ctim.tv_sec) +
                       std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return {static_cast<uint64_t>(status.st_size), stamp >> 1,
          changed + kCoarsestTick < std::chrono::system_clock::now()};
}

size_t max_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

File::File(const std::string& path) {
  if (path.find('\0') != path.npos) throw std::runtime_error("its path holds a null byte");
  // O_NONBLOCK, or a pipe that took a file's place would block for ever.
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) throw_errno();
}

File::~File() { close(descriptor_); }

void File::read(uint64_t offset, std::span<uint8_t> into) const {
  while (!into.empty()) {
    const ssize_t count = pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno();
    if (count == 0) throw std::runtime_error("the file ends early");
    into = into.subspan(count);
    offset += count;
  }
}

}  // namespace headrace::system
