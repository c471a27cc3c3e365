// Where a file's bytes are. It holds views, whose memory somebody else keeps alive.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace headrace::fetch {

// What a zip's directory says of a member, beside its place and size.
struct ZipEntry {
  static constexpr uint64_t kStored = 0, kDeflated = 8;

  uint64_t size, crc, method;
};

// A member of an archive, for as long as the archive has that stamp.
struct Member {
  uint64_t offset;  // Of its content in a tar, and of its header in a zip.
  uint64_t size, stamp;
  std::optional<ZipEntry> zip = {};
};

struct Location {
  std::string_view path;
  std::optional<Member> member = {};
  std::optional<std::string_view> content = {};  // In place of the other two, if it has been read already.

  bool is_deflated() const { return member && member->zip && member->zip->method == ZipEntry::kDeflated; }
};

}  // namespace headrace::fetch
