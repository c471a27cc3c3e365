#include "jpeg/multiscan/band.h"

#include <algorithm>

namespace headrace::jpeg::multiscan {

void BandBuffer::allocate(const Frame& frame, int mcus, CorrectedBits corrected_bits) {
  frame_ = &frame;
  mcus_ = simd::round_up(mcus, kGroupBlocks);
  corrected_bits_ = corrected_bits;
  int blocks = 0;
  for (int c = 0; c < frame.component_count; ++c) {
    starts_[c] = blocks;
    blocks += frame.components[c].down * stride(c);
    kernels_.arrange(frame.components[c], quantizers_[c]);
  }
  const size_t coefficient_bytes = sizeof(int16_t) * kBlockSize * blocks;
  bytes_ = memory_.take(coefficient_bytes + sizeof(Mask) * blocks * (1 + std::ranges::max(corrected_bits)));
  Mask* const masks = reinterpret_cast<Mask*>(bytes_.data() + coefficient_bytes);
  band_ = {reinterpret_cast<int16_t*>(bytes_.data()), masks, masks + blocks, blocks};
}

void BandBuffer::clear_masks() { std::fill_n(band_.nonzero, band_.blocks, 0); }

void BandBuffer::clear_all() { std::fill_n(bytes_.data(), bytes_.size(), uint8_t{0}); }

void BandBuffer::reconstruct(int from, int to, const Window& window, int y) const {
  for (int c = 0; c < frame_->component_count; ++c) {
    const int across = frame_->components[c].across, down = frame_->components[c].down;
    for (int row = 0; row < down; ++row) {
      uint8_t* const origin = window[c].origin + kBlockSide * (y * down + row) * window[c].stride;
      kernels_.reconstruct(band_, row_start(c, row) + from * across, (to - from) * across, corrected_bits_[c],
                           quantizers_[c], {origin, window[c].stride});
    }
  }
}

}  // namespace headrace::jpeg::multiscan
