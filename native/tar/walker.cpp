#include "tar/walker.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace headrace::tar {
namespace {

constexpr uint8_t kLongName = 'L', kLongTarget = 'K', kPax = 'x', kOldPax = 'X', kGlobalPax = 'g',
                  kOldSparse = 'S';
// Where a sparse member's header, and each further block of its map, say that another block follows.
constexpr size_t kHeaderGoesOn = 482, kMapGoesOn = 504;
constexpr uint64_t kMaxExtensionBytes = 1 << 24, kMaxSize = uint64_t{1} << 55;
// Two blocks of zeros end a tar, and more fill its last record. Records for tapes may be large powers of two.
constexpr uint64_t kEndMark = 2 * kBlock, kMaxOddRecord = 1 << 20, kMaxRecord = 1 << 24;

uint64_t padding(uint64_t size) { return -size % kBlock; }

bool is_zeros(std::string_view bytes) { return bytes.find_first_not_of('\0') == std::string_view::npos; }

std::optional<uint64_t> decimal(std::string_view digits) {
  uint64_t value = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value);
  return error == std::errc() && end == last && value <= kMaxSize ? std::optional(value) : std::nullopt;
}

Kind kind_of(uint8_t flag, std::string_view name) {
  switch (flag) {
    case '\0':
      return name.ends_with('/') ? Kind::kFolder : Kind::kFile;
    case '0':
    case '7':
      return Kind::kFile;
    case '1':
      return Kind::kHardLink;
    case '2':
      return Kind::kSymbolicLink;
    case '5':
      return Kind::kFolder;
    case kOldSparse:
      return Kind::kSparse;
    default:
      return Kind::kOther;
  }
}

void assign_clean(std::string& clean, std::string_view name) {
  clean.clear();
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    name.remove_prefix(std::min(part.size() + 1, name.size()));
    if (part == "..") {
      const size_t slash = clean.rfind('/');
      clean.resize(slash == std::string::npos ? 0 : slash);
    } else if (!part.empty() && part != ".") {
      if (!clean.empty()) clean += '/';
      clean += part;
    }
  }
}

}  // namespace

const Member* Walker::next(std::string_view& input) {
  while (!has_failed()) {
    input.remove_prefix(skip(input.size()));
    if (unwanted_) return nullptr;
    switch (state_) {
      case State::kHeader: {
        const auto block = gather(input, kBlock);
        if (!block) return nullptr;
        read_header(*block);
        break;
      }
      case State::kSparseMap: {
        const auto block = gather(input, kBlock);
        if (!block) return nullptr;
        if (!(*block)[kMapGoesOn]) begin_content();
        break;
      }
      case State::kExtension: {
        const auto content = gather(input, extension_size_);
        if (!content) return nullptr;
        if (!read_extension(*content)) damage_ = Damage::kBroken;
        state_ = State::kHeader;
        unwanted_ = padding(extension_size_);
        break;
      }
      case State::kContent:
        member_.content = keeps_content_ ? gather(input, member_.size) : std::nullopt;
        if (keeps_content_ && !member_.content) return nullptr;
        state_ = State::kHeader;
        unwanted_ = padding(member_.size);
        return &member_;
      case State::kEnd:
        read_end(input);
        return nullptr;
    }
  }
  return nullptr;
}

uint64_t Walker::skip(uint64_t most) {
  const uint64_t count = std::min(most, unwanted_);
  unwanted_ -= count;
  position_ += count;
  return count;
}

Damage Walker::damage() const {
  if (has_failed()) return damage_;
  if (state_ != State::kEnd) return Damage::kBroken;
  const bool is_padding =
      zeros_ <= kEndMark + kMaxOddRecord || position_ % std::bit_ceil(zeros_ - kEndMark) == 0;
  return is_padding ? Damage::kNone : Damage::kTooManyZeros;
}

