#include "pool/ring.h"

#include <memory>
#include <thread>

#include "stress.h"
#include "system/wakeup.h"

namespace headrace::stress {
namespace {

// `wait(wakeup, ready)` returns once `ready()` holds.
void pass_numbers(int count, auto wait, auto ring_bell) {
  pool::Ring<std::unique_ptr<int>, 2> ring;
  system::Wakeup has_room, has_item;
  const std::jthread producer([&] {
    for (int number = 0; number < count; ++number) {
      wait(has_room, [&] { return !ring.full(); });
      ring.push(std::make_unique<int>(number));
      ring_bell(has_item);
    }
  });
  for (int number = 0; number < count; ++number) {
    wait(has_item, [&] { return !ring.empty(); });
    require(**ring.pop() == number, "items arrive whole and in order");
    ring_bell(has_room);
  }
}

}  // namespace

void rings(int rounds) {
  using system::Wakeup;
  // A wakeup orders memory too, and would hide a fault in the ring's own ordering. So first without one.
  const auto poll = [](Wakeup&, auto ready) {
    while (!ready()) std::this_thread::sleep_for(std::chrono::microseconds(1));
  };
  pass_numbers(10 * rounds, poll, [](Wakeup&) {});
  // A lost wake-up would hang here.
  pass_numbers(
      100 * rounds, [](Wakeup& wakeup, auto ready) { wakeup.sleep_until(ready); },
      [](Wakeup& wakeup) { wakeup.notify(); });
}

}  // namespace headrace::stress
