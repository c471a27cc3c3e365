// The worker threads of one loader, which read, decode and transform the batches that are submitted to it.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "pool/worker.h"
#include "system/process.h"

namespace headrace::pool {

class Pool {
 public:
  // Keeps up to `spare_buffers` released batches for reuse, and up to `index_bytes` of seek indexes.
  Pool(const Outputs& outputs, simd::Isa isa, size_t workers, size_t spare_buffers, size_t index_bytes);
  ~Pool();

  // Shares seek indexes with other pools through a folder. Call it before any `submit`.
  void share_indexes(const std::string& folder) { context_->indexes.share_through(folder); }
  // Keeps them in a file that other pools have open too. Call it before any `submit`.
  void share_index_memory(int descriptor, size_t size) { context_->indexes.share_memory(descriptor, size); }

  // Keeps up to that many bytes of images after their fixed steps. Call it before any `submit`.
  void keep_pixels(size_t max_bytes) { context_->pixel_cache = std::make_shared<PixelCache>(max_bytes); }

  // Starts loading. `seed`, `epoch` and a sample's key decide its augmentation. Any thread may call it.
  // With a `mask_fill` the samples are masks, which move as the images of the same keys do.
  std::shared_ptr<Batch> submit(std::vector<Sample> samples, std::shared_ptr<const void> owner, uint64_t seed,
                                uint64_t epoch, std::optional<int32_t> mask_fill = {});
  // The same with outputs of the batch's own. Its samples have `call_keys`.
  std::shared_ptr<Batch> submit(std::vector<Sample> samples, std::shared_ptr<const void> owner,
                                std::shared_ptr<const Outputs> outputs, uint64_t epoch);

  // A pool without workers only makes batches. This loads one, on the caller's thread.
  void load_here(Batch& batch, const FallbackDecoder& decode);

  // Each worker needs one thread to call this. It returns on `close`.
  void serve_fallback(size_t worker, const FallbackDecoder& decode, const MaskDecoder& decode_mask = {}) {
    workers_.at(worker)->serve_fallback(decode, decode_mask);
  }

  // Ends the threads. Batches that are not done never will be. A thread that storage does not answer is left
  // behind after a second, and ends when its call returns.
  void close();
  // A forked child has none of the threads, so there the pool counts as closed.
  bool is_closed() const { return closed_ || is_inherited(); }

  const Context& context() const { return *context_; }
  // How many samples should be submitted besides those that the workers are at, to hide storage's latency.
  size_t samples_ahead() const { return is_closed() ? 0 : read_ahead_->samples_ahead(); }
  uint64_t total(Counter counter) const;

 private:
  std::shared_ptr<Batch> start(std::shared_ptr<Batch> batch, uint64_t epoch);
  bool is_inherited() const { return process_ != system::process_id(); }

  const int process_ = system::process_id();
  std::shared_ptr<Context> context_;
  std::shared_ptr<ReadAhead> read_ahead_;
  std::vector<std::shared_ptr<Worker>> workers_;
  system::ThreadGroup threads_{"headrace-loader"};
  Counters own_counters_{};
  std::unique_ptr<SampleLoader> own_loader_;  // For `load_here`.
  std::mutex own_loader_mutex_;
  std::mutex callers_;  // Makes all callers one producer. Workers never take it.
  std::atomic<bool> closed_{false};
  std::optional<std::chrono::steady_clock::time_point> deadline_;  // For the threads, from the first `close`.
};

}  // namespace headrace::pool
