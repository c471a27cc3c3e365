#include "pool/pool.h"

#include <tuple>

namespace headrace::pool {

Pool::Pool(const Outputs& outputs, simd::Isa isa, size_t workers, size_t spare_buffers, size_t index_bytes)
    : context_(new Context{outputs,
                           isa,
                           IndexStore(index_bytes),
                           {outputs.recipes.size(), spare_buffers},
                           {outputs.recipes.size(), spare_buffers}}) {
  for (size_t i = 0; i < workers; ++i) workers_.push_back(std::make_unique<Worker>(*context_));
}

// A fork may have caught the workers in the middle of anything, so a child leaves their memory alone.
Pool::~Pool() {
  if (!is_inherited()) return;
  for (auto& worker : workers_) std::ignore = worker.release();
  std::ignore = context_.release();
}

std::shared_ptr<Batch> Pool::submit(std::vector<Sample> samples, std::shared_ptr<const void> owner,
                                    uint64_t seed, uint64_t epoch, std::optional<int32_t> mask_fill) {
  const auto batch =
      std::make_shared<Batch>(std::move(samples), std::move(owner), context_->outputs.recipes.size(),
                              context_->outputs.ragged, image::Random(seed).fork(epoch), mask_fill);
  if (is_closed()) return batch;
  context_->indexes.note_epoch(epoch);
  const std::lock_guard lock(callers_);
  // Any one worker can load the whole batch, so one that has fallen far behind is left out.
  while (!closed_) {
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

void Pool::close() {
  if (is_inherited()) return;
  closed_ = true;
  const std::lock_guard lock(callers_);
  for (const auto& worker : workers_) worker->stop();
  context_->image_buffers.close();
  context_->mask_buffers.close();
}

uint64_t Pool::total(Counter counter) const {
  uint64_t sum = 0;
  for (const auto& worker : workers_) sum += worker->counters()[counter].load(std::memory_order_relaxed);
  return sum;
}

}  // namespace headrace::pool
