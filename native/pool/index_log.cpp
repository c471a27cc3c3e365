#include "pool/index_log.h"

#include <random>

#include "pool/fingerprint.h"

namespace headrace::pool {
namespace {

namespace fs = std::filesystem;
using jpeg::SeekPoint;
using system::CacheFile;

// Closing is what shows writes to a network file system's other clients. Opening again also recovers from a
// folder that was deleted or full.
constexpr std::chrono::seconds kReopenInterval{1};
// The last of a disk belongs to checkpoints, not to a cache.
constexpr uint64_t kSpareDiskBytes = uint64_t{256} << 20;

// Process ids repeat across machines and containers.
std::string unique_name() {
  std::random_device entropy;
  const auto half = [&] { return std::to_string(uint64_t{entropy()} << 32 | entropy()); };
  return half() + "-" + half();
}

bool has_room(const fs::path& folder) {
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  return unknown || space.capacity == 0 || space.available >= kSpareDiskBytes;
}

}  // namespace

uint64_t checksum(uint64_t image, std::span<const SeekPoint> points) {
  return image ^ fingerprint({reinterpret_cast<const uint8_t*>(points.data()), points.size_bytes()});
}

std::vector<SeekPoint> read_points(const CacheFile& file, const LogKey& key) {
  if (key.points > kMaxPoints || key.offset > file.size()) return {};
  const uint64_t bytes = key.points * sizeof(SeekPoint);
  if (bytes > file.size() - key.offset) return {};
  std::vector<SeekPoint> points(key.points);
  uint64_t sum;
  const bool whole = file.read(key.offset, std::as_writable_bytes(std::span(points))) &&
                     file.read(key.offset + bytes, std::as_writable_bytes(std::span(&sum, 1)));
  if (!whole || sum != checksum(key.fingerprint, points)) return {};
  return points;
}

LogWriter::LogWriter(const fs::path& folder) : folder_(folder), stem_(folder / unique_name()) {}

void LogWriter::append(uint64_t fingerprint, std::span<const SeekPoint> points) {
  const uint64_t sum = checksum(fingerprint, points);
  const std::lock_guard lock(mutex_);
  if (std::chrono::steady_clock::now() >= reopen_at_) reopen();
  if (!keys_) return;
  // The ends move only on success, so the next entry replaces one that was written in part.
  const LogKey key{fingerprint, points_end_, points.size()};
  if (points_->write(points_end_, std::as_bytes(points)) &&
      points_->write(points_end_ + points.size_bytes(), std::as_bytes(std::span(&sum, 1))) &&
      keys_->write(keys_end_, std::as_bytes(std::span(&key, 1)))) {
    points_end_ += points.size_bytes() + sizeof sum;
    keys_end_ += sizeof key;
  }
}

// A log that was deleted goes on at its old ends, after a hole, since readers remember how far they got.
void LogWriter::reopen() {
  points_.reset();
  keys_.reset();
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  if (has_room(folder_)) {
    points_.emplace(stem_ + kPointsSuffix, CacheFile::Access::write);
    keys_.emplace(stem_ + kKeysSuffix, CacheFile::Access::write);
  }
  reopen_at_ = std::chrono::steady_clock::now() + kReopenInterval;
}

}  // namespace headrace::pool
