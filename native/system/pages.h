// Memory straight from the system, so that freeing it really returns it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace headrace::system {

class Pages {
 public:
  // Throws std::bad_alloc.
  explicit Pages(size_t size);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  std::span<uint8_t> bytes() const { return bytes_; }

  // Keeps the pages that were touched, so that they cost no second fault. They may move.
  // Throws std::bad_alloc.
  void grow(size_t size);

  // Whether a forked child gets their content, or zeros. Pages that it gets are shared with it, and the next
  // write to each then costs a fault and a copy.
  void set_inherited(bool is_inherited);

 private:
  std::span<uint8_t> bytes_;
};

// How often this process has forked since the first call.
uint64_t fork_count();

}  // namespace headrace::system
