#include "pool/buffers.h"

#include <algorithm>

#include "system/process.h"

namespace headrace::pool {
namespace {

// For a smaller buffer the two system calls would cost more than the rare faults that they save.
bool is_kept_from_children(const Buffer& spare) { return spare.bytes().size() >= size_t{2} << 20; }

}  // namespace

std::shared_ptr<Buffer> Buffers::take(size_t size) {
  std::unique_ptr<Buffer> buffer;
  {
    const std::lock_guard lock(mutex_);
    // The tightest fit, or small images would take the buffers of large ones. One too small wraps around.
    const auto unused = [&](const auto& spare) { return spare->bytes().size() - size; };
    const auto found = std::ranges::min_element(spares_.rbegin(), spares_.rend(), {}, unused);
    if (found != spares_.rend() && (*found)->bytes().size() >= size) {
      buffer = std::move(*found);
      spares_.erase(std::next(found).base());
    }
  }
  if (buffer && is_kept_from_children(*buffer)) buffer->set_inherited(true);
  if (!buffer) buffer = std::make_unique<Buffer>(size);
  return {buffer.release(), [home = weak_from_this(), process = system::process_id(),
                             forks = system::fork_count()](Buffer* released) {
            std::unique_ptr<Buffer> owned(released);
            if (process != system::process_id())
              return;  // After a fork, the mutex may belong to a thread that is gone.
            if (forks != system::fork_count()) return;  // Fresh pages are cheaper than shared ones.
            if (const auto buffers = home.lock()) buffers->give_back(std::move(owned));
          }};
}

void Buffers::give_back(std::unique_ptr<Buffer> buffer) {
  if (is_kept_from_children(*buffer)) buffer->set_inherited(false);
  const std::lock_guard lock(mutex_);
  spares_.push_back(std::move(buffer));
  if (spares_.size() > max_spares_) spares_.erase(spares_.begin());
}

void Buffers::close() {
  const std::lock_guard lock(mutex_);
  max_spares_ = 0;
  spares_.clear();
}

}  // namespace headrace::pool
