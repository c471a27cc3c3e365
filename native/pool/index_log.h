// The seek indexes that one loader has built, on disk. A log is two files that only grow:
//
//   NAME.points   the seek points of one image after another, each run followed by its 8-byte checksum
//   NAME.keys     a LogKey for each, so that a reader learns what is there without reading it
//
// A log has one writer, so it needs neither locks nor atomic appends, which network file systems lack.
// Nothing in it is trusted. The checksum covers the points and the image's fingerprint, so a key that is
// damaged, or that arrives before its points, leads to nothing.
#pragma once

#include <chrono>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jpeg/seek_point.h"
#include "system/cache_file.h"

namespace headrace::pool {

// The logs' folder. It needs a new name when this layout, `fingerprint` or a seek point's meaning changes.
inline constexpr std::string_view kLogVersion = "seek-index-2";
static_assert(sizeof(jpeg::SeekPoint) == 10 && jpeg::kSegmentWidth == 64, "change kLogVersion");

inline constexpr char kKeysSuffix[] = ".keys", kPointsSuffix[] = ".points";

// A JPEG of 65,535 pixels each way has no more.
inline constexpr uint64_t kMaxPoints = uint64_t{1} << 23;

// Ties the points to the image with that fingerprint.
uint64_t checksum(uint64_t image, std::span<const jpeg::SeekPoint> points);

struct LogKey {
  uint64_t fingerprint;
  uint64_t offset;  // Into NAME.points.
  uint64_t points;
};

// None unless they are whole and belong to the key's image.
std::vector<jpeg::SeekPoint> read_points(const system::CacheFile& file, const LogKey& key);

class LogWriter {
 public:
  // Creates nothing before the first `append`.
  explicit LogWriter(const std::filesystem::path& folder);

  // Any thread may call it. What cannot be written is dropped.
  void append(uint64_t fingerprint, std::span<const jpeg::SeekPoint> points);

 private:
  void reopen();

  const std::filesystem::path folder_;
  const std::string stem_;
  std::mutex mutex_;
  std::optional<system::CacheFile> keys_, points_;
  uint64_t keys_end_ = 0, points_end_ = 0;
  std::chrono::steady_clock::time_point reopen_at_{};
};

}  // namespace headrace::pool
