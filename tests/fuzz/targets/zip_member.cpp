// A zip's member, with any sizes and method in the directory. What is read has the CRC that zlib computes.
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <stdexcept>
#include <string>

#include "fetch/reader.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

void fuzz_zip_member(Input& input) {
  static const int descriptor = memfd_create("zip", 0);
  static const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  const uint64_t offset = input.ConsumeIntegral<int8_t>(), size = input.ConsumeIntegral<int16_t>();
  const uint64_t packed_size = input.ConsumeIntegral<int16_t>(), crc = input.ConsumeIntegral<uint32_t>();
  const uint64_t method = input.ConsumeIntegral<uint8_t>();
  const Bytes file = input.ConsumeRemainingBytes<uint8_t>();
  require(
      ftruncate(descriptor, 0) == 0 && pwrite(descriptor, file.data(), file.size(), 0) == std::ssize(file),
      "the zip can be written");

  const fetch::Member member{offset, size, system::status_of(descriptor).stamp, {{packed_size, crc, method}}};
  system::Scratch memory;
  try {
    const std::span<const uint8_t> content = fetch::Reader().read({path, member}, memory);
    require(content.size() == size && crc32(0, content.data(), size) == crc,
            "it has the stated size and CRC");
  } catch (const std::runtime_error& error) {
    require(!dynamic_cast<const std::system_error*>(&error), "the machine is not blamed for a bad zip");
  }
}

const Target zip_member_target("zip_member", fuzz_zip_member);

}  // namespace
}  // namespace headrace::fuzz
