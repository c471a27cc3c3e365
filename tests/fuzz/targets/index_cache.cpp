// A log of seek indexes on disk, damaged in any way. The cache gives an image's own points or none, and
// takes new ones afterwards.
#include "pool/index_cache.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "target.h"

namespace headrace::fuzz {
namespace {

namespace fs = std::filesystem;
using Points = std::vector<jpeg::SeekPoint>;

constexpr uint64_t kImages = 4;

Points points_of(uint64_t image) {
  return Points(image + 1, {static_cast<uint32_t>(image * 1000), {1, -2, 3}});
}

bool are_points_of(uint64_t image, const Points& found) {
  const Points own = points_of(image);
  return found.size() == own.size() && !std::memcmp(found.data(), own.data(), std::span(own).size_bytes());
}

// True if the file is no longer as it was written.
bool damage(const fs::path& path, Input& input) {
  enum Harm { kNone, kOverwrite, kCut, kDelete, kFolder, kAge, kMaxValue = kAge };
  const Harm harm = input.ConsumeEnum<Harm>();
  const uint8_t place = input.ConsumeIntegral<uint8_t>();
  if (harm == kOverwrite) {
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(place)
        << input.ConsumeRandomLengthString();
  }
  if (harm == kCut) fs::resize_file(path, place);
  if (harm == kDelete || harm == kFolder) fs::remove(path);
  if (harm == kFolder) fs::create_directory(path);
  if (harm == kAge) fs::last_write_time(path, fs::last_write_time(path) - std::chrono::days(place));
  return harm != kNone;
}

void fuzz_index_cache(Input& input) {
  const fs::path root = fs::temp_directory_path() / ("headrace-fuzz-" + std::to_string(getpid()));
  pool::IndexCache writer(root), reader(root);
  for (uint64_t image = 0; image < kImages; ++image) writer.add(image, points_of(image));

  fs::path log = fs::directory_iterator(root / pool::kLogVersion)->path();
  bool is_damaged = false;
  for (const char* suffix : {pool::kKeysSuffix, pool::kPointsSuffix})
    is_damaged |= damage(log.replace_extension(suffix), input);

  for (uint64_t image = 0; image < kImages; ++image) {
    const Points found = reader.find(image);
    require(are_points_of(image, found) || (is_damaged && found.empty()),
            "an image gets its own points or none");
    if (found.empty()) reader.add(image, points_of(image));
  }
  require(reader.find(kImages).empty(), "an image that was never added has no points");

  reader.note_epoch(1);
  for (uint64_t image = 0; image < kImages; ++image)
    require(are_points_of(image, reader.find(image)), "what was lost and built again is found");
  fs::remove_all(root);
}

const Target index_cache_target("index_cache", fuzz_index_cache);

}  // namespace
}  // namespace headrace::fuzz
