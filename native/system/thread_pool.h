// A pool of threads for parallel loops, with working memory. It serves one caller at a time, and is kept from
// call to call.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "system/pages.h"
#include "system/wakeup.h"

namespace headrace::system {

class ThreadPool {
 public:
  struct Release {
    void operator()(ThreadPool* pool) const;
  };
  using Lease = std::unique_ptr<ThreadPool, Release>;

  // `GOMP_parallel` of an OpenMP runtime: runs `body(data)` on each of `threads` threads, and waits for all.
  using OpenMp = void (*)(void (*body)(void*), void* data, unsigned threads, unsigned flags);

  // An idle pool or a new one, so callers on several threads never share one. Safe after a fork.
  // With `open_mp` it uses that runtime's threads, which would otherwise spin on the cores that ours need.
  static Lease acquire(OpenMp open_mp = nullptr);

  ThreadPool();
  ~ThreadPool();

  // Calls `task(index, thread_number)` for every index below `count`, on up to `threads` threads. Indices
  // are claimed one by one, so a thread that is slow or late does less. If a task throws, so does this, once
  // every thread has stopped.
  void run(int threads, size_t count, const std::function<void(size_t, int)>& task);

  // Floats of no particular value that start a page. Ends the life of the last span.
  std::span<float> workspace(size_t count);

 private:
  enum class State { idle, requested, working, stopping };

  struct Helper {
    alignas(64) std::atomic<State> state{State::idle};
    Wakeup has_request, is_done;
    std::thread thread;
  };

  static ThreadPool* idle_or_new();
  void run_on_helpers(size_t helpers);
  void run_on_open_mp(int threads);
  void start_helpers(size_t helpers);
  void serve(Helper& helper, int thread_number);
  void claim_tasks(int thread_number);

  const int process_;
  OpenMp open_mp_ = nullptr;
  std::vector<std::unique_ptr<Helper>> helpers_;
  std::unique_ptr<Pages> workspace_;
  const std::function<void(size_t, int)>* task_ = nullptr;
  size_t count_ = 0;
  std::atomic<size_t> next_{0};
  std::atomic<int> joined_{0};
  std::atomic<bool> has_failed_{false};
  std::exception_ptr failure_;
};

}  // namespace headrace::system
