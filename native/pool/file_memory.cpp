#include "pool/file_memory.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace headrace::pool {
namespace {

// Four sizes to each doubling: few enough for reuse, and at most a fifth is wasted.
size_t block_size_for(size_t size) {
  constexpr size_t kPage = 4096;
  const size_t step = std::max(std::bit_floor(size) / 4, kPage);
  return (size + step - 1) / step * step;
}

}  // namespace

FileMemory::Block FileMemory::take(size_t size) {
  size = block_size_for(size);
  Spares evicted;  // Freed after the lock.
  std::unique_lock lock(mutex_);
  wait_for_room(lock, size);

  ++used_blocks_;
  if (const auto fit = spares_.lower_bound(size); fit != spares_.end() && fit->first <= 2 * size) {
    spare_bytes_ -= fit->first;
    used_bytes_ += fit->first;
    return {spares_.extract(fit).mapped().release(), {this}};
  }
  used_bytes_ += size;
  // Spares get only a share, or blocks of every size would gather until the budget was full.
  while (!spares_.empty() && (spare_bytes_ > max_bytes_ / 4 || used_bytes_ + spare_bytes_ > max_bytes_)) {
    const auto largest = std::prev(spares_.end());
    spare_bytes_ -= largest->first;
    evicted.insert(spares_.extract(largest));
  }
  lock.unlock();
  evicted.clear();
  try {
    return {new system::Pages(size), {this}};
  } catch (const std::bad_alloc&) {
    lock.lock();
    release(size);
    throw;
  }
}

void FileMemory::wait_for_room(std::unique_lock<std::mutex>& lock, size_t size) {
  std::condition_variable turn;
  waiting_.push_back(&turn);
  turn.wait(lock, [&] {
    const bool has_room = used_bytes_ + size <= max_bytes_ || used_blocks_ < min_blocks_;
    return waiting_.front() == &turn && (has_room || closed_);
  });
  waiting_.pop_front();
  if (!waiting_.empty()) waiting_.front()->notify_one();
  if (closed_) throw std::runtime_error("the loader was closed");
}

void FileMemory::give_back(std::unique_ptr<system::Pages> pages) {
  const size_t size = pages->bytes().size();
  const std::lock_guard lock(mutex_);
  release(size);
  if (closed_) return;
  try {
    spares_.emplace(size, std::move(pages));
    spare_bytes_ += size;
  } catch (const std::bad_alloc&) {  // Then it is freed.
  }
}

void FileMemory::release(size_t size) {
  --used_blocks_;
  used_bytes_ -= size;
  if (!waiting_.empty()) waiting_.front()->notify_one();
}

void FileMemory::free_spares() {
  const std::lock_guard lock(mutex_);
  spares_.clear();
  spare_bytes_ = 0;
}

void FileMemory::close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    if (!waiting_.empty()) waiting_.front()->notify_one();
  }
  free_spares();
}

}  // namespace headrace::pool
