// Decodes a segmentation mask and writes it into its batch. It makes the same random choices as its image, so
// the two may load on different workers.
#pragma once

#include "image/mask_sampler.h"
#include "png/codec.h"
#include "pool/batch.h"

namespace headrace::pool {

// One per worker. Loading throws what goes wrong with the mask.
class MaskLoader {
 public:
  explicit MaskLoader(const BuffersByOutput& buffers) : buffers_(buffers) {}

  // False if the file is left to the fallback, as all but plain PNGs of one channel are.
  bool load(Batch& batch, size_t slot, std::span<const uint8_t> file);

  void load_decoded(Batch& batch, size_t slot, image::Mask mask);

 private:
  const BuffersByOutput& buffers_;
  png::Codec codec_{nullptr};  // It makes no RGB here.
  image::MaskSampler sampler_;
};

}  // namespace headrace::pool