// The next `count` bytes, once they have all come. They are copied only if they lie across pieces.
std::optional<std::string_view> Walker::gather(std::string_view& input, uint64_t count) {
  if (!is_gathering_) gathered_.clear();
  const std::string_view piece = input.substr(0, count - gathered_.size());
  input.remove_prefix(piece.size());
  position_ += piece.size();
  if (piece.size() == count) {
    is_gathering_ = false;
    return piece;
  }
  gathered_ += piece;
  is_gathering_ = gathered_.size() < count;
  return is_gathering_ ? std::nullopt : std::optional<std::string_view>(gathered_);
}

void Walker::read_header(std::string_view block) {
  if (is_zeros(block) && !extended_.is_pending) {
    state_ = State::kEnd;
    zeros_ = kBlock;
    return;
  }
  const std::optional<Header> header = parse_header(block);
  if (!header) {
    damage_ = Damage::kBroken;
    return;
  }
  switch (header->flag) {
    case kGlobalPax:
      unwanted_ = header->size + padding(header->size);
      break;
    case kLongName:
    case kLongTarget:
    case kPax:
    case kOldPax:
      if (header->size > kMaxExtensionBytes) damage_ = Damage::kBroken;
      state_ = State::kExtension;
      extension_flag_ = header->flag;
      extension_size_ = header->size;
      break;
    default:
      begin_member(*header);
      if (header->flag == kOldSparse && block[kHeaderGoesOn]) {
        state_ = State::kSparseMap;
      } else {
        begin_content();
      }
  }
}

void Walker::begin_member(const Header& header) {
  std::string_view name = header.name;
  if (!extended_.name.empty()) name = extended_.name;
  if (!extended_.sparse_name.empty()) name = extended_.sparse_name;
  const bool has_content = header.flag < '1' || header.flag > '6';
  member_.kind = extended_.is_sparse ? Kind::kSparse : kind_of(header.flag, name);
  assign_clean(member_.name, name);
  member_.target = extended_.target.empty() ? header.target : extended_.target;
  member_.size = has_content ? extended_.size.value_or(header.size) : 0;
  if (extended_.is_pending) extended_ = {};
}

void Walker::begin_content() {
  state_ = State::kContent;
  member_.offset = position_;
  keeps_content_ = member_.kind == Kind::kFile && member_.size <= most_kept_;
  unwanted_ = keeps_content_ ? 0 : member_.size;
}

bool Walker::read_extension(std::string_view content) {
  extended_.is_pending = true;
  if (content.starts_with('\0')) return false;
  if (extension_flag_ == kPax || extension_flag_ == kOldPax) return read_pax_records(content);
  (extension_flag_ == kLongName ? extended_.name : extended_.target) = until_zero(content);
  return true;
}

// Each is `LENGTH KEY=VALUE` and a newline, and the length counts all of that.
bool Walker::read_pax_records(std::string_view records) {
  while (!records.empty() && records.front()) {
    const size_t space = records.find(' ');
    const std::optional<uint64_t> length = decimal(records.substr(0, space));
    if (!length || *length <= space || *length > records.size()) return false;
    std::string_view record = records.substr(space + 1, *length - space - 1);
    records.remove_prefix(*length);
    const size_t equals = record.find('=');
    if (equals == std::string_view::npos || !record.ends_with('\n')) return false;
    record.remove_suffix(1);
    const std::string_view key = record.substr(0, equals), value = record.substr(equals + 1);
    if (key == "path") extended_.name = until_zero(value);
    if (key == "linkpath") extended_.target = until_zero(value);
    if (key == "GNU.sparse.name") extended_.sparse_name = until_zero(value);
    if (key.starts_with("GNU.sparse.")) extended_.is_sparse = true;
    if (key == "size" && !(extended_.size = decimal(value))) return false;
  }
  return true;
}

// A hole looks like the end, until data follows it.
void Walker::read_end(std::string_view& input) {
  const std::string_view piece = input.substr(0, kEndMark + kMaxRecord + 1 - zeros_);
  input = {};
  position_ += piece.size();
  zeros_ += piece.size();
  if (!is_zeros(piece)) {
    damage_ = Damage::kDataAfterEnd;
  } else if (zeros_ > kEndMark + kMaxRecord) {
    damage_ = Damage::kTooManyZeros;
  }
}

}  // namespace headrace::tar
