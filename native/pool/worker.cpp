#include "pool/worker.h"

#include <bit>
#include <utility>

namespace headrace::pool {
namespace {

// Of a worker's last 64 reads. Fewer may be chance, such as a page fault that met a lock.
constexpr int kTellingWaits = 3;

std::chrono::steady_clock::time_point now() { return std::chrono::steady_clock::now(); }

}  // namespace

Worker::Worker(std::shared_ptr<Context> context, std::shared_ptr<ReadAhead> read_ahead, size_t number)
    : context_(std::move(context)),
      read_ahead_(std::move(read_ahead)),
      seat_(read_ahead_->seat(number)),
      loader_(*context_, counters_) {}

void Worker::offer(std::shared_ptr<Batch> batch) {
  batches_.push(std::move(batch));
  seat_.bell.ring();
}

void Worker::stop() {
  stopping_ = true;
  seat_.bell.ring();
  fallback_bell_.ring();
}

void Worker::run() {
  std::shared_ptr<Batch> batch;
  for (;;) {
    sleep_until_needed(batch != nullptr);
    if (stopping_) return;
    if (const auto detour = decoded_.pop()) {
      finish(**detour);
    } else if (batch && read_ahead_->adopt(batch)) {
      batch.reset();
      loader_.stop_reading();
    } else if (!batch && !batches_.empty()) {
      batch = *batches_.pop();
    } else if (const auto ready = read_ahead_->take_ready(last_work_)) {
      load_ready(*ready);
    } else if (const auto slot = batch ? batch->claim() : std::nullopt) {
      read_and_load(batch, *slot);
    } else {
      batch.reset();
      loader_.close_archive();
    }
  }
}

void Worker::sleep_until_needed(bool has_batch) {
  const auto is_needed = [&] {
    if (stopping_ || !decoded_.empty()) return true;
    return wants_work() && (has_batch || !batches_.empty() || read_ahead_->has_ready());
  };
  if (is_needed()) return;
  const auto since = now();
  seat_.bell.sleep_until([&] {
    seat_.wants_file = wants_work();  // Again each time, since the file that woke it may be gone.
    return is_needed();
  });
  seat_.wants_file = false;
  last_sleep_ = wants_work() ? now() - since : ReadAhead::Time(0);
}

void Worker::read_and_load(const std::shared_ptr<Batch>& batch, size_t slot) {
  const SampleFile file = loader_.read(*batch, slot);
  if (stopping_) return;
  load(batch, slot, file);
  if (!file.content.stamp && file.failure.error.empty()) return;  // It was in memory.
  recent_waits_ = recent_waits_ << 1 | file.waited;
  if (std::popcount(recent_waits_) < kTellingWaits) return;
  recent_waits_ = 0;
  read_ahead_->start(file.time, last_work_);
}

void Worker::load_ready(const ReadAhead::Ready& ready) {
  if (ready.batch->is_cancelled()) return;
  ++counters_[kReadAhead];
  // Reading cost this worker only the time that it slept while the file was on its way.
  counters_[kReadNs] += std::min(std::exchange(last_sleep_, {}), ready.file.time).count();
  load(ready.batch, ready.slot, ready.file);
}

void Worker::load(const std::shared_ptr<Batch>& batch, size_t slot, const SampleFile& file) {
  if (!file.failure.error.empty()) return batch->finish(slot, file.failure);
  const auto since = now();
  try {
    if (loader_.load(*batch, slot, file.content)) {
      last_work_ = {now() - since, batch->placed_bytes(slot)};
      return batch->finish(slot, {});
    }
    const std::span<const uint8_t> bytes = file.content.bytes;
    undecoded_.push(std::make_unique<Detour>(Detour{batch, slot, {bytes.begin(), bytes.end()}, {}, {}}));
    ++detours_;
    fallback_bell_.ring();
  } catch (const std::exception& error) {
    batch->finish(slot, failure_of(error));
  }
}

void Worker::finish(Detour& detour) {
  --detours_;
  Outcome outcome = std::move(detour.failure);
  if (outcome.error.empty()) {
    try {
      std::visit([&](const auto& each) { loader_.load_decoded(*detour.batch, detour.slot, each); },
                 detour.decoded);
      ++counters_[kFallbacks];
      last_work_ = {detour.time, detour.batch->placed_bytes(detour.slot)};
    } catch (const std::exception& error) {
      outcome = failure_of(error);
    }
  }
  detour.batch->finish(detour.slot, std::move(outcome));
}

void Worker::serve_fallback(const FallbackDecoder& decode, const MaskDecoder& decode_mask) {
  for (;;) {
    fallback_bell_.sleep_until([&] { return stopping_ || !undecoded_.empty(); });
    if (stopping_) return;
    std::unique_ptr<Detour> detour = *undecoded_.pop();
    const auto since = now();
    try {
      if (detour->batch->mask_fill()) {
        detour->decoded = decode_mask(detour->file);
      } else {
        detour->decoded = decode(detour->file);
      }
    } catch (const std::exception& error) {
      detour->failure = failure_of(error);
    }
    detour->time = now() - since;
    counters_[kDecodeNs] += detour->time.count();
    decoded_.push(std::move(detour));
    seat_.bell.ring();
  }
}

}  // namespace headrace::pool
