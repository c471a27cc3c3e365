// Tells a thread that waits for something, such as storage, from one that computes or is preempted.
#pragma once

#include <chrono>

namespace headrace::system {

// The fastest disks take longer, and handing a read to another thread costs about as much.
inline constexpr std::chrono::microseconds kShortestWait{20};

// For one thread, which makes it.
class WaitMeter {
 public:
  WaitMeter();

  std::chrono::nanoseconds elapsed() const { return std::chrono::steady_clock::now() - started_; }
  // Whether the thread has gone to sleep since, and was off its core for at least kShortestWait.
  bool has_waited() const;

 private:
  long sleeps_;
  std::chrono::nanoseconds cpu_time_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace headrace::system
