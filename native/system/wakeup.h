// Lets one thread sleep until lock-free state changes. Neither side takes a lock or spins.
#pragma once

#include <semaphore.h>

#include <atomic>

namespace headrace::system {

class Wakeup {
 public:
  Wakeup() { sem_init(&wake_, 0, 0); }
  ~Wakeup() { sem_destroy(&wake_); }
  Wakeup(const Wakeup&) = delete;
  Wakeup& operator=(const Wakeup&) = delete;

  // Call it after changing what the sleeper's condition reads.
  void notify() {
    if (sleeping_.exchange(false, std::memory_order_acq_rel)) sem_post(&wake_);
  }

  // Both sides exchange the flag, so either the notifier sees the sleeper or the sleeper sees the change.
  template <class Condition>
  void sleep_until(Condition ready) {
    while (!ready()) {
      sleeping_.exchange(true, std::memory_order_acq_rel);
      if (!ready()) sem_wait(&wake_);
    }
  }

 private:
  std::atomic<bool> sleeping_{false};
  sem_t wake_;  // libstdc++'s std::counting_semaphore spins, and can lose wake-ups.
};

}  // namespace headrace::system
