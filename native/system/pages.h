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

 private:
  std::span<uint8_t> bytes_;
};

}  // namespace headrace::system
