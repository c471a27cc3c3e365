// Threads and working memory for one parallel computation at a time, kept from call to call.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "system/doorbell.h"
#include "system/pages.h"

namespace headrace::system {

class Crew {
 public:
  struct Return {
    void operator()(Crew* crew) const;
  };
  using Lease = std::unique_ptr<Crew, Return>;

  // An idle crew or a new one, so callers on several threads never share one. Safe after a fork.
  static Lease hire();

  Crew();
  ~Crew();

  // Calls `task(index, member)` for every index below `count`, on up to `threads` members. The caller is
  // member 0. Indices are claimed one by one, so a member that is slow or late does less. `task` must not
  // throw.
  void run(int threads, size_t count, const std::function<void(size_t, int)>& task);

  // Floats of no particular value that start a page. Ends the life of the last span.
  std::span<float> workspace(size_t count);

 private:
  enum class State { idle, invited, working, dismissed };

  struct Helper {
    alignas(64) std::atomic<State> state{State::idle};
    Doorbell invitation, departure;
    std::thread thread;
  };

  void recruit(size_t helpers);
  void serve(Helper& helper, int member);
  void claim_tasks(int member);

  const int process_;
  std::vector<std::unique_ptr<Helper>> helpers_;
  std::unique_ptr<Pages> workspace_;
  const std::function<void(size_t, int)>* task_ = nullptr;
  size_t count_ = 0;
  std::atomic<size_t> next_{0};
};

}  // namespace headrace::system
