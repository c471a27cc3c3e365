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
      waiter_(read_ahead_->waiter(number)),
      loader_(*context_, counters_) {}

void Worker::offer(std::shared_ptr<Batch> batch) {
  batches_.push(std::move(batch));
  waiter_.wakeup.notify();
}

void Worker::stop() {
  stopping_ = true;
  waiter_.wakeup.notify();
  fallback_wakeup_.notify();
}

void Worker::run() {
  std::shared_ptr<Batch> batch;
  for (;;) {
    sleep_until_needed(batch != nullptr);
    if (stopping_) return;
    if (const auto job = decoded_.pop()) {
      finish(**job);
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
  waiter_.wakeup.sleep_until([&] {
    waiter_.wants_file = wants_work();  // Again each time, since the file that woke it may be gone.
    return is_needed();
  });
  waiter_.wants_file = false;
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
    undecoded_.push(
        std::make_unique<FallbackJob>(FallbackJob{batch, slot, {bytes.begin(), bytes.end()}, {}, {}}));
    ++fallback_jobs_;
    fallback_wakeup_.notify();
  } catch (const std::exception& error) {
    batch->finish(slot, failure_of(error));
  }
}

void Worker::finish(FallbackJob& job) {
  --fallback_jobs_;
  Outcome outcome = std::move(job.failure);
  if (outcome.error.empty()) {
    try {
      std::visit([&](const auto& each) { loader_.load_decoded(*job.batch, job.slot, each); }, job.decoded);
      ++counters_[kFallbacks];
      last_work_ = {job.time, job.batch->placed_bytes(job.slot)};
    } catch (const std::exception& error) {
      outcome = failure_of(error);
    }
  }
  job.batch->finish(job.slot, std::move(outcome));
}

void Worker::serve_fallback(const FallbackDecoder& decode, const MaskDecoder& decode_mask) {
  for (;;) {
    fallback_wakeup_.sleep_until([&] { return stopping_ || !undecoded_.empty(); });
    if (stopping_) return;
    std::unique_ptr<FallbackJob> job = *undecoded_.pop();
    const auto since = now();
    try {
      if (job->batch->mask_fill()) {
        job->decoded = decode_mask(job->file);
      } else {
        job->decoded = decode(job->file);
      }
    } catch (const std::exception& error) {
      job->failure = failure_of(error);
    }
    job->time = now() - since;
    counters_[kDecodeNs] += job->time.count();
    decoded_.push(std::move(job));
    waiter_.wakeup.notify();
  }
}

}  // namespace headrace::pool
