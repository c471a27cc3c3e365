// Removes byte stuffing and restart markers, so that a place in the scan is one number and reading needs no
// tests.
#pragma once

#include "jpeg/kernels.h"
#include "jpeg/markers.h"
#include "simd/vector.h"

#if defined(HEADRACE_AVX512)
#include "simd/words.h"
#endif

namespace headrace::HEADRACE_TARGET {

#if defined(HEADRACE_AVX512)
// Copies whole vectors up to one with a marker, with no branch on the stuffed zeros, which come at random.
// The byte before `from` must be readable, and no prefix.
HEADRACE_INLINE void unstuff_vectors(const uint8_t*& from, const uint8_t* end, uint8_t*& to) {
  for (; end - from >= kBytes; from += kBytes) {
    const Vec bytes = load(from);
    const uint64_t after_prefix = bytes_equal(load(from - 1), jpeg::kPrefix);
    if (after_prefix & ~bytes_equal(bytes, jpeg::kStuffing)) break;
    store(to, compress8(bytes, ~after_prefix));
    to += kBytes - __builtin_popcountll(after_prefix);
  }
  if (from[-1] == jpeg::kPrefix) --from, --to;
}
#endif

inline bool unstuff(std::span<const uint8_t> coded, jpeg::Scan& scan) {
  const uint8_t* from = coded.data();
  const uint8_t* const end = from + coded.size();
  uint8_t* const begin = scan.bytes.data();
  uint8_t* to = begin;  // Never ahead of `from`, so a vector that could be read can be written.
  size_t restarts = 0;

  for (;;) {
    while (end - from >= kBytes) {
      const Vec bytes = load(from);
      store(to, bytes);
      const int plain = find_ff(bytes);
      if (plain < kBytes) {
        from += plain;
        to += plain;
        break;
      }
      from += kBytes;
      to += kBytes;
    }
    while (from != end && *from != jpeg::kPrefix) *to++ = *from++;
    const uint8_t* const prefix = from;
    while (from != end && *from == jpeg::kPrefix) ++from;
    if (from == end) break;

    const uint8_t marker = *from++;
    if (marker == jpeg::kStuffing) {
      *to++ = jpeg::kPrefix;
      scan.has_stray_fill |= from - prefix > 2;
    } else if (restarts < scan.restarts.size() &&
               marker == jpeg::kFirstRestart + restarts % jpeg::kRestartMarkers) {
      scan.restarts[restarts++] = static_cast<uint32_t>(8 * (to - begin));
    } else {
      from = prefix;
      break;
    }
#if defined(HEADRACE_AVX512)
    unstuff_vectors(from, end, to);
#endif
  }
  scan.bytes = {begin, to};
  scan.coded_size = from - coded.data();
  return restarts == scan.restarts.size();
}

}  // namespace headrace::HEADRACE_TARGET
