#include "tar/file_reader.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace headrace::tar {
namespace {

// Between large members, a small read holds the headers and a label. Among small members, reads grow, since
// copying a gap shorter than kLongGap costs less than another system call.
constexpr size_t kSmallRead = 4 << 10, kLargeRead = 128 << 10, kLongGap = 4 << 10;

}  // namespace

const Member* FileReader::next(Walker& walker, int descriptor, uint64_t file_size) {
  while (true) {
    if (const Member* member = walker.next(unread_)) return member;
    if (walker.has_failed()) return nullptr;
    const uint64_t gap = walker.skip(file_size - std::min(file_size, walker.position()));
    read_size_ = gap >= kLongGap ? kSmallRead : std::clamp(2 * read_size_, kSmallRead, kLargeRead);
    if (buffer_.size() < read_size_) buffer_.resize(read_size_);
    ssize_t count = 0;
    do {
      count = pread(descriptor, buffer_.data(), read_size_, static_cast<off_t>(walker.position()));
    } while (count < 0 && errno == EINTR);
    if (count < 0) throw std::system_error(errno, std::generic_category());
    unread_ = {buffer_.data(), static_cast<size_t>(count)};
    if (count == 0) return walker.next(unread_);  // The gap may have been all that a member lacked.
  }
}

}  // namespace headrace::tar
