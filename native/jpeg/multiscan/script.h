// Reads a JPEG's scan script, as libjpeg calls its list of scans: their headers, their unstuffed bits, and
// whether together they make a picture.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "jpeg/headers.h"
#include "jpeg/multiscan/kernels.h"
#include "system/scratch.h"

namespace headrace::jpeg::multiscan {

// Each scan costs a pass over the image, however few bytes it has. Encoders write about ten.
inline constexpr int kMaxScans = 256;

inline constexpr char kEndsEarly[] = "JPEG ends early";

struct ScriptedScan {
  ScanHeader header;
  Coding coding;
  image::Size mcus;       // Its own, which are single blocks if it has one component.
  size_t first_interval;  // Its first entry in `Script::bounds`.
};

class Script {
 public:
  // False if the file is of another kind. Throws std::runtime_error if it is cut off or has too many scans.
  bool read(std::span<const uint8_t> file, const jpeg::Kernels& kernels);

  const Frame& frame() const { return frame_; }
  std::span<const ScriptedScan> scans() const { return scans_; }
  const uint8_t* bytes() const { return bytes_.data(); }  // Followed by kPadding more.
  // The bit at which each restart interval of each scan starts, and then the end of the last.
  std::span<const uint32_t> bounds() const { return bounds_; }

  // Whether only libjpeg knows what pixels the file has. The scans are then those before what is unusual,
  // and are still worth checking for damage.
  bool is_unusual() const { return is_unusual_; }

 private:
  static constexpr int8_t kUncoded = -1;

  bool fits(const ScanHeader& header, Coding coding) const;
  size_t add(const ScanHeader& header, Coding coding, const jpeg::Kernels& kernels);
  bool is_precise(int coefficients) const;
  void judge_ending(HeaderReader::Found found);

  Frame frame_;
  std::vector<ScriptedScan> scans_;
  std::span<uint8_t> bytes_;
  std::vector<uint32_t> bounds_;
  // The lowest bit of each coefficient that the scans so far have coded.
  std::array<std::array<int8_t, kBlockSize>, kMaxComponents> lowest_bits_;
  bool is_unusual_ = false;
  system::Scratch memory_;
};

}  // namespace headrace::jpeg::multiscan
