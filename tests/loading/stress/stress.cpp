// The engines' threads, for ThreadSanitizer to watch.
//
// usage: stress rings|thread_pools|pools|race ROUNDS FOLDER
#include "stress.h"

#include <string>
#include <thread>

#include "pool/ring.h"

namespace {

// A ring with two producers, which it does not allow. It shows that the sanitizer is at work.
void race() {
  headrace::pool::Ring<int, 1> ring;
  const std::jthread one([&] { ring.push(1); });
  ring.push(2);
}

}  // namespace

int main(int count, char** arguments) {
  using namespace headrace::stress;
  require(count == 4, "there are three arguments");
  const std::string part = arguments[1];
  const int rounds = std::stoi(arguments[2]);
  if (part == "rings") {
    rings(rounds);
  } else if (part == "thread_pools") {
    thread_pools(rounds);
  } else if (part == "pools") {
    pools(rounds, arguments[3]);
  } else {
    require(part == "race", "the part is known");
    race();
  }
}
