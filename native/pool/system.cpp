#include "pool/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <new>
#include <stdexcept>
#include <system_error>

namespace headrace::pool {
namespace {

[[noreturn]] void throw_errno() { throw std::runtime_error(std::generic_category().message(errno)); }

class File {
 public:
  // O_NONBLOCK, or a pipe that took a file's place would block for ever.
  explicit File(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) throw_errno();
  }
  ~File() { close(descriptor_); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // The whole file as a member of itself.
  Member extent() const {
    struct stat status;
    if (fstat(descriptor_, &status) != 0) throw_errno();
    if (!S_ISREG(status.st_mode)) throw std::runtime_error("not a regular file");
    return {0, static_cast<uint64_t>(status.st_size),
            status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
  }

  void read(uint64_t offset, std::span<uint8_t> into) const {
    while (!into.empty()) {
      const ssize_t count = pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw_errno();
      if (count == 0) throw std::runtime_error("the file ends early");
      into = into.subspan(count);
      offset += count;
    }
  }

 private:
  int descriptor_;
};

}  // namespace

std::span<const uint8_t> read_file(const std::string& path, const std::optional<Member>& member,
                                   simd::Scratch& memory) {
  const File file(path);
  const Member whole = file.extent(), wanted = member.value_or(whole);
  if (wanted.modified_ns != whole.modified_ns)
    throw std::runtime_error("the archive changed after it was listed");
  if (wanted.size > kMaxSampleBytes) throw std::runtime_error("larger than the limit of 1 GiB");
  const std::span<uint8_t> bytes = memory.take(wanted.size);
  file.read(wanted.offset, bytes);
  return bytes;
}

std::span<uint8_t> map_pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, size, MADV_HUGEPAGE);  // Only a hint: far fewer page faults and TLB misses.
  return {static_cast<uint8_t*>(pages), size};
}

void unmap_pages(std::span<uint8_t> pages) { munmap(pages.data(), pages.size()); }

int process_id() { return getpid(); }

void become_background_thread(const char* name) {
  pthread_setname_np(pthread_self(), name);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGCHLD}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace headrace::pool
