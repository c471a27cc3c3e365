// One sample's way from its file into its slot: read, plan each output, decode what they need, transform.
#pragma once

#include <deque>
#include <span>

#include "fetch/reader.h"
#include "image/transformer.h"
#include "pool/batch.h"
#include "pool/codecs.h"
#include "pool/mask_loader.h"

namespace headrace::pool {

// What all workers of a pool share.
struct Context {
  const std::shared_ptr<const Outputs> outputs;  // For batches that bring none of their own.
  const simd::Isa isa;
  IndexStore indexes;
  const BuffersByOutput mask_buffers;
};

// A whole image from a decoder outside the workers.
struct DecodedImage {
  image::Size size;
  image::Orientation orientation;
  image::Planes planes;
  system::Scratch memory;
};

struct DecodedMask {
  image::Size size;
  std::vector<int32_t> values;
};

// One per worker. Loading throws what goes wrong with the sample.
class SampleLoader {
 public:
  SampleLoader(Context& context, Counters& counters);

  // False if every codec declines the content. `file` then has its bytes.
  bool load(Batch& batch, size_t slot);
  std::span<const uint8_t> file() const { return file_; }

  void load_decoded(Batch& batch, size_t slot, const DecodedImage& image);
  void load_decoded(Batch& batch, size_t slot, const DecodedMask& mask);

  void close_archive() { reader_.close(); }

 private:
  bool load_with(image::Codec& codec, Batch& batch, size_t slot, Stopwatch& watch);
  image::Box plan(const Batch& batch, size_t slot, image::Size stored, image::Orientation orientation);
  void write(Batch& batch, size_t slot, const image::Planes& stored);

  Context& context_;
  Counters& counters_;
  fetch::Reader reader_;
  const Codecs codecs_;
  MaskLoader masks_;
  std::deque<image::Transformer> transformers_;  // By output.
  system::Scratch file_memory_, upright_memory_;

  // Of the sample at hand.
  std::span<const uint8_t> file_;
  image::Orientation orientation_;
  image::Size upright_size_;
  image::Box needed_;  // The part of the upright image that holds what every output needs.
};

}  // namespace headrace::pool
