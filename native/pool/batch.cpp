#include "pool/batch.h"

namespace headrace::pool {

Batch::Batch(std::vector<Sample> samples, std::shared_ptr<const void> owner, image::Random random)
    : samples_(std::move(samples)),
      owner_(std::move(owner)),
      random_(random),
      outcomes_(samples_.size()),
      unfinished_(samples_.size()) {}

std::optional<size_t> Batch::claim() {
  const size_t slot = claimed_.fetch_add(1, std::memory_order_relaxed);
  return slot < samples_.size() ? std::optional(slot) : std::nullopt;
}

std::span<uint8_t> Batch::memory_for(size_t slot, image::Size size, const image::Recipe& recipe,
                                     Buffers& buffers) {
  const size_t bytes = recipe.output_bytes(size);
  if (!allocated_.load(std::memory_order_acquire)) {
    const std::lock_guard lock(mutex_);
    if (!images_) {
      images_ = buffers.take(bytes * samples_.size());
      image_size_ = size;
      allocated_.store(true, std::memory_order_release);
    }
  }
  return size == image_size_ ? images_->bytes().subspan(slot * bytes, bytes) : std::span<uint8_t>();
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
