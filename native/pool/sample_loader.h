// One sample's way from its file into its slot: read, decode what the transform needs, transform.
#pragma once

#include <optional>
#include <span>

#include "fetch/reader.h"
#include "image/transformer.h"
#include "jpeg/decoder.h"
#include "pool/batch.h"
#include "pool/counters.h"
#include "pool/index_store.h"

namespace headrace::pool {

// What all workers of a pool share.
struct Context {
  const image::Recipe recipe;
  const simd::Isa isa;
  IndexStore indexes;
  const std::shared_ptr<Buffers> buffers;
};

// One per worker. Both calls throw what goes wrong with the sample.
class SampleLoader {
 public:
  SampleLoader(Context& context, Counters& counters)
      : context_(context),
        counters_(counters),
        decoder_(context.isa),
        transformer_(context.recipe, context.isa) {}

  // The size that was written, or nothing if the content needs another decoder. `file` then has its bytes.
  std::optional<image::Size> load(Batch& batch, size_t slot);
  std::span<const uint8_t> file() const { return file_; }

  // The same for an image that is already decoded.
  image::Size load_pixels(Batch& batch, size_t slot, const image::Planes& pixels, image::Size size);

  void close_archive() { reader_.close(); }

 private:
  IndexStore::Index index_for(uint64_t sample);
  image::Size write(Batch& batch, size_t slot, const image::Planes& pixels);

  Context& context_;
  Counters& counters_;
  fetch::Reader reader_;
  system::Scratch file_memory_;
  std::span<const uint8_t> file_;
  jpeg::Decoder decoder_;
  image::Transformer transformer_;
};

}  // namespace headrace::pool
