#include "pool/worker.h"

#include "system/process.h"

namespace headrace::pool {

Worker::Worker(Context& context) : loader_(context, counters_), thread_([this] { run(); }) {}

void Worker::offer(std::shared_ptr<Batch> batch) {
  batches_.push(std::move(batch));
  worker_bell_.ring();
}

void Worker::stop() {
  stopping_ = true;
  worker_bell_.ring();
  fallback_bell_.ring();
  if (thread_.joinable()) thread_.join();
}

void Worker::run() {
  system::become_background_thread("headrace-loader");
  std::shared_ptr<Batch> batch;
  const auto can_claim = [&] { return detours_ < kMaxDetours && (batch || !batches_.empty()); };
  for (;;) {
    worker_bell_.sleep_until([&] { return stopping_ || !decoded_.empty() || can_claim(); });
    if (stopping_) return;
    if (const auto detour = decoded_.pop()) {
      finish(**detour);
    } else if (!batch) {
      batch = *batches_.pop();
    } else if (const auto slot = batch->claim()) {
      load(batch, *slot);
    } else {
      batch.reset();
      loader_.close_archive();
    }
  }
}

void Worker::load(const std::shared_ptr<Batch>& batch, size_t slot) {
  try {
    if (loader_.load(*batch, slot)) return batch->finish(slot, {});
    const std::span<const uint8_t> file = loader_.file();
    undecoded_.push(std::make_unique<Detour>(Detour{batch, slot, {file.begin(), file.end()}, {}, {}}));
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
    Stopwatch watch(counters_);
    try {
      if (detour->batch->mask_fill()) {
        detour->decoded = decode_mask(detour->file);
      } else {
        detour->decoded = decode(detour->file);
      }
    } catch (const std::exception& error) {
      detour->failure = failure_of(error);
    }
    watch.lap(kDecodeNs);
    decoded_.push(std::move(detour));
    worker_bell_.ring();
  }
}

}  // namespace headrace::pool
