// Threads that read files for the workers, for as long as storage makes reads wait.
//
//   batch --claim--> reader: open, wait for memory, read --ready files--> any worker
//
// A cached file is read fastest by the worker that decodes it, so that is how a pool starts. A worker whose
// reads have waited calls `start`, and from then on batches are given to the readers and not to the workers.
// Files go on in the order in which they arrive, older batches first, so a slow read holds up no worker.
// After a run of reads that did not wait, new batches go to the workers again and the readers end.
//
// Their number follows Little's law. Nothing can interrupt a read that storage never answers, so threads
// share ownership of all that they use, and closing the pool can leave one behind.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>

#include "pool/file_memory.h"
#include "pool/sample_file.h"
#include "system/thread_group.h"
#include "system/wakeup.h"

namespace headrace::pool {

// Any thread may call it.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  using Time = std::chrono::nanoseconds;

  // A claimed slot with its file.
  struct Ready {
    std::shared_ptr<Batch> batch;
    size_t slot;
    SampleFile file;
    FileMemory::Block memory;
  };

  // What a sample took after it was read.
  struct Work {
    Time time{0};
    size_t output_bytes = 0;
  };

  // Where a worker sleeps. A file that arrives wakes one worker that `wants_file`.
  struct Waiter {
    system::Wakeup wakeup;
    std::atomic<bool> wants_file{false};
  };

  explicit ReadAhead(size_t workers);

  Waiter& waiter(size_t worker) { return waiters_[worker]; }

  // Turns reading ahead on. The arguments are how long the last read and the rest of its sample took.
  void start(Time read, Work work);
  // Takes on the batch's unclaimed slots. False if the workers are to read them.
  bool adopt(const std::shared_ptr<Batch>& batch) { return is_on_ && batch->has_files() && add(batch); }

  bool has_ready() const { return has_ready_; }
  // `last_work` is that of the caller's last sample.
  std::optional<Ready> take_ready(Work last_work);

  // How many samples the workers use while one is read, as far as their outputs fit a budget.
  size_t samples_ahead();

  // Drops all batches. Each reader ends after its current read.
  void stop();
  void wait_until(std::chrono::steady_clock::time_point deadline) const { threads_.wait_until(deadline); }

 private:
  bool add(const std::shared_ptr<Batch>& batch);
  void serve();
  void read_next(std::unique_lock<std::mutex>& lock, fetch::Reader& reader);
  void note(const Ready& ready);
  void wake_worker();

  // These need the lock.
  size_t reads_in_flight() const;
  size_t wanted_readers() const;
  size_t wanted_files() const;
  size_t room() const;
  size_t unclaimed();
  size_t wake_readers();

  const size_t max_readers_;
  FileMemory memory_;
  std::vector<Waiter> waiters_;
  system::ThreadGroup threads_{"headrace-reader", system::ThreadGroup::kSmallStack};
  std::atomic<bool> is_on_{false}, has_ready_{false};
  std::atomic<size_t> next_waiter_{0};

  std::mutex mutex_;
  std::condition_variable called_;
  std::deque<std::shared_ptr<Batch>> batches_;  // Oldest first, as in `ready_`.
  std::list<Ready> ready_;
  size_t awake_ = 0, asleep_ = 0;  // Readers. One that has been woken counts as awake.
  size_t calls_ = 0;               // Wake-ups that no sleeping reader has taken yet.
  size_t reading_ = 0;
  Time read_time_{0}, work_time_{0};  // Moving averages, for one file.
  size_t output_bytes_ = 0;           // Of the largest recent sample.
  size_t quiet_reads_ = 0;            // Since the last one that waited.
  bool stopped_ = false;
};

}  // namespace headrace::pool
