// The byte that follows 0xFF in a JPEG marker (ITU-T T.81, table B.1).
#pragma once

#include <cstdint>

namespace headrace::jpeg {

enum Marker : uint8_t {
  kStuffing = 0x00,
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kProgressiveFrame = 0xC2,
  kHuffmanTables = 0xC4,
  kFirstRestart = 0xD0,
  kStartOfImage = 0xD8,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kQuantizers = 0xDB,
  kRestartInterval = 0xDD,
  kJfif = 0xE0,
  kMetadata = 0xE1,  // EXIF or XMP.
  kAdobe = 0xEE,
  kLastApplication = 0xEF,
  kComment = 0xFE,
  kPrefix = 0xFF,
};

inline constexpr int kRestartMarkers = 8;  // They count round.

}  // namespace headrace::jpeg
