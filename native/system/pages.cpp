#include "system/pages.h"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <new>

namespace headrace::system {

Pages::Pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, size, MADV_HUGEPAGE);  // Only a hint: far fewer page faults and TLB misses.
  bytes_ = {static_cast<uint8_t*>(pages), size};
}

Pages::~Pages() { munmap(bytes_.data(), bytes_.size()); }

void Pages::grow(size_t size) {
  void* pages = mremap(bytes_.data(), bytes_.size(), size, MREMAP_MAYMOVE);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  bytes_ = {static_cast<uint8_t*>(pages), size};
}

void Pages::set_inherited(bool is_inherited) {
  // If the pages cannot be made inherited again, a child must not take their zeros for content.
  if (madvise(bytes_.data(), bytes_.size(), is_inherited ? MADV_KEEPONFORK : MADV_WIPEONFORK) != 0 &&
      is_inherited && errno != EINVAL) {
    throw std::bad_alloc();
  }
}

uint64_t fork_count() {
  static std::atomic<uint64_t> count{0};
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, [] { ++count; }, nullptr);
  return count;
}

}  // namespace headrace::system
