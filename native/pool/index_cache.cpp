#include "pool/index_cache.h"

#include <algorithm>

namespace headrace::pool {
namespace {

namespace fs = std::filesystem;
using system::CacheFile;

// Looking for new keys takes at most a fiftieth of the time, however slow the file system is.
constexpr int kRestPerRefresh = 50;
constexpr std::chrono::milliseconds kMinRest{100};
constexpr size_t kKeysPerRead = 4096;
// A log that no loader has used for so long is of images that have changed or gone.
constexpr std::chrono::days kExpiry{30};

constexpr auto kFingerprint = [](const auto& entry) { return entry.key.fingerprint; };

// The paths of the logs, without their suffixes.
std::vector<std::string> list_logs(const fs::path& folder, std::string_view suffix) {
  std::vector<std::string> stems;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
    if (const std::string& path = file->path().native(); path.ends_with(suffix))
      stems.push_back(path.substr(0, path.size() - suffix.size()));
  }
  return stems;
}

void remove_expired_logs(const fs::path& folder) {
  for (const std::string& stem : list_logs(folder, kPointsSuffix)) {
    std::error_code error;
    const auto last_used = fs::last_write_time(stem + kPointsSuffix, error);
    if (error || last_used > fs::file_time_type::clock::now() - kExpiry) continue;
    fs::remove(stem + kKeysSuffix, error);
    fs::remove(stem + kPointsSuffix, error);
  }
}

}  // namespace

std::vector<jpeg::SeekPoint> IndexCache::find(uint64_t fingerprint) {
  if (auto points = read(fingerprint); !points.empty()) return points;
  refresh_if_due();
  return read(fingerprint);
}

// An image has several entries if one was damaged, or if two loaders met it at once.
std::vector<jpeg::SeekPoint> IndexCache::read(uint64_t fingerprint) {
  std::vector<Entry> candidates;
  {
    const std::shared_lock lock(entries_mutex_);
    // Not equal_range, which clang 14 cannot compile with libstdc++ 12.
    candidates.assign(std::ranges::lower_bound(entries_, fingerprint, {}, kFingerprint),
                      std::ranges::upper_bound(entries_, fingerprint, {}, kFingerprint));
  }
  for (const auto& [key, log] : candidates) {
    // Opened each time: there may be more logs than descriptors, and only opening shows what another
    // client of a network file system has written.
    const CacheFile file(log->points_path, CacheFile::Access::read);
    if (auto points = read_points(file, key); !points.empty()) {
      if (!log->used.exchange(true)) file.touch();
      return points;
    }
  }
  return {};
}

// Workers that miss meanwhile wait here, or they would build and write again what is about to be found.
void IndexCache::refresh_if_due() {
  const std::lock_guard lock(refresh_mutex_);
  const Clock::time_point start = Clock::now();
  if (!new_epoch_.exchange(false) && start < refresh_at_) return;
  if (refresh_at_ == Clock::time_point{}) remove_expired_logs(folder_);

  std::vector<Entry> found;
  for (const std::string& stem : list_logs(folder_, kKeysSuffix)) read_new_keys(stem, found);
  std::ranges::sort(found, {}, kFingerprint);
  {
    const std::lock_guard merging(entries_mutex_);
    const auto added = entries_.insert(entries_.end(), found.begin(), found.end());
    std::ranges::inplace_merge(entries_, added, {}, kFingerprint);
  }
  const Clock::time_point end = Clock::now();
  refresh_at_ = end + std::max<Clock::duration>(kRestPerRefresh * (end - start), kMinRest);
}

void IndexCache::read_new_keys(const std::string& stem, std::vector<Entry>& found) {
  const auto [place, is_new] = logs_.try_emplace(stem);
  Log& log = place->second;
  if (is_new) log.points_path = stem + kPointsSuffix;

  const CacheFile file(stem + kKeysSuffix, CacheFile::Access::read);
  const uint64_t whole_keys = file.size() / sizeof(LogKey);
  std::vector<LogKey> keys;
  for (; log.keys_read < whole_keys; log.keys_read += keys.size()) {
    keys.resize(std::min<uint64_t>(whole_keys - log.keys_read, kKeysPerRead));
    if (!file.read(log.keys_read * sizeof(LogKey), std::as_writable_bytes(std::span(keys)))) return;
    for (const LogKey& key : keys) {
      if (key.points > 0) found.push_back({key, &log});
    }
  }
}

}  // namespace headrace::pool
