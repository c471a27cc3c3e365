#include "system/waits.h"

#include <sys/resource.h>

#include <ctime>

namespace headrace::system {
namespace {

// Linux counts being preempted apart, as an involuntary switch.
long sleeps_of_thread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

std::chrono::nanoseconds cpu_time_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

WaitMeter::WaitMeter() : sleeps_(sleeps_of_thread()), cpu_time_(cpu_time_of_thread()) {}

bool WaitMeter::has_waited() const {
  const std::chrono::nanoseconds time = elapsed();
  if (time < kShortestWait || sleeps_of_thread() == sleeps_) return false;
  return time - (cpu_time_of_thread() - cpu_time_) >= kShortestWait;
}

}  // namespace headrace::system
