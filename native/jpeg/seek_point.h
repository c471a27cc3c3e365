// The seek index: what a decoder must know to start in the middle of a scan.
//
// Huffman decoding is serial, so a library decodes everything above and beside a crop. With a seek point
// at the start of every segment, we decode only the segments that the crop touches, several at a time.
#pragma once

#include <array>
#include <cstdint>

#include "jpeg/frame.h"

namespace headrace::jpeg {

#pragma pack(push, 2)
struct SeekPoint {
  uint32_t bit = 0;                          // Into the unstuffed scan.
  std::array<int16_t, kMaxComponents> dc{};  // The predictors: each component's last DC coefficient.
};
#pragma pack(pop)

static_assert(sizeof(SeekPoint) == 10);

}  // namespace headrace::jpeg
