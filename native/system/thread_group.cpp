#include "system/thread_group.h"

#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <system_error>
#include <tuple>

#include "system/process.h"

namespace headrace::system {

struct ThreadGroup::State {
  const char* name;
  size_t stack_bytes;
  std::mutex mutex;
  std::condition_variable ended;
  size_t running = 0;
};

// It counts as running for as long as this lives.
struct ThreadGroup::Thread {
  Thread(std::shared_ptr<State> its_group, std::function<void()> its_work)
      : group(std::move(its_group)), work(std::move(its_work)) {
    const std::lock_guard lock(group->mutex);
    ++group->running;
  }

  ~Thread() {
    work = nullptr;
    const std::lock_guard lock(group->mutex);
    if (--group->running == 0) group->ended.notify_all();
  }

  static void* run(void* argument) {
    const std::unique_ptr<Thread> self(static_cast<Thread*>(argument));
    become_background_thread(self->group->name);
    self->work();
    return nullptr;
  }

  std::shared_ptr<State> group;
  std::function<void()> work;
};

ThreadGroup::ThreadGroup(const char* name, size_t stack_bytes) : state_(std::make_shared<State>()) {
  state_->name = name;
  state_->stack_bytes = stack_bytes;
}

void ThreadGroup::start(std::function<void()> work) {
  auto thread = std::make_unique<Thread>(state_, std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  if (state_->stack_bytes) pthread_attr_setstacksize(&attributes, state_->stack_bytes);
  pthread_t id;
  const int error = pthread_create(&id, &attributes, Thread::run, thread.get());
  pthread_attr_destroy(&attributes);
  if (error) throw std::system_error(error, std::generic_category());
  std::ignore = thread.release();
}

bool ThreadGroup::wait_until(std::chrono::steady_clock::time_point deadline) const {
  std::unique_lock lock(state_->mutex);
  return state_->ended.wait_until(lock, deadline, [&] { return state_->running == 0; });
}

}  // namespace headrace::system
