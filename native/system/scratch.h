// Working memory that is reused from one image to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "system/pages.h"

namespace headrace::system {

class Scratch {
 public:
  // `size` bytes of no particular content that start a cache line, followed by simd::kSlack more.
  // Ends the life of the last span.
  std::span<uint8_t> take(size_t size);

  // Frees what only a large need took. That, too, ends the life of the last span.
  void shrink() { large_.reset(); }

 private:
  struct Free {
    void operator()(uint8_t* bytes) const;
  };

  std::unique_ptr<uint8_t, Free> small_;
  size_t small_size_ = 0;
  std::unique_ptr<Pages> medium_, large_;
};

}  // namespace headrace::system
