// Background threads that can be left behind, since nothing ends a call to storage that does not answer.
//
// A thread's function must therefore own, or share, all that it uses.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

namespace headrace::system {

class ThreadGroup {
 public:
  // For threads that come in hundreds. It is less than a huge page, which each would otherwise be given.
  static constexpr size_t kSmallStack = size_t{1} << 20;

  // Without `stack_bytes`, a stack has the system's size.
  explicit ThreadGroup(const char* name, size_t stack_bytes = 0);

  // Throws std::system_error if there is no thread to be had.
  void start(std::function<void()> work);

  // Whether every thread has ended, and has let go of its function.
  bool wait_until(std::chrono::steady_clock::time_point deadline) const;

 private:
  struct State;
  struct Thread;

  std::shared_ptr<State> state_;
};

}  // namespace headrace::system
