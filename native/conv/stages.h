// Runs the parallel stages of one convolution, and says where their time went.
//
// Phases alternate every few microseconds on every thread, to keep data in cache. So each thread times its
// own laps, and a stage's wall time is divided among the phases in proportion to them.
#pragma once

#include <array>
#include <chrono>
#include <vector>

#include "conv/problem.h"
#include "system/thread_pool.h"

namespace headrace::conv {

enum Phase { kInputTransform, kKernelTransform, kBlockMultiplication, kOutputTransform, kPhaseCount };
using PhaseSeconds = std::array<double, kPhaseCount>;

class alignas(64) Stopwatch {
 public:
  using Clock = std::chrono::steady_clock;

  void start() { last_ = Clock::now(); }

  // The time since the last lap was spent on `phase`.
  void lap(Phase phase) {
    const auto now = Clock::now();
    laps_[phase] += now - last_;
    last_ = now;
  }

  Clock::duration total(int phase) const { return laps_[phase]; }

 private:
  Clock::time_point last_;
  std::array<Clock::duration, kPhaseCount> laps_{};
};

class Stages {
 public:
  // With one thread the pool is not used, so the caller may be one of its tasks.
  Stages(system::ThreadPool& pool, int threads) : pool_(pool), watches_(threads) {}

  int threads() const { return static_cast<int>(watches_.size()); }
  const PhaseSeconds& seconds() const { return seconds_; }

  // Calls `task(index, thread_number, stopwatch)` for each index below `count`, and returns when all are
  // done.
  template <class Task>
  void run(Index count, Task task) {
    const auto start = Stopwatch::Clock::now();
    const auto timed_task = [&](size_t index, int thread_number) {
      watches_[thread_number].start();
      task(static_cast<Index>(index), thread_number, watches_[thread_number]);
    };
    if (threads() > 1) {
      pool_.run(threads(), count, timed_task);
    } else {
      for (Index index = 0; index < count; ++index) timed_task(index, 0);
    }
    divide(std::chrono::duration<double>(Stopwatch::Clock::now() - start).count());
  }

 private:
  void divide(double wall) {
    std::array<double, kPhaseCount> laps{};
    double busy = 0;
    for (Stopwatch& watch : watches_) {
      for (int phase = 0; phase < kPhaseCount; ++phase) laps[phase] += watch.total(phase).count();
      watch = {};
    }
    for (const double lap : laps) busy += lap;
    for (int phase = 0; busy > 0 && phase < kPhaseCount; ++phase)
      seconds_[phase] += wall * laps[phase] / busy;
  }

  system::ThreadPool& pool_;
  std::vector<Stopwatch> watches_;
  PhaseSeconds seconds_{};
};

}  // namespace headrace::conv
