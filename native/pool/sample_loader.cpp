#include "pool/sample_loader.h"

#include <algorithm>
#include <stdexcept>

#include "image/turn.h"

namespace headrace::pool {
namespace {

using image::Box;
using image::Orientation;

Box enclosing(Box a, Box b) {
  const int x = std::min(a.x, b.x), y = std::min(a.y, b.y);
  return {x, y, std::max(a.x + a.width, b.x + b.width) - x, std::max(a.y + a.height, b.y + b.height) - y};
}

// Books the time that rows take to decoding, although they are read in the midst of a transform.
class TimedRows final : public image::RowReader {
 public:
  TimedRows(image::RowReader& rows, Stopwatch& watch) : rows_(rows), watch_(watch) {}

  void read(int count, const image::Planes& to) override {
    watch_.lap(kTransformNs);
    rows_.read(count, to);
    watch_.lap(kDecodeNs);
  }

 private:
  image::RowReader& rows_;
  Stopwatch& watch_;
};

}  // namespace

SampleLoader::SampleLoader(Context& context, Counters& counters)
    : context_(context),
      counters_(counters),
      codecs_(make_codecs(context.isa, context.indexes, counters)),
      masks_(context.mask_buffers) {}

SampleFile SampleLoader::read(Batch& batch, size_t slot) {
  SampleFile file = read_sample(batch, slot, reader_, [this](size_t size, size_t deflated_size) {
    return fetch::Memory{file_memory_.take(size), deflated_memory_.take(deflated_size)};
  });
  counters_[kReadNs] += file.time.count();
  return file;
}

void SampleLoader::stop_reading() {
  reader_.close();
  file_memory_.shrink();
  deflated_memory_.shrink();
}

bool SampleLoader::load(Batch& batch, size_t slot, const fetch::Content& file) {
  Stopwatch watch(counters_);
  counters_[kBytesRead] += file.bytes.size();
  if (batch.mask_fill()) {
    const bool loaded = masks_.load(batch, slot, file.bytes);
    watch.lap(kDecodeNs);
    return loaded;
  }
  if (const CacheLookup* lookup = batch.cache_lookup(slot); lookup && lookup->image()) {
    write_cached(batch, slot, *lookup->image());
    ++counters_[kPixelCacheHits];
    watch.lap(kTransformNs);
    return true;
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

  if (load_by_rows(codec, box, batch, slot, watch)) return true;

  const std::optional<image::Planes> pixels = codec.decode(box, batch.sample(slot).index);
  watch.lap(kDecodeNs);
  if (!pixels) return false;

  write(batch, slot, *pixels);
  watch.lap(kTransformNs);
  return true;
}

// Rows come only once and as they are stored, so they can serve one output of an image that needs no turning.
bool SampleLoader::load_by_rows(image::Codec& codec, Box box, Batch& batch, size_t slot, Stopwatch& watch) {
  if (uses_cache_ || batch.outputs().recipes.size() > 1 || orientation_.turns()) return false;
  image::RowReader* rows = codec.decode_rows(box, batch.sample(slot).index);
  if (!rows) return false;
  watch.lap(kDecodeNs);
  TimedRows timed_rows(*rows, watch);
  if (const auto memory = place(batch, slot, 0); !memory.empty()) transformers_[0].run(timed_rows, memory);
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
Box SampleLoader::plan(Batch& batch, size_t slot, image::Size stored, Orientation orientation) {
  orientation_ = orientation;
  upright_size_ = orientation.upright_size(stored);
  uses_cache_ = plan_fixed_steps(batch, slot);
  if (!uses_cache_) plan_outputs(batch, slot, 0);
  return orientation.stored_box(needed_, stored);
}

// False unless a pixel cache has room for what they make.
bool SampleLoader::plan_fixed_steps(Batch& batch, size_t slot) {
  const CacheLookup* lookup = batch.cache_lookup(slot);
  if (!lookup) return false;
  const image::Recipe& recipe = batch.outputs().fixed.recipe;
  image::Plan plan;
  try {
    plan = image::make_plan(recipe, upright_size_, image::Random(0));
  } catch (const std::invalid_argument&) {  // An image past the limit may yet be cropped to one within it.
    return false;
  }
  if (!lookup->has_room(plan.passes.back().output_size())) return false;
  if (!fixed_steps_) fixed_steps_.emplace(recipe, context_.isa);
  fixed_steps_->use(recipe);
  needed_ = fixed_steps_->follow(std::move(plan));
  return true;
}

void SampleLoader::plan_outputs(const Batch& batch, size_t slot, size_t done_steps) {
  const std::vector<image::Recipe>& recipes = batch.outputs().recipes;
  for (size_t output = 0; output < recipes.size(); ++output) {
    if (output == transformers_.size()) transformers_.emplace_back(recipes[output], context_.isa);
    transformers_[output].use(recipes[output]);
    const Box box = transformers_[output].follow(batch.plan(slot, output, upright_size_, done_steps));
    needed_ = output == 0 ? box : enclosing(needed_, box);
  }
}

// An image of another size than its batch gets no memory. The consumer sees that from the geometry.
std::span<uint8_t> SampleLoader::place(Batch& batch, size_t slot, size_t output) {
  const image::Transformer& transformer = transformers_[output];
  Geometry geometry{upright_size_, transformer.output_size(), transformer.matrix(),
                    transformer.geometric_steps()};
  const size_t bytes = batch.outputs().recipes[output].output_bytes(geometry.size);
  return batch.place(slot, output, std::move(geometry), bytes, batch.outputs().buffers[output]);
}

void SampleLoader::write(Batch& batch, size_t slot, const image::Planes& stored) {
  // Turning swaps the sides or not, so it also gives the stored size from the upright one.
  const image::Size stored_size = orientation_.upright_size({needed_.width, needed_.height});
  const image::Planes pixels = image::turn(stored, stored_size, orientation_,
                                           simd::kernels_for<image::Kernels>(context_.isa), upright_memory_);
  if (uses_cache_) return write_cached(batch, slot, keep(*batch.cache_lookup(slot), pixels));
  write_outputs(batch, slot, pixels, image::Source::spare);
}

// Room is taken only now, so that a file which does not decode uses up none.
CachedImage SampleLoader::keep(CacheLookup& lookup, const image::Planes& pixels) {
  const image::Size size = fixed_steps_->output_size();
  const std::optional<CachedImage> room = lookup.make_room(size);
  CachedImage cached = room ? *room : CachedImage{{}, image::allocate_planes(uncached_memory_, size), {}};
  cached.source = upright_size_;
  fixed_steps_->run(pixels, {cached.planes.origin[0], static_cast<size_t>(image::kChannels * size.pixels())});
  if (room) lookup.keep(cached);
  return cached;
}

void SampleLoader::write_cached(Batch& batch, size_t slot, const CachedImage& cached) {
  upright_size_ = cached.source;
  plan_outputs(batch, slot, batch.outputs().fixed.recipe.steps.size());
  write_outputs(batch, slot, cached.planes.from(needed_.x, needed_.y), image::Source::shared);
}

// `pixels` start at the corner of what is needed.
void SampleLoader::write_outputs(Batch& batch, size_t slot, const image::Planes& pixels, image::Source use) {
  const Outputs& outputs = batch.outputs();
  for (size_t output = 0; output < outputs.recipes.size(); ++output) {
    image::Transformer& transformer = transformers_[output];
    const std::span<uint8_t> memory = place(batch, slot, output);
    if (memory.empty()) continue;
    const Box box = transformer.needed();
    const bool is_last = output + 1 == outputs.recipes.size();
    transformer.run(pixels.from(box.x - needed_.x, box.y - needed_.y), memory,
                    is_last ? use : image::Source::shared);
  }
}

}  // namespace headrace::pool
