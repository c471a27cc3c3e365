// Seek indexes that ranks and runs share through a folder, which holds a log for each loader that built any.
//
// Only the logs' keys are held in memory, sorted by fingerprint. Points are read when their image is met.
// A miss makes the cache look for keys that are new, once in each epoch and at intervals within it.
#pragma once

#include <atomic>
#include <map>
#include <shared_mutex>

#include "pool/index_log.h"

namespace headrace::pool {

// Any thread may call it. Whatever is wrong with the folder, the worst result is a miss.
class IndexCache {
 public:
  explicit IndexCache(const std::filesystem::path& root) : folder_(root / kLogVersion), writer_(folder_) {}

  // None if no log has them whole.
  std::vector<jpeg::SeekPoint> find(uint64_t fingerprint);
  void add(uint64_t fingerprint, std::span<const jpeg::SeekPoint> points) {
    writer_.append(fingerprint, points);
  }

  void note_epoch(uint64_t epoch) {
    if (epoch_.exchange(epoch) != epoch) new_epoch_ = true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Log {
    std::string points_path;
    uint64_t keys_read = 0;
    std::atomic<bool> used{false};
  };
  struct Entry {
    LogKey key;
    Log* log;
  };

  std::vector<jpeg::SeekPoint> read(uint64_t fingerprint);
  void refresh_if_due();
  void read_new_keys(const std::string& stem, std::vector<Entry>& found);

  const std::filesystem::path folder_;
  LogWriter writer_;

  std::shared_mutex entries_mutex_;
  std::vector<Entry> entries_;

  std::atomic<uint64_t> epoch_{0};
  std::atomic<bool> new_epoch_{false};
  std::mutex refresh_mutex_;
  std::map<std::string, Log> logs_;  // By stem. Entries point into it, so it only grows.
  Clock::time_point refresh_at_{};
};

}  // namespace headrace::pool
