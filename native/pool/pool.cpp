#include "pool/pool.h"

#include <tuple>

#include "image/recipe_traits.h"

namespace headrace::pool {
namespace {

constexpr std::chrono::seconds kTimeToEnd{1};

std::shared_ptr<const Outputs> completed(Outputs outputs, size_t spare_buffers) {
  const image::Recipe& first = outputs.recipes.front();
  outputs.fixed = {
      image::fixed_start(first, outputs.recipes.size() > 1 ? outputs.shared_steps : first.steps.size())};
  outputs.buffers = {outputs.recipes.size(), spare_buffers};
  return std::make_shared<const Outputs>(std::move(outputs));
}

}  // namespace

Pool::Pool(const Outputs& outputs, simd::Isa isa, size_t workers, size_t spare_buffers, size_t index_bytes)
    : context_(new Context{completed(outputs, spare_buffers),
                           isa,
                           IndexStore(index_bytes),
                           {outputs.recipes.size(), spare_buffers}}),
      read_ahead_(std::make_shared<ReadAhead>(workers)) {
  try {
    for (size_t i = 0; i < workers; ++i) {
      workers_.push_back(std::make_shared<Worker>(context_, read_ahead_, i));
      threads_.start([worker = workers_.back()] { worker->run(); });
    }
  } catch (...) {
    close();
    throw;
  }
}

// A fork may have caught the threads in the middle of anything, so a child leaves their memory alone.
Pool::~Pool() {
  close();
  if (!is_inherited()) return;
  std::ignore = new std::tuple(context_, read_ahead_, workers_, threads_, std::move(own_loader_));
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
  if (context_->pixel_cache && !batch->mask_fill()) batch->use_cache(context_->pixel_cache);
  context_->indexes.note_epoch(epoch);
  if (read_ahead_->adopt(batch)) return batch;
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
  const std::lock_guard lock(own_loader_mutex_);
  if (!own_loader_) own_loader_ = std::make_unique<SampleLoader>(*context_, own_counters_);
  while (const auto slot = batch.claim()) {
    try {
      const SampleFile file = own_loader_->read(batch, *slot);
      if (file.failure.error.empty() && !own_loader_->load(batch, *slot, file.content))
        own_loader_->load_decoded(batch, *slot, decode(file.content.bytes));
      batch.finish(*slot, file.failure);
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
  read_ahead_->stop();
  if (!deadline_) deadline_ = std::chrono::steady_clock::now() + kTimeToEnd;
  threads_.wait_until(*deadline_);
  read_ahead_->wait_until(*deadline_);
  context_->outputs->buffers.close();
  context_->mask_buffers.close();
  if (context_->pixel_cache) context_->pixel_cache->clear();
}

uint64_t Pool::total(Counter counter) const {
  uint64_t sum = 0;
  for (const auto& worker : workers_) sum += worker->counters()[counter].load(std::memory_order_relaxed);
  return sum;
}

}  // namespace headrace::pool
