// The decoder's inner loops, compiled once per instruction set, and the plain data that they work on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "image/planes.h"
#include "jpeg/frame.h"
#include "jpeg/huffman.h"
#include "jpeg/seek_point.h"
#include "jpeg/wide/tables.h"
#include "simd/isa.h"

namespace headrace::jpeg {

inline constexpr int kMaxSegmentBlocks = 32;  // 4:4:0 has the most.
inline constexpr int kMaxOvershoot = 5;       // Blocks that a lane may decode past the end of its job.

// No inner loop checks its position. Each starts within the scan and stops after at most a segment's
// coefficients, so with this many bytes after the scan no content can lead it out of the buffer.
inline constexpr size_t kScanPadding =
    (kMaxSegmentBlocks + kMaxOvershoot + 1) * kBlockSize * kMaxSymbolBits / 8;

// The coded bits without byte stuffing and markers.
struct Scan {
  std::span<uint8_t> bytes;      // Followed by kScanPadding more.
  std::span<uint32_t> restarts;  // The bit at which each restart interval after the first begins.
  // Fill bytes stand before a stuffed zero, where only a marker may follow them. What libjpeg makes of that
  // depends on how much input it has at hand.
  bool has_stray_fill = false;
  size_t coded_size = 0;  // The bytes that it took in the file, up to the marker that ends it.
};

// A run of MCUs within one segment and one restart interval, which decodes on its own.
struct Job {
  SeekPoint start;
  int x, y;  // Its first MCU, counted from the corner of the window.
  int mcus;
  int unwanted;  // How many at its start lie left of the crop.
};

// One component's samples within the window, which is the part of the image that the jobs cover.
struct Plane {
  uint8_t* origin;
  ptrdiff_t stride;
};
using Window = std::array<Plane, kMaxComponents>;

// One row of YCbCr. Chroma comes from two rows where it is halved vertically, and may be read one sample
// to either side where it is halved horizontally.
struct YccRow {
  const uint8_t* luma;
  std::array<const uint8_t*, 2> near, far;  // Cb and Cr.
  bool is_lower;                            // Of the two rows that share `near`.
};

enum class Walk {
  complete,
  unusual,  // Complete, but a run of zeros passes the end of a block, which only libjpeg can decode.
  ends_early,
  damaged,
};

// Forms of `Kernels::walk` and `Kernels::decode` that read the scan in 32 places at once, with the same
// results.
struct WideKernels {
  static constexpr size_t kDecodeWords = 32 * (kMaxSegmentBlocks * kBlockSize + 16);

  void (*build_tables)(const Frame& frame, wide::Tables& tables);

  // The words of workspace that `walk` needs.
  size_t (*walk_words)(const Frame& frame, const Scan& scan);
  Walk (*walk)(const Frame& frame, const wide::Tables& tables, const Scan& scan,
               std::span<uint32_t> workspace, std::span<SeekPoint> points);

  // `workspace` has kDecodeWords words.
  void (*decode)(const Frame& frame, const wide::Tables& tables, const Scan& scan, std::span<const Job> jobs,
                 uint32_t* workspace, const Window& window);
};

struct Kernels {
  // Fills `scan`, whose bytes have room for all of `coded`, and shrinks them to fit.
  // The scan ends at the first marker that is not the next restart. False if restarts are missing.
  bool (*unstuff)(std::span<const uint8_t> coded, Scan& scan);

  // Checks the whole scan, and fills in the seek point of every segment. Uses speculative readers if it is
  // given a workspace for their traces.
  Walk (*walk)(const Frame& frame, const HuffmanTables& tables, const Scan& scan,
               std::span<uint32_t> workspace, std::span<SeekPoint> points);

  // Decodes the jobs into samples. Each must start within the scan, and nothing else about it is trusted.
  void (*decode)(const Frame& frame, const HuffmanTables& tables, const Scan& scan, std::span<const Job> jobs,
                 const Window& window);

  // Upsamples and converts `width` pixels from an even column on, in whole vectors. May work in place.
  void (*to_rgb)(Subsampling subsampling, const YccRow& row, int width, const image::MutableRows& rgb);

  const WideKernels* wide;  // Null unless the instruction set has them.

  static const Kernels& of(simd::ScalarTag);
  static const Kernels& of(simd::Avx2Tag);
  static const Kernels& of(simd::Avx512Tag);
  static const Kernels& of(simd::NeonTag);
};

}  // namespace headrace::jpeg
