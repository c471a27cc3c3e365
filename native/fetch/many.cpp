#include "fetch/many.h"

#include <algorithm>
#include <atomic>

#include "system/thread_group.h"
#include "system/waits.h"

namespace headrace::fetch {
namespace {

using Step = std::function<void(size_t, Reader&, bool)>;
using std::chrono::nanoseconds;

constexpr size_t kMaxThreads = 32;
constexpr size_t kLongestRun = 16;  // Of reads between two looks at the clock.
// A thread is started for each so much waiting, which is about ten times what starting it costs.
constexpr std::chrono::microseconds kWaitPerThread{400};
// If fewer than one read in so many waits, the threads are not worth starting.
constexpr size_t kReadsPerWait = 8;

thread_local nanoseconds wait_per_read{0};

size_t threads_for(size_t reads) {
  return std::min({reads, kMaxThreads, static_cast<size_t>(reads * wait_per_read / kWaitPerThread)});
}

void run_together(size_t first, size_t count, size_t threads, const Step& step) {
  std::atomic<size_t> next{first}, waits{0};
  std::atomic<nanoseconds::rep> waited{0};
  const auto work = [&] {
    Reader reader;
    for (size_t i; (i = next++) < count;) {
      const system::WaitMeter meter;
      step(i, reader, true);
      if (!meter.has_waited()) continue;
      ++waits;
      waited += meter.elapsed().count();
    }
  };
  system::ThreadGroup helpers("headrace-reader", system::ThreadGroup::kSmallStack);
  try {
    for (size_t i = 1; i < threads; ++i) helpers.start(work);
  } catch (const std::exception&) {  // Those that there are will do.
  }
  work();
  while (!helpers.wait_until(std::chrono::steady_clock::now() + std::chrono::hours(1))) continue;
  const size_t reads = count - first;
  wait_per_read = nanoseconds(waits * kReadsPerWait >= reads ? waited / reads : 0);
}

}  // namespace

void for_each_read(size_t count, const Step& step) {
  Reader reader;
  for (size_t done = 0, run = 1; done < count; run = std::min(2 * run, kLongestRun)) {
    if (const size_t threads = threads_for(count - done); threads > 1)
      return run_together(done, count, threads, step);
    if (done + 1 == count) return step(done, reader, false);
    const system::WaitMeter meter;
    run = std::min(run, count - done);
    for (const size_t end = done + run; done < end; ++done) step(done, reader, false);
    wait_per_read = meter.has_waited() ? meter.elapsed() / static_cast<int>(run) : nanoseconds(0);
  }
}

}  // namespace headrace::fetch
