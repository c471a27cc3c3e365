#include "system/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace headrace::system {
namespace {

// These are about one file. Any other, such as a lack of descriptors or a lost mount, would hit good files
// too.
constexpr std::array kFaultsOfTheFile{EACCES, EISDIR, ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR, ENXIO, EPERM};

[[noreturn]] void throw_errno() {
  const std::error_code code(errno, std::generic_category());
  if (std::ranges::count(kFaultsOfTheFile, code.value()) == 0) throw std::system_error(code);
  throw std::runtime_error(code.message());
}

void check_unchanged(const Member& member, int64_t modified_ns) {
  if (member.modified_ns != modified_ns) throw std::runtime_error("the archive changed after it was listed");
}

}  // namespace

class File {
 public:
  // O_NONBLOCK, or a pipe that took a file's place would block for ever.
  explicit File(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) throw_errno();
  }
  ~File() { close(descriptor_); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // The whole file as a member of itself.
  Member extent() const {
    struct stat status;
    if (fstat(descriptor_, &status) != 0) throw_errno();
    if (!S_ISREG(status.st_mode)) throw std::runtime_error("not a regular file");
    return {0, static_cast<uint64_t>(status.st_size),
            status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
  }

  void read(uint64_t offset, std::span<uint8_t> into) const {
    while (!into.empty()) {
      const ssize_t count = pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw_errno();
      if (count == 0) throw std::runtime_error("the file ends early");
      into = into.subspan(count);
      offset += count;
    }
  }

 private:
  int descriptor_;
};

std::span<const uint8_t> read_file(const std::string& path, const std::optional<Member>& member,
                                   Scratch& memory) {
  const File file(path);
  const Member whole = file.extent(), wanted = member.value_or(whole);
  check_unchanged(wanted, whole.modified_ns);
  if (wanted.size > kMaxSampleBytes) throw std::runtime_error("larger than the limit of 1 GiB");
  const std::span<uint8_t> bytes = memory.take(wanted.size);
  file.read(wanted.offset, bytes);
  return bytes;
}

MemberReader::MemberReader() = default;
MemberReader::~MemberReader() = default;

void MemberReader::read(std::string_view path, const Member& member, std::span<uint8_t> into) {
  if (!file_ || path != path_) {
    file_.reset();
    path_ = path;
    auto file = std::make_unique<File>(path_);
    modified_ns_ = file->extent().modified_ns;
    file_ = std::move(file);
  }
  check_unchanged(member, modified_ns_);
  file_->read(member.offset, into);
}

}  // namespace headrace::system
