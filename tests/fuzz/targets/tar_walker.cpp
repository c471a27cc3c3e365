// A tar's members must be the same whether it comes whole, in chunks, or from a file.
#include <unistd.h>

#include <numeric>
#include <string>

#include "tar/file_reader.h"
#include "tar/walker.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

struct TarWalk {
  std::vector<std::tuple<tar::Kind, std::string, std::string, uint64_t, uint64_t>> members;
  tar::Damage damage = tar::Damage::kNone;
  uint64_t end = 0;

  void add(const tar::Member& member, std::string_view whole) {
    require(end + tar::kBlock <= member.offset, "members do not overlap");
    end = member.offset + member.size;
    require(end <= whole.size(), "a member lies within the tar");
    require(!member.content || member.content == whole.substr(member.offset, member.size),
            "its content is what lies there");
    const std::string path = "/" + member.name + "/";
    require(path.find("/../") == path.npos && path.find('\0') == path.npos, "its name stays within the tar");
    members.emplace_back(member.kind, member.name, member.target, member.offset, member.size);
  }

  bool operator==(const TarWalk&) const = default;
};

// Without this, no change to a header would get past its checksum.
void mend_tar_checksums(std::string& whole) {
  for (size_t at = 0; at + tar::kBlock <= whole.size(); at += tar::kBlock) {
    char* const block = &whole[at];
    char* const checksum = block + 148;
    if (checksum[6] != '\0' || checksum[7] != ' ') continue;
    std::fill_n(checksum, 8, ' ');
    const auto add = [](int sum, uint8_t byte) { return sum + byte; };
    std::snprintf(checksum, 7, "%06o", std::accumulate(block, block + tar::kBlock, 0, add));
  }
}

TarWalk walk_in_chunks(std::string_view whole, size_t size, uint64_t most_kept) {
  TarWalk walk;
  tar::Walker walker(most_kept);
  for (size_t at = 0; at < whole.size(); at += size) {
    const std::string_view piece = whole.substr(at, size);
    const std::vector<char> chunk(piece.begin(), piece.end());  // The sanitizer then sees its bounds.
    std::string_view input(chunk.data(), chunk.size());
    while (const tar::Member* member = walker.next(input)) walk.add(*member, whole);
  }
  walk.damage = walker.damage();
  return walk;
}

TarWalk walk_a_file(std::string_view whole, uint64_t most_kept) {
  static const int file = fileno(std::tmpfile());
  require(ftruncate(file, 0) == 0 && pwrite(file, whole.data(), whole.size(), 0) == std::ssize(whole),
          "the file can be written");
  TarWalk walk;
  tar::Walker walker(most_kept);
  tar::FileReader reader;
  while (const tar::Member* member = reader.next(walker, file, whole.size())) walk.add(*member, whole);
  walk.damage = walker.damage();
  return walk;
}

void fuzz_tar_walker(Input& input) {
  const size_t chunk = 7 + 5 * input.ConsumeIntegral<uint8_t>();
  std::string whole = input.ConsumeRemainingBytesAsString();
  mend_tar_checksums(whole);
  const TarWalk walk = walk_in_chunks(whole, whole.size(), whole.size());
  require(walk == walk_in_chunks(whole, chunk, whole.size()), "chunks change nothing");
  require(walk == walk_in_chunks(whole, chunk, 0), "keeping no content changes nothing");
  require(walk == walk_a_file(whole, 4), "a file gives the same");
}

const Target tar_walker_target("tar_walker", fuzz_tar_walker);

}  // namespace
}  // namespace headrace::fuzz
