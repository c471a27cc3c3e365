// A native thread and its three rings, each with one producer and one consumer:
//
//   consumer --batches--> worker --undecoded--> fallback thread --decoded--> worker
//
// The fallback thread is the caller's. It decodes what the codecs decline, and may hold Python's
// GIL to do so; the worker never does, and goes on with other samples meanwhile.
//
// A worker reads its own files until they make it wait. Then it gets them from a ReadAhead.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "pool/read_ahead.h"
#include "pool/ring.h"
#include "pool/sample_loader.h"
#include "system/wakeup.h"

namespace headrace::pool {

// Throws a std::exception that says why the bytes are no image, or std::bad_alloc or std::system_error.
using FallbackDecoder = std::function<DecodedImage(std::span<const uint8_t> file)>;
using MaskDecoder = std::function<DecodedMask(std::span<const uint8_t> file)>;

class Worker {
 public:
  static constexpr size_t kMaxBatches = 128;

  Worker(std::shared_ptr<Context> context, std::shared_ptr<ReadAhead> read_ahead, size_t number);

  // Makes the calling thread the worker, until `stop`.
  void run();

  // For one thread at a time.
  bool is_full() const { return batches_.full(); }
  void offer(std::shared_ptr<Batch> batch);

  // Makes the calling thread this worker's fallback thread, until `stop`.
  void serve_fallback(const FallbackDecoder& decode, const MaskDecoder& decode_mask);

  // Both threads end after their current sample.
  void stop();

  const Counters& counters() const { return counters_; }

 private:
  // Enough to keep the fallback thread busy, and too few to take a whole batch away from the other workers.
  static constexpr size_t kMaxFallbackJobs = 2;

  // A sample on its way to the fallback thread and back.
  struct FallbackJob {
    std::shared_ptr<Batch> batch;
    size_t slot;
    std::vector<uint8_t> file;
    std::variant<DecodedImage, DecodedMask> decoded;
    Outcome failure;
    ReadAhead::Time time{0};  // How long decoding took.
  };

  bool wants_work() const { return fallback_jobs_ < kMaxFallbackJobs; }
  void sleep_until_needed(bool has_batch);
  void read_and_load(const std::shared_ptr<Batch>& batch, size_t slot);
  void load_ready(const ReadAhead::Ready& ready);
  void load(const std::shared_ptr<Batch>& batch, size_t slot, const SampleFile& file);
  void finish(FallbackJob& job);

  const std::shared_ptr<Context> context_;
  const std::shared_ptr<ReadAhead> read_ahead_;
  ReadAhead::Waiter& waiter_;
  Ring<std::shared_ptr<Batch>, kMaxBatches> batches_;
  Ring<std::unique_ptr<FallbackJob>, kMaxFallbackJobs> undecoded_, decoded_;
  system::Wakeup fallback_wakeup_;
  std::atomic<bool> stopping_{false};
  Counters counters_{};

  // Only the worker's own thread uses these.
  SampleLoader loader_;
  size_t fallback_jobs_ = 0;
  uint64_t recent_waits_ = 0;  // A bit for each of its own last reads.
  ReadAhead::Work last_work_;
  ReadAhead::Time last_sleep_{0};
};

}  // namespace headrace::pool
