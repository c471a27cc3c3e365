// A deflate stream, against zlib. The target adds the checksum, which a fuzzer would never guess.
#include "deflate/inflate.h"

#include <zlib.h>

#include <algorithm>
#include <string>

#include "deflate/crc32.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

constexpr size_t kMostInflated = 1 << 17, kZlibHeader = 2;

struct Inflated {
  Bytes bytes;
  size_t used;
  bool is_sound;
  std::string complaint;
};

Inflated by_zlib(const Bytes& stream, size_t first, int window_bits) {
  static uint8_t out[kMostInflated];
  z_stream state{};
  inflateInit2(&state, window_bits);
  state.next_in = const_cast<uint8_t*>(stream.data() + first), state.avail_in = stream.size() - first;
  state.next_out = out, state.avail_out = sizeof out;
  const bool is_sound = inflate(&state, Z_FINISH) == Z_STREAM_END;
  Inflated result{{out, state.next_out}, first + state.total_in, is_sound, state.msg ? state.msg : ""};
  inflateEnd(&state);
  return result;
}

void fuzz_inflate(Input& input) {
  const bool mends_checksum = input.ConsumeBool();
  const int surplus = input.ConsumeIntegral<int8_t>();
  Bytes mended = input.ConsumeRemainingBytes<uint8_t>();
  if (mended.size() < kZlibHeader) return;
  if (const Inflated raw = by_zlib(mended, kZlibHeader, -MAX_WBITS); mends_checksum && raw.is_sound) {
    const uLong sum = adler32(1, raw.bytes.data(), raw.bytes.size());
    mended.resize(raw.used);
    for (const int shift : {24, 16, 8, 0}) mended.push_back(static_cast<uint8_t>(sum >> shift));
  }
  const Bytes stream = mended;  // With no spare capacity to hide a stray read.

  require(deflate::crc32(stream) == crc32(0, stream.data(), stream.size()), "zlib gives the same CRC");

  const Inflated reference = by_zlib(stream, 0, MAX_WBITS);
  if (reference.bytes.size() == kMostInflated) return;
  const size_t size = std::max(static_cast<int>(reference.bytes.size()) + surplus, 0);
  Bytes out(size + deflate::kSlack);
  const bool accepted = deflate::inflate_zlib(stream, std::span(out).first(size));
  out.resize(size);
  require(accepted == (reference.is_sound && size == reference.bytes.size()),
          "we accept just what zlib accepts");
  require(!accepted || out == reference.bytes, "zlib gives the same bytes");
}

const Target inflate_target("inflate", fuzz_inflate);

}  // namespace
}  // namespace headrace::fuzz
