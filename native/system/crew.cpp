#include "system/crew.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <system_error>

#include "simd/sizes.h"
#include "system/process.h"

namespace headrace::system {
namespace {

// Waking a sleeper takes tens of microseconds, and the next stage of a computation comes sooner than that.
constexpr std::chrono::microseconds kPatience{200};
constexpr size_t kHugePage = size_t{2} << 20;
// A larger workspace is returned to the system after the call that needed it.
constexpr size_t kKeptBytes = size_t{256} << 20;

// Lock-free, so that a fork cannot inherit a held lock. Never destroyed: the threads end with the process.
std::array<std::atomic<Crew*>, 4> idle_crews;

template <class Condition>
void wait_until(Doorbell& bell, Condition ready) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  bell.sleep_until(ready);
}

}  // namespace

Crew::Lease Crew::hire() {
  for (auto& place : idle_crews) {
    Crew* crew = place.exchange(nullptr);
    if (!crew) continue;
    if (crew->process_ == process_id()) return Lease(crew);
    crew->workspace_.reset();  // Its threads stayed in the parent, so the rest can only be abandoned.
  }
  return Lease(new Crew);
}

void Crew::Return::operator()(Crew* crew) const {
  if (crew->workspace_ && crew->workspace_->bytes().size() > kKeptBytes) crew->workspace_.reset();
  for (auto& place : idle_crews) {
    Crew* none = nullptr;
    if (place.compare_exchange_strong(none, crew)) return;
  }
  delete crew;
}

Crew::Crew() : process_(process_id()) {}

Crew::~Crew() {
  for (auto& helper : helpers_) {
    helper->state = State::dismissed;
    helper->invitation.ring();
    helper->thread.join();
  }
}

void Crew::run(int threads, size_t count, const std::function<void(size_t, int)>& task) {
  if (count == 0) return;
  const size_t wanted = std::min<size_t>(threads, count) - 1;
  recruit(wanted);
  task_ = &task;
  count_ = count;
  next_ = 0;
  const auto invited = std::span(helpers_).first(std::min(wanted, helpers_.size()));
  for (auto& helper : invited) {
    helper->state = State::invited;
    helper->invitation.ring();
  }
  claim_tasks(0);
  for (auto& helper : invited) {
    State unanswered = State::invited;  // Nobody waits for a helper that has not even woken.
    if (helper->state.compare_exchange_strong(unanswered, State::idle)) continue;
    wait_until(helper->departure, [&] { return helper->state == State::idle; });
  }
}

std::span<float> Crew::workspace(size_t count) {
  const size_t bytes = simd::round_up(count * sizeof(float) + 1, kHugePage);
  if (!workspace_ || workspace_->bytes().size() < bytes) {
    workspace_.reset();
    workspace_ = std::make_unique<Pages>(bytes);
  }
  return {reinterpret_cast<float*>(workspace_->bytes().data()), count};
}

void Crew::recruit(size_t helpers) {
  helpers_.reserve(helpers);
  while (helpers_.size() < helpers) {
    auto helper = std::make_unique<Helper>();
    const int member = static_cast<int>(helpers_.size()) + 1;
    try {
      helper->thread = std::thread(&Crew::serve, this, std::ref(*helper), member);
    } catch (const std::system_error&) {
      return;  // The system allows no more threads, so those that there are do the work.
    }
    helpers_.push_back(std::move(helper));
  }
}

void Crew::serve(Helper& helper, int member) {
  become_background_thread("headrace-crew");
  while (true) {
    wait_until(helper.invitation, [&] { return helper.state != State::idle; });
    State seen = State::invited;
    if (helper.state.compare_exchange_strong(seen, State::working)) {
      claim_tasks(member);
      helper.state = State::idle;
      helper.departure.ring();
    } else if (seen == State::dismissed) {
      return;
    }
  }
}

void Crew::claim_tasks(int member) {
  for (size_t index = next_++; index < count_; index = next_++) (*task_)(index, member);
}

}  // namespace headrace::system
