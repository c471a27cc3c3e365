// One batch on its way through the workers.
//
// Every worker is handed every batch and claims its samples one at a time, so a large photo holds up
// one worker and no queue. A slot belongs to whoever claimed it, until the batch is done.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "fetch/location.h"
#include "image/matrix.h"
#include "image/random.h"
#include "pool/outputs.h"

namespace headrace::pool {

struct Sample {
  uint64_t index;  // Its place in the source, which keys its seek index.
  uint64_t key;    // Keys its randomness.
  fetch::Location location;
  std::vector<uint64_t> call_keys = {};  // In place of `key`, for each call of each output.
};

struct Outcome {
  std::string error;     // Empty if it loaded.
  int system_error = 0;  // The errno, if the machine failed and the sample may be good.
};

Outcome failure_of(const std::exception& error);

// How one output of one sample was cut from its image.
struct Geometry {
  image::Size source, size;
  image::Matrix matrix{};  // From the source to the output.
  image::GeometricSteps geometric_steps{};
};

class Batch {
 public:
  // `owner` keeps alive what the locations point to, and may end on any thread.
  // With a `mask_fill`, the samples are masks, and their images are int64.
  Batch(std::vector<Sample> samples, std::shared_ptr<const void> owner,
        std::shared_ptr<const Outputs> outputs, image::Random random, std::optional<int32_t> mask_fill);

  // Before any worker has the batch.
  void use_cache(std::shared_ptr<PixelCache> cache);

  // For workers.

  // The next slot that nobody has. Whoever gets it must `finish` it.
  std::optional<size_t> claim();
  size_t unclaimed() const { return size() - std::min(size(), claimed_.load(std::memory_order_relaxed)); }
  bool is_cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  size_t size() const { return samples_.size(); }
  // Higher for a batch that was made later.
  uint64_t number() const { return number_; }
  // Whether any sample is yet to be read from storage.
  bool has_files() const { return has_files_; }
  const Sample& sample(size_t slot) const { return samples_[slot]; }
  const Outputs& outputs() const { return *wanted_; }
  // Null without a pixel cache.
  CacheLookup* cache_lookup(size_t slot) { return cache_ ? &lookups_[slot] : nullptr; }
  // Draws the random choices of one output of a sample whose image has that size.
  image::Plan plan(size_t slot, size_t output, image::Size size, size_t done_steps = 0) const;
  std::optional<int32_t> mask_fill() const { return mask_fill_; }
  // Notes an image's geometry, and returns the `bytes` where it goes. Unless the batch is ragged, the first
  // to ask sets the size of that output's images, and another size gets no memory.
  std::span<uint8_t> place(size_t slot, size_t output, Geometry geometry, size_t bytes, Buffers& buffers);
  size_t placed_bytes(size_t slot) const { return placed_bytes_[slot]; }
  void finish(size_t slot, Outcome outcome);

  // For the consumer.

  // Samples that no worker has begun stay unloaded, and the batch is never done.
  void cancel();
  void wait_for(std::chrono::milliseconds time);
  // Whether every slot has finished. Only then may the functions below be called.
  bool is_done() const { return unfinished_.load(std::memory_order_acquire) == 0; }
  const std::vector<Outcome>& outcomes() const { return outcomes_; }
  // An output's images in slot order, or null if none loaded. A failed slot holds nothing of meaning.
  std::shared_ptr<Buffer> take_images(size_t output) { return std::move(outputs_.at(output).images); }
  // The same for one image of a ragged batch.
  std::shared_ptr<Buffer> take_image(size_t output, size_t slot) {
    return std::move(outputs_.at(output).ragged_images.at(slot));
  }
  image::Size image_size(size_t output) const { return outputs_.at(output).image_size; }
  // By slot, and all zeros for one that failed.
  const std::vector<Geometry>& geometries(size_t output) const { return outputs_.at(output).geometries; }

 private:
  struct Output {
    std::atomic<bool> allocated{false};
    std::shared_ptr<Buffer> images;
    image::Size image_size;
    std::vector<std::shared_ptr<Buffer>> ragged_images;  // By slot, and empty unless the batch is ragged.
    std::vector<Geometry> geometries;
  };

  const std::vector<Sample> samples_;
  const std::shared_ptr<const void> owner_;
  const std::shared_ptr<const Outputs> wanted_;
  const image::Random random_;
  const std::optional<int32_t> mask_fill_;
  const uint64_t number_;
  const bool has_files_;
  std::shared_ptr<PixelCache> cache_;
  std::vector<CacheLookup> lookups_;
  std::vector<Outcome> outcomes_;
  std::vector<size_t> placed_bytes_;  // By slot, for all outputs.
  std::vector<Output> outputs_;
  std::atomic<size_t> claimed_{0}, unfinished_;
  std::atomic<bool> cancelled_{false};

  // Taken for the first image and the last, not for each.
  std::mutex mutex_;
  std::condition_variable done_;
};

}  // namespace headrace::pool
