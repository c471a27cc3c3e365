#include "pool/sample_loader.h"

#include <algorithm>

#include "image/turn.h"

namespace headrace::pool {
namespace {

using image::Box;
using image::Orientation;

Box enclosing(Box a, Box b) {
  const int x = std::min(a.x, b.x), y = std::min(a.y, b.y);
  return {x, y, std::max(a.x + a.width, b.x + b.width) - x, std::max(a.y + a.height, b.y + b.height) - y};
}

}  // namespace

SampleLoader::SampleLoader(Context& context, Counters& counters)
    : context_(context),
      counters_(counters),
      codecs_(make_codecs(context.isa, context.indexes, counters)),
      masks_(context.mask_buffers) {}

SampleFile SampleLoader::read(const Batch& batch, size_t slot) {
  SampleFile file = read_sample(batch, slot, reader_, [this](size_t size, size_t packed_size) {
    return fetch::Memory{file_memory_.take(size), packed_memory_.take(packed_size)};
  });
  counters_[kReadNs] += file.time.count();
  return file;
}

void SampleLoader::stop_reading() {
  reader_.close();
  file_memory_.shrink();
  packed_memory_.shrink();
}

bool SampleLoader::load(Batch& batch, size_t slot, const fetch::Content& file) {
  Stopwatch watch(counters_);
  counters_[kBytesRead] += file.bytes.size();
  if (batch.mask_fill()) {
    const bool loaded = masks_.load(batch, slot, file.bytes);
    watch.lap(kDecodeNs);
    return loaded;
  }
  const auto codec = std::ranges::find_if(codecs_, [&](const auto& each) { return each->open(file.bytes); });
  watch.lap(kDecodeNs);
  return codec != codecs_.end() && load_with(**codec, batch, slot, watch);
}

bool SampleLoader::load_with(image::Codec& codec, Batch& batch, size_t slot, Stopwatch& watch) {
  const std::optional<Orientation> orientation =
      batch.outputs().upright ? codec.orientation() : Orientation{};
  if (!orientation) return false;
  const Box box = plan(batch, slot, codec.size(), *orientation);
  watch.lap(kTransformNs);

  const std::optional<image::Planes> pixels = codec.decode(box, batch.sample(slot).index);
  watch.lap(kDecodeNs);
  if (!pixels) return false;

  write(batch, slot, *pixels);
  watch.lap(kTransformNs);
  return true;
}

void SampleLoader::load_decoded(Batch& batch, size_t slot, const DecodedImage& image) {
  Stopwatch watch(counters_);
  const Box box = plan(batch, slot, image.size, image.orientation);
  write(batch, slot, image.planes.from(box.x, box.y));
  watch.lap(kTransformNs);
}

void SampleLoader::load_decoded(Batch& batch, size_t slot, const DecodedMask& mask) {
  Stopwatch watch(counters_);
  masks_.load_decoded(batch, slot, {mask.values.data(), mask.size});
  watch.lap(kTransformNs);
}

// Returns the part of the stored image that is worth decoding.
Box SampleLoader::plan(const Batch& batch, size_t slot, image::Size stored, Orientation orientation) {
  orientation_ = orientation;
  upright_size_ = orientation.upright_size(stored);
  const std::vector<image::Recipe>& recipes = batch.outputs().recipes;
  for (size_t output = 0; output < recipes.size(); ++output) {
    if (output == transformers_.size()) transformers_.emplace_back(recipes[output], context_.isa);
    transformers_[output].use(recipes[output]);
    const Box box = transformers_[output].follow(batch.plan(slot, output, upright_size_));
    needed_ = output == 0 ? box : enclosing(needed_, box);
  }
  return orientation.stored_box(needed_, stored);
}

// An image of another size than its batch is not written. The consumer sees that from the geometry.
void SampleLoader::write(Batch& batch, size_t slot, const image::Planes& stored) {
  // Turning swaps the sides or not, so it also gives the stored size from the upright one.
  const image::Size stored_size = orientation_.upright_size({needed_.width, needed_.height});
  const image::Planes pixels = image::turn(stored, stored_size, orientation_,
                                           simd::kernels_for<image::Kernels>(context_.isa), upright_memory_);
  const Outputs& outputs = batch.outputs();
  for (size_t output = 0; output < outputs.recipes.size(); ++output) {
    image::Transformer& transformer = transformers_[output];
    Geometry geometry{upright_size_, transformer.output_size(), transformer.matrix(), transformer.trail()};
    const size_t bytes = outputs.recipes[output].output_bytes(geometry.size);
    const std::span<uint8_t> memory =
        batch.place(slot, output, std::move(geometry), bytes, outputs.buffers[output]);
    if (memory.empty()) continue;
    const Box box = transformer.needed();
    const bool is_last = output + 1 == outputs.recipes.size();
    transformer.run(pixels.from(box.x - needed_.x, box.y - needed_.y), memory,
                    is_last ? image::Source::spare : image::Source::shared);
  }
}

}  // namespace headrace::pool
