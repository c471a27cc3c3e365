#include "pool/sample_loader.h"

#include <algorithm>

#include "jpeg/orientation.h"

namespace headrace::pool {

std::optional<image::Size> SampleLoader::load(Batch& batch, size_t slot) {
  Stopwatch watch(counters_);
  const Sample& sample = batch.sample(slot);
  file_ = reader_.read(sample.location, file_memory_);
  counters_[kBytesRead] += file_.size();
  watch.lap(kReadNs);

  const bool opened = !(sample.upright && jpeg::may_be_turned(file_)) && decoder_.open(file_);
  watch.lap(kDecodeNs);
  if (!opened) return std::nullopt;

  const image::Box box = transformer_.plan(decoder_.size(), batch.random(slot));
  watch.lap(kTransformNs);

  const IndexStore::Index index = index_for(sample.index);
  const image::Planes pixels = index->empty() ? image::Planes{} : decoder_.decode(box, *index);
  watch.lap(kDecodeNs);
  if (index->empty()) return std::nullopt;

  const image::Size size = write(batch, slot, pixels);
  watch.lap(kTransformNs);
  return size;
}

image::Size SampleLoader::load_pixels(Batch& batch, size_t slot, const image::Planes& pixels,
                                      image::Size size) {
  Stopwatch watch(counters_);
  const image::Box box = transformer_.plan(size, batch.random(slot));
  const image::Size written = write(batch, slot, pixels.from(box.x, box.y));
  watch.lap(kTransformNs);
  return written;
}

// Empty if the decoder declines the scan.
IndexStore::Index SampleLoader::index_for(uint64_t sample) {
  const uint64_t content = fingerprint(file_);
  if (IndexStore::Index known = context_.indexes.find(sample, content)) {
    ++counters_[kIndexed];
    return known;
  }
  const auto index = std::make_shared<const std::vector<jpeg::SeekPoint>>(decoder_.build_index());
  if (!index->empty()) context_.indexes.keep(sample, content, index);
  return index;
}

// An image of another size than its batch is not written. The consumer sees that from the outcomes.
image::Size SampleLoader::write(Batch& batch, size_t slot, const image::Planes& pixels) {
  const image::Size size = transformer_.output_size();
  const std::span<uint8_t> memory = batch.memory_for(slot, size, context_.recipe, *context_.buffers);
  if (!memory.empty()) transformer_.run(pixels, memory);
  return size;
}

}  // namespace headrace::pool
