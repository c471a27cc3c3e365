// Walks the members of a tar whose bytes come in pieces of any size. It never needs to go back.
//
// A tar is a row of 512-byte blocks. Each member is a header and its content, padded to a whole block.
// Members of special types, called extensions here, hold the next member's long name or size. Zeros end the
// tar.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tar/header.h"

namespace headrace::tar {

enum class Kind { kFile, kFolder, kHardLink, kSymbolicLink, kSparse, kOther };

enum class Damage {
  kNone,
  kBroken,  // The tar is cut off, or has a bad header.
  kDataAfterEnd,
  kTooManyZeros,  // More than any padding: what was there is lost, or was never written.
};

struct Member {
  Kind kind = Kind::kOther;
  std::string name;    // Without empty parts, `.` and `..`, so that it stays within the tar.
  std::string target;  // Of a link, as it is stored.
  uint64_t offset = 0, size = 0;
  std::optional<std::string_view> content;  // Of a file that is small enough to be kept.
};

class Walker {
 public:
  // Files of up to `most_kept` bytes come with their content.
  explicit Walker(uint64_t most_kept) : most_kept_(most_kept) {}

  // Takes bytes from the front of `input` until a member is whole. Null once all are taken, or at damage. The
  // member is valid until the next call, and may point into the input.
  const Member* next(std::string_view& input);

  // Passes over up to `most` of the coming bytes that need not be seen, and returns how many.
  uint64_t skip(uint64_t most);

  uint64_t position() const { return position_; }
  bool has_failed() const { return damage_ != Damage::kNone; }
  // What is wrong with the tar, if its bytes end here.
  Damage damage() const;

 private:
  enum class State { kHeader, kSparseMap, kExtension, kContent, kEnd };

  // What extensions have said of the next member.
  struct Extended {
    std::string name, sparse_name, target;
    std::optional<uint64_t> size;
    bool is_sparse = false, is_pending = false;
  };

  std::optional<std::string_view> gather(std::string_view& input, uint64_t count);
  void read_header(std::string_view block);
  void begin_member(const Header& header);
  void begin_content();
  bool read_extension(std::string_view content);
  bool read_pax_records(std::string_view records);
  void read_end(std::string_view& input);

  const uint64_t most_kept_;
  State state_ = State::kHeader;
  Damage damage_ = Damage::kNone;
  uint64_t position_ = 0;
  uint64_t unwanted_ = 0;  // Bytes to pass over before the state's own.
  uint64_t zeros_ = 0;     // Since the last member.
  std::string gathered_;   // What lies across pieces.
  bool is_gathering_ = false, keeps_content_ = false;
  uint8_t extension_flag_ = 0;
  uint64_t extension_size_ = 0;
  Extended extended_;
  Member member_;
};

}  // namespace headrace::tar
