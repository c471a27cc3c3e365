#include "pool/batch.h"

#include <bit>
#include <cerrno>
#include <system_error>

namespace headrace::pool {
namespace {

std::atomic<uint64_t> batches_made{0};

}  // namespace

Outcome failure_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error)) return {"out of memory", ENOMEM};
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  return {error.what(), system ? system->code().value() : 0};
}

Batch::Batch(std::vector<Sample> samples, std::shared_ptr<const void> owner,
             std::shared_ptr<const Outputs> outputs, image::Random random, std::optional<int32_t> mask_fill)
    : samples_(std::move(samples)),
      owner_(std::move(owner)),
      wanted_(std::move(outputs)),
      random_(random),
      mask_fill_(mask_fill),
      number_(batches_made.fetch_add(1, std::memory_order_relaxed)),
      has_files_(std::ranges::any_of(samples_, [](const Sample& each) { return !each.location.content; })),
      outcomes_(samples_.size()),
      placed_bytes_(samples_.size()),
      outputs_(wanted_->recipes.size()),
      unfinished_(samples_.size()) {
  for (Output& output : outputs_) {
    output.geometries.resize(samples_.size());
    if (wanted_->ragged) output.ragged_images.resize(samples_.size());
  }
}

void Batch::use_cache(std::shared_ptr<PixelCache> cache) {
  lookups_.reserve(samples_.size());
  for (const Sample& sample : samples_) lookups_.emplace_back(*cache, wanted_->fixed, sample.location);
  cache_ = std::move(cache);
}

std::optional<size_t> Batch::claim() {
  const size_t slot = claimed_.fetch_add(1, std::memory_order_relaxed);
  return slot < samples_.size() ? std::optional(slot) : std::nullopt;
}

void Batch::cancel() {
  claimed_.store(samples_.size(), std::memory_order_relaxed);
  cancelled_.store(true, std::memory_order_relaxed);
}

image::Plan Batch::plan(size_t slot, size_t output, image::Size size, size_t done_steps) const {
  const image::Recipe& recipe = wanted_->recipes[output];
  const Sample& sample = samples_[slot];
  if (wanted_->call_steps.empty())
    return image::make_plan(recipe, size, random_.fork(sample.key), {output, wanted_->shared_steps},
                            done_steps);
  std::span<const uint64_t> keys = sample.call_keys;
  for (size_t before = 0; before < output; ++before) keys = keys.subspan(wanted_->call_steps[before].size());
  return image::make_plan(recipe, size, wanted_->call_steps[output], keys, done_steps);
}

std::span<uint8_t> Batch::place(size_t slot, size_t output, Geometry geometry, size_t bytes,
                                Buffers& buffers) {
  Output& out = outputs_[output];
  const image::Size size = geometry.size;
  placed_bytes_[slot] += bytes;
  out.geometries[slot] = std::move(geometry);
  if (!out.ragged_images.empty()) {
    // Few sizes make for more reuse, and pages that are never written take no memory.
    out.ragged_images[slot] = buffers.take(std::bit_ceil(bytes));
    return out.ragged_images[slot]->bytes().first(bytes);
  }
  if (!out.allocated.load(std::memory_order_acquire)) {
    const std::lock_guard lock(mutex_);
    if (!out.images) {
      out.images = buffers.take(bytes * samples_.size());
      out.image_size = size;
      out.allocated.store(true, std::memory_order_release);
    }
  }
  if (size != out.image_size) return {};
  return out.images->bytes().subspan(slot * bytes, bytes);
}

void Batch::finish(size_t slot, Outcome outcome) {
  outcomes_[slot] = std::move(outcome);
  if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  {
    const std::lock_guard lock(mutex_);
  }  // The consumer is now either asleep or yet to look.
  done_.notify_all();
}

void Batch::wait_for(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  done_.wait_for(lock, time, [&] { return is_done(); });
}

}  // namespace headrace::pool
