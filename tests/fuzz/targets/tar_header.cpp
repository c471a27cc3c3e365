// One tar header, against the C library's way of reading its fields. The target can mend its checksum.
#include <cstring>
#include <numeric>

#include "tar/header.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

constexpr size_t kSizeAt = 124, kChecksumAt = 148, kFlagAt = 156, kTargetAt = 157, kMagicAt = 257,
                 kPrefixAt = 345;

std::string c_string(const std::vector<char>& block, size_t at, size_t most) {
  return {&block[at], strnlen(&block[at], most)};
}

std::optional<uint64_t> stated_size(const std::vector<char>& block) {
  if (block[kSizeAt] == '\x80') {
    __uint128_t size = 0;
    for (size_t i = 1; i < 12; ++i) size = size << 8 | static_cast<uint8_t>(block[kSizeAt + i]);
    return size <= uint64_t{1} << 55 ? std::optional<uint64_t>(size) : std::nullopt;
  }
  const std::string text = c_string(block, kSizeAt, 12);
  const char* rest = text.c_str();
  for (const char* allowed : {" ", "01234567", " "}) rest += std::strspn(rest, allowed);
  return *rest ? std::nullopt : std::optional<uint64_t>(std::strtoull(text.c_str(), nullptr, 8));
}

void fuzz_tar_header(Input& input) {
  const bool mends_checksum = input.ConsumeBool();
  std::vector<char> block = input.ConsumeBytes<char>(tar::kBlock);
  const bool is_mended = mends_checksum && block.size() == tar::kBlock;
  if (is_mended) {
    std::memset(&block[kChecksumAt], ' ', 8);
    const int sum =
        std::accumulate(block.begin(), block.end(), 0, [](int sum, uint8_t byte) { return sum + byte; });
    std::snprintf(&block[kChecksumAt], 8, "%06o", sum);
  }

  const std::optional<tar::Header> header = tar::parse_header({block.data(), block.size()});
  if (!header) return require(!is_mended || !stated_size(block), "a sound header is accepted");
  const std::string prefix = c_string(block, kMagicAt, 6) == "ustar" ? c_string(block, kPrefixAt, 155) : "";
  require(header->name == prefix + (prefix.empty() ? "" : "/") + c_string(block, 0, 100),
          "the name is the same");
  require(header->target == c_string(block, kTargetAt, 100), "the link's target is the same");
  require(header->size == stated_size(block), "the size is the same");

  block[kFlagAt] ^= 1;
  require(!tar::parse_header({block.data(), block.size()}), "a flipped bit fails the checksum");
}

const Target tar_header_target("tar_header", fuzz_tar_header);

}  // namespace
}  // namespace headrace::fuzz
