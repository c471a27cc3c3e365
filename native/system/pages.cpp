#include "system/pages.h"

#include <sys/mman.h>

#include <new>

namespace headrace::system {

Pages::Pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, size, MADV_HUGEPAGE);  // Only a hint: far fewer page faults and TLB misses.
  bytes_ = {static_cast<uint8_t*>(pages), size};
}

Pages::~Pages() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace headrace::system
