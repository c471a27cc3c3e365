#include "pool/pool.h"

#include <tuple>

namespace headrace::pool {
namespace {

std::shared_ptr<const Outputs> with_buffers(Outputs outputs, size_t spare_buffers) {
  outputs.buffers = {outputs.recipes.size(), spare_buffers};
  return std::make_shared<const Outputs>(std::move(outputs));
}

}  // namespace

Pool::Pool(const Outputs& outputs, simd::Isa isa, size_t workers, size_t spare_buffers, size_t index_bytes)
    : context_(new Context{with_buffers(outputs, spare_buffers),
                           isa,
                           IndexStore(index_bytes),
                           {outputs.recipes.size(), spare_buffers}}) {
  for (size_t i = 0; i < workers; ++i) workers_.push_back(std::make_unique<Worker>(*context_));
}

// A fork may have caught the workers in the middle of anything, so a child leaves their memory alone.
Pool::~Pool() {
  if (!is_inherited()) return;
  for (auto& worker : workers_) std::ignore = worker.release();
  std::ignore = own_loader_.release();
  std::ignore = context_.release();
}

std::shared_ptr<Batch> Pool::submit(std::vector<Sample> samples, std::shared_ptr<const void> owner,
                                    uint64_t seed, uint64_t epoch, std::optional<int32_t> mask_fill) {
  const image::Random random = image::Random(seed).fork(epoch);
  return start(
      std::make_shared<Batch>(std::move(samples), std::move(owner), context_->outputs, random, mask_fill),
      epoch);
}

std::shared_ptr<Batch> Pool::submit(std::vector<Sample> samples, std::shared_ptr<const void> owner,
                                    std::shared_ptr<const Outputs> outputs, uint64_t epoch) {
  return start(std::make_shared<Batch>(std::move(samples), std::move(owner), std::move(outputs),
                                       image::Random(0), std::nullopt),
               epoch);
}

std::shared_ptr<Batch> Pool::start(std::shared_ptr<Batch> batch, uint64_t epoch) {
  if (is_closed()) return batch;
  context_->indexes.note_epoch(epoch);
  const std::lock_guard lock(callers_);
  // Any one worker can load the whole batch, so one that has fallen far behind is left out.
  while (!closed_ && !workers_.empty()) {
    bool offered = false;
    for (const auto& worker : workers_) {
      if (worker->is_full()) continue;
      worker->offer(batch);
      offered = true;
    }
    if (offered) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return batch;
}

void Pool::load_here(Batch& batch, const FallbackDecoder& decode) {
  const std::lock_guard lock(callers_);
  if (!own_loader_) own_loader_ = std::make_unique<SampleLoader>(*context_, own_counters_);
  while (const auto slot = batch.claim()) {
    try {
      if (!own_loader_->load(batch, *slot))
        own_loader_->load_decoded(batch, *slot, decode(own_loader_->file()));
      batch.finish(*slot, {});
    } catch (const std::exception& error) {
      batch.finish(*slot, failure_of(error));
    }
  }
}

void Pool::close() {
  if (is_inherited()) return;
  closed_ = true;
  const std::lock_guard lock(callers_);
  for (const auto& worker : workers_) worker->stop();
  context_->outputs->buffers.close();
  context_->mask_buffers.close();
}

uint64_t Pool::total(Counter counter) const {
  uint64_t sum = 0;
  for (const auto& worker : workers_) sum += worker->counters()[counter].load(std::memory_order_relaxed);
  return sum;
}

}  // namespace headrace::pool
