#include "system/thread_pool.h"

#include <algorithm>
#include <numeric>

#include "stress.h"

namespace headrace::stress {
namespace {

constexpr int kCallers = 6;  // More than there are places for idle pools, so that some are destroyed.

// Two stages, as in a convolution: the second reads what other threads wrote in the first.
void compute(int threads, size_t count) {
  const system::ThreadPool::Lease pool = system::ThreadPool::acquire();
  const std::span<float> stage = pool->workspace(count);
  std::vector<size_t> totals(threads);
  pool->run(threads, count, [&](size_t index, int) {
    stage[index] = static_cast<float>(index + 1);
    // Gives the helpers time to join in, however few cores there are.
    if (index % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
  });
  pool->run(threads, count, [&](size_t index, int thread_number) {
    totals.at(thread_number) += static_cast<size_t>(stage[count - 1 - index]);
  });
  require(std::reduce(totals.begin(), totals.end()) == count * (count + 1) / 2, "each task runs once");
}

}  // namespace

void thread_pools(int rounds) {
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([=] {
      for (int round = 0; round < rounds; ++round) compute(1 + (caller + round) % 4, round * 7 % 40);
    });
  }
}

}  // namespace headrace::stress
