// Holds the coefficients of one row of MCUs, a band, while the scans fill it, and turns them into samples.
#pragma once

#include <array>

#include "jpeg/multiscan/kernels.h"
#include "system/scratch.h"

namespace headrace::jpeg::multiscan {

class BandBuffer {
 public:
  // By component: how many of the lowest bits of its AC coefficients may have corrections.
  using CorrectedBits = std::array<int, kMaxComponents>;

  explicit BandBuffer(const Kernels& kernels) : kernels_(kernels) {}

  // The frame must outlive the calls below.
  void allocate(const Frame& frame, int mcus, CorrectedBits corrected_bits);

  const Band& band() const { return band_; }
  int row_start(int component, int y) const { return starts_[component] + y * stride(component); }
  int stride(int component) const { return mcus_ * frame_->components[component].across; }

  void clear_masks();
  void clear_all();

  // Writes the MCUs from `from`, a multiple of kGroupBlocks, up to `to` as row `y` of the window's MCUs.
  void reconstruct(int from, int to, const Window& window, int y) const;

 private:
  alignas(simd::kCacheLine) int16_t quantizers_[kMaxComponents][kGroupBlocks * kBlockSize];
  const Kernels& kernels_;
  const Frame* frame_ = nullptr;
  int mcus_ = 0;
  std::array<int, kMaxComponents> starts_{};
  CorrectedBits corrected_bits_{};
  Band band_{};
  std::span<uint8_t> bytes_;
  system::Scratch memory_;
};

}  // namespace headrace::jpeg::multiscan
