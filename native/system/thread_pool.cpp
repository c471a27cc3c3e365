#include "system/thread_pool.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <system_error>
#include <utility>

#include "simd/sizes.h"
#include "system/process.h"

namespace headrace::system {
namespace {

// Waking a sleeper takes tens of microseconds, and the next stage of a computation comes sooner than that.
constexpr std::chrono::microseconds kSpinTime{200};
constexpr size_t kHugePage = size_t{2} << 20;
// A larger workspace is returned to the system after the call that needed it.
constexpr size_t kKeptBytes = size_t{256} << 20;

// Lock-free, so that a fork cannot inherit a held lock. Never destroyed: the threads end with the process.
std::array<std::atomic<ThreadPool*>, 4> idle_pools;

template <class Condition>
void wait_until(Wakeup& wakeup, Condition ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  wakeup.sleep_until(ready);
}

}  // namespace

ThreadPool::Lease ThreadPool::acquire(OpenMp open_mp) {
  Lease pool(idle_or_new());
  pool->open_mp_ = open_mp;
  return pool;
}

ThreadPool* ThreadPool::idle_or_new() {
  for (auto& place : idle_pools) {
    ThreadPool* pool = place.exchange(nullptr);
    if (!pool) continue;
    if (pool->process_ == process_id()) return pool;
    pool->workspace_.reset();  // Its threads stayed in the parent, so the rest can only be abandoned.
  }
  return new ThreadPool;
}

void ThreadPool::Release::operator()(ThreadPool* pool) const {
  if (pool->workspace_ && pool->workspace_->bytes().size() > kKeptBytes) pool->workspace_.reset();
  for (auto& place : idle_pools) {
    ThreadPool* none = nullptr;
    if (place.compare_exchange_strong(none, pool)) return;
  }
  delete pool;
}

ThreadPool::ThreadPool() : process_(process_id()) {}

ThreadPool::~ThreadPool() {
  for (auto& helper : helpers_) {
    helper->state = State::stopping;
    helper->has_request.notify();
    helper->thread.join();
  }
}

void ThreadPool::run(int threads, size_t count, const std::function<void(size_t, int)>& task) {
  if (count == 0) return;
  task_ = &task;
  count_ = count;
  next_ = 0;
  const size_t helpers = std::min<size_t>(threads, count) - 1;
  if (open_mp_ && helpers > 0) {
    run_on_open_mp(threads);
  } else {
    run_on_helpers(helpers);
  }
  if (has_failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// Always on all `threads`: the runtime ends the threads that a smaller team leaves out.
void ThreadPool::run_on_open_mp(int threads) {
  joined_ = 0;
  const auto body = [](void* data) {
    auto* pool = static_cast<ThreadPool*>(data);
    pool->claim_tasks(pool->joined_++);
  };
  open_mp_(body, this, threads, 0);
}

void ThreadPool::run_on_helpers(size_t helpers) {
  start_helpers(helpers);
  const auto requested = std::span(helpers_).first(std::min(helpers, helpers_.size()));
  for (auto& helper : requested) {
    helper->state = State::requested;
    helper->has_request.notify();
  }
  claim_tasks(0);
  for (auto& helper : requested) {
    State unanswered = State::requested;  // Nobody waits for a helper that has not even woken.
    if (helper->state.compare_exchange_strong(unanswered, State::idle)) continue;
    wait_until(helper->is_done, [&] { return helper->state == State::idle; });
  }
}

std::span<float> ThreadPool::workspace(size_t count) {
  const size_t bytes = simd::round_up(count * sizeof(float) + 1, kHugePage);
  if (!workspace_ || workspace_->bytes().size() < bytes) {
    workspace_.reset();
    workspace_ = std::make_unique<Pages>(bytes);
  }
  return {reinterpret_cast<float*>(workspace_->bytes().data()), count};
}

void ThreadPool::start_helpers(size_t helpers) {
  helpers_.reserve(helpers);
  while (helpers_.size() < helpers) {
    auto helper = std::make_unique<Helper>();
    const int thread_number = static_cast<int>(helpers_.size()) + 1;
    try {
      helper->thread = std::thread(&ThreadPool::serve, this, std::ref(*helper), thread_number);
    } catch (const std::system_error&) {
      return;  // The system allows no more threads, so those that there are do the work.
    }
    helpers_.push_back(std::move(helper));
  }
}

void ThreadPool::serve(Helper& helper, int thread_number) {
  become_background_thread("headrace-conv");
  while (true) {
    wait_until(helper.has_request, [&] { return helper.state != State::idle; });
    State seen = State::requested;
    if (helper.state.compare_exchange_strong(seen, State::working)) {
      claim_tasks(thread_number);
      helper.state = State::idle;
      helper.is_done.notify();
    } else if (seen == State::stopping) {
      return;
    }
  }
}

void ThreadPool::claim_tasks(int thread_number) {
  try {
    for (size_t index = next_++; index < count_; index = next_++) (*task_)(index, thread_number);
  } catch (const std::exception&) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

}  // namespace headrace::system
