// Memory for the files that have been read ahead and are not yet decoded, within a budget.
//
// Fresh pages cost more than reading into them, so released blocks are used again. They count too.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "system/pages.h"

namespace headrace::pool {

// Any thread may call it.
class FileMemory {
 public:
  struct GiveBack {
    FileMemory* home;
    void operator()(system::Pages* pages) const { home->give_back(std::unique_ptr<system::Pages>(pages)); }
  };
  using Block = std::unique_ptr<system::Pages, GiveBack>;

  // `min_blocks` may be in use whatever their size, so that huge files keep every worker busy too.
  FileMemory(size_t max_bytes, size_t min_blocks) : max_bytes_(max_bytes), min_blocks_(min_blocks) {}

  // At least `size` bytes, once there is room and all who asked earlier have theirs. Throws if it is closed.
  Block take(size_t size);

  void free_spares();
  // Ends the waiting in `take`.
  void close();

 private:
  using Spares = std::multimap<size_t, std::unique_ptr<system::Pages>>;  // By size.

  void wait_for_room(std::unique_lock<std::mutex>& lock, size_t size);
  void give_back(std::unique_ptr<system::Pages> pages);
  void release(size_t size);

  const size_t max_bytes_, min_blocks_;
  std::mutex mutex_;
  std::deque<std::condition_variable*> waiting_;  // Only the first is woken.
  Spares spares_;
  size_t spare_bytes_ = 0, used_bytes_ = 0, used_blocks_ = 0;
  bool closed_ = false;
};

}  // namespace headrace::pool
