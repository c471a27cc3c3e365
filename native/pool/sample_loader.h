// Loads one sample into its batch: reads it, plans each output, decodes what they need, and transforms it.
#pragma once

#include <deque>
#include <span>

#include "image/transformer.h"
#include "pool/batch.h"
#include "pool/codecs.h"
#include "pool/mask_loader.h"
#include "pool/sample_file.h"

namespace headrace::pool {

// What all workers of a pool share.
struct Context {
  const std::shared_ptr<const Outputs> outputs;  // For batches that bring none of their own.
  const simd::Isa isa;
  IndexStore indexes;
  const BuffersByOutput mask_buffers;
  std::shared_ptr<PixelCache> pixel_cache = {};  // May be null.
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

  // Reads on this thread, into memory that lasts until the next call of this or of `stop_reading`.
  SampleFile read(Batch& batch, size_t slot);
  void close_archive() { reader_.close(); }
  // Also frees what a large file took.
  void stop_reading();

  // False if every codec declines the content.
  bool load(Batch& batch, size_t slot, const fetch::Content& file);

  void load_decoded(Batch& batch, size_t slot, const DecodedImage& image);
  void load_decoded(Batch& batch, size_t slot, const DecodedMask& mask);

 private:
  bool load_with(image::Codec& codec, Batch& batch, size_t slot, Stopwatch& watch);
  bool load_by_rows(image::Codec& codec, image::Box box, Batch& batch, size_t slot, Stopwatch& watch);
  std::span<uint8_t> place(Batch& batch, size_t slot, size_t output);
  image::Box plan(Batch& batch, size_t slot, image::Size stored, image::Orientation orientation);
  bool plan_fixed_steps(Batch& batch, size_t slot);
  void plan_outputs(const Batch& batch, size_t slot, size_t done_steps);
  void write(Batch& batch, size_t slot, const image::Planes& stored);
  CachedImage keep(CacheLookup& lookup, const image::Planes& pixels);
  void write_cached(Batch& batch, size_t slot, const CachedImage& cached);
  void write_outputs(Batch& batch, size_t slot, const image::Planes& pixels, image::Source use);

  Context& context_;
  Counters& counters_;
  fetch::Reader reader_;
  const Codecs codecs_;
  MaskLoader masks_;
  std::deque<image::Transformer> transformers_;  // By output.
  std::optional<image::Transformer> fixed_steps_;
  system::Scratch file_memory_, deflated_memory_, upright_memory_, uncached_memory_;

  // The state of the sample that is being loaded.
  image::Orientation orientation_;
  image::Size upright_size_;
  bool uses_cache_ = false;  // Whether it goes through the pixel cache.
  image::Box needed_;        // The part of the upright image that holds what every output needs.
};

}  // namespace headrace::pool
