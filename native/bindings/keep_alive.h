// Keeps a Python object alive for threads that never take the GIL.
//
// They cannot release it, so its last user puts it on a lock-free list, which `release_unused` empties.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <memory>
#include <utility>

namespace headrace::bindings {

class KeepAlive {
 public:
  // Both need the GIL.
  static std::shared_ptr<const void> of(nanobind::object object) {
    return std::shared_ptr<KeepAlive>(new KeepAlive(std::move(object)), defer_release);
  }

  static void release_unused() {
    for (std::unique_ptr<KeepAlive> unused(unused_.exchange(nullptr)); unused;) unused.reset(unused->next_);
  }

 private:
  explicit KeepAlive(nanobind::object object) : object_(std::move(object)) {}

  static void defer_release(KeepAlive* unused) {
    while (!unused_.compare_exchange_weak(unused->next_, unused)) {
    }
  }

  static inline std::atomic<KeepAlive*> unused_{nullptr};

  nanobind::object object_;
  KeepAlive* next_ = nullptr;
};

}  // namespace headrace::bindings
