#include "fetch/reader.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "deflate/crc32.h"
#include "deflate/inflate.h"
#include "simd/sizes.h"

namespace headrace::fetch {
namespace {

static_assert(simd::kSlack >= deflate::kSlack);

size_t within_limit(uint64_t size) {
  if (size > kMaxFileBytes) throw std::runtime_error("larger than the limit of 1 GiB");
  return size;
}

size_t deflated_size(const Location& location) {
  return location.is_deflated() ? location.member->zip->size : 0;
}

void check_packing(const ZipEntry& zip, uint64_t size) {
  if (zip.method != ZipEntry::kStored && zip.method != ZipEntry::kDeflated) {
    throw std::runtime_error("it is compressed by zip's method " + std::to_string(zip.method) +
                             "; unpack the zip, or make it again with deflate");
  }
  within_limit(zip.size);
  if (zip.method == ZipEntry::kStored ? size != zip.size : size > zip.size * deflate::kMaxRatio)
    throw std::runtime_error("the zip gives it sizes that do not fit each other");
}

// A member's own header ends in a name and extra fields, whose lengths may differ from the directory's.
uint64_t zip_content_offset(const system::File& archive, uint64_t header_offset) {
  constexpr std::array<uint8_t, 4> kSignature{'P', 'K', 3, 4};
  constexpr size_t kFlags = 6, kNameLength = 26, kExtraLength = 28, kFixedBytes = 30;
  constexpr int kEncrypted = 1;
  std::array<uint8_t, kFixedBytes> header;
  archive.read(header_offset, header);
  const auto field = [&](size_t at) { return header[at] | header[at + 1] << 8; };
  if (!std::equal(kSignature.begin(), kSignature.end(), header.begin()))
    throw std::runtime_error("its header in the zip is damaged");
  if (field(kFlags) & kEncrypted) throw std::runtime_error("it is encrypted; unpack the zip first");
  return header_offset + kFixedBytes + field(kNameLength) + field(kExtraLength);
}

}  // namespace

Content Reader::read(const Location& location, const TakeMemory& take) {
  if (location.content) {
    const std::span<uint8_t> bytes = take(location.content->size(), 0).content;
    read_into(location, bytes);
    return {bytes, std::nullopt};
  }
  if (location.member) {
    const size_t size = size_of(location);  // It opens the archive, and checks its stamp.
    const Memory memory = take(size, deflated_size(location));
    const system::FileStatus status = open_archive(location);  // Checks again, since `take` may have waited.
    read_member(*location.member, memory);
    return {memory.content, status.stamp, status.is_settled};
  }
  const system::File file{std::string(location.path)};  // Two steps would open it twice.
  const system::FileStatus status = file.status();
  const std::span<uint8_t> bytes = take(within_limit(status.size), 0).content;
  file.read(0, bytes);
  return {bytes, status.stamp, status.is_settled};
}

std::span<const uint8_t> Reader::read(const Location& location, system::Scratch& memory) {
  const auto take = [&](size_t size, size_t deflated) {
    return Memory{memory.take(size), deflated_memory_.take(deflated)};
  };
  return read(location, take).bytes;
}

size_t Reader::size_of(const Location& location) {
  if (location.content) return location.content->size();
  if (!location.member) return within_limit(system::File(std::string(location.path)).status().size);
  const Member& member = *location.member;
  within_limit(member.size);
  if (member.zip) check_packing(*member.zip, member.size);
  const uint64_t end = open_archive(location).size, length = member.zip ? member.zip->size : member.size;
  if (member.offset > end || length > end - member.offset) throw std::runtime_error("the file ends early");
  return member.size;
}

void Reader::read_into(const Location& location, std::span<uint8_t> into) {
  if (location.content) {
    location.content->copy(reinterpret_cast<char*>(into.data()), into.size());
  } else if (location.member) {
    open_archive(location);
    read_member(*location.member, {into, {}});
  } else {
    const system::File file{std::string(location.path)};
    if (file.status().size != into.size()) throw std::runtime_error("it changed while it was read");
    file.read(0, into);
  }
}

// It opens the file, since only that makes a network file system ask its server.
uint64_t Reader::stamp_of(const Location& location) {
  return (location.member ? open_archive(location) : system::File(std::string(location.path)).status()).stamp;
}

// The stamp is checked each time, since an open archive may be written over.
system::FileStatus Reader::open_archive(const Location& location) {
  if (!archive_ || location.path != archive_path_) archive_.emplace(archive_path_.assign(location.path));
  const system::FileStatus status = archive_->status();
  if (status.stamp != location.member->stamp)
    throw std::runtime_error("the archive changed after it was listed");
  return status;
}

void Reader::read_member(const Member& member, Memory into) {
  if (!member.zip) return archive_->read(member.offset, into.content);
  const uint64_t offset = zip_content_offset(*archive_, member.offset);
  if (member.zip->method == ZipEntry::kStored) {
    archive_->read(offset, into.content);
  } else {
    archive_->read(offset, into.deflated);
    if (!deflate::inflate_raw(into.deflated, into.content))
      throw std::runtime_error("its compressed data is damaged, or not of the size that the zip gives");
  }
  if (deflate::crc32(into.content) != member.zip->crc)
    throw std::runtime_error("it fails the zip's CRC-32 check");
}

}  // namespace headrace::fetch
