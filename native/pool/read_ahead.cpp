#include "pool/read_ahead.h"

#include <algorithm>

#include "simd/sizes.h"

namespace headrace::pool {
namespace {

constexpr size_t kBytesPerWorker = size_t{8} << 20, kBaseBytes = size_t{8} << 20;
// For the outputs of the samples that are submitted early. They take it only if the consumer falls behind.
constexpr size_t kOutputBytesPerWorker = size_t{16} << 20;
constexpr size_t kReadersPerWorker = 64, kMaxReaders = 256;
// Each reader has a file open, and the rest of the program needs descriptors too.
constexpr size_t kDescriptorsPerReader = 8;
// Readers for this many times the average need, since reads vary and batches come in bursts.
constexpr size_t kHeadroom = 2;
constexpr size_t kReadyPerWorker = 4;
// So many reads in a row that do not wait end the reading ahead, or two batches of them if that is more.
constexpr size_t kQuietReads = 128;
constexpr std::chrono::seconds kIdleTime{2};

void add_to_average(ReadAhead::Time& average, ReadAhead::Time latest) { average += (latest - average) / 32; }

}  // namespace

ReadAhead::ReadAhead(size_t workers)
    : max_readers_(std::min(
          {kReadersPerWorker * workers, kMaxReaders, system::max_open_files() / kDescriptorsPerReader})),
      memory_(kBaseBytes + kBytesPerWorker * workers, workers + 1),
      waiters_(workers) {}

void ReadAhead::start(Time read, Work work) {
  const std::lock_guard lock(mutex_);
  if (is_on_ || stopped_) return;
  read_time_ = read;
  work_time_ = work.time;
  output_bytes_ = work.output_bytes;
  quiet_reads_ = 0;
  is_on_ = true;
}

bool ReadAhead::add(const std::shared_ptr<Batch>& batch) {
  std::unique_lock lock(mutex_);
  if (stopped_) return false;
  const auto place = std::ranges::lower_bound(batches_, batch->number(), {}, &Batch::number);
  if (place != batches_.end() && *place == batch) return true;
  batches_.insert(place, batch);
  size_t calls = wake_readers();
  if (awake_ + asleep_ == 0 && !batches_.empty()) {  // No thread could be started.
    batches_.clear();
    return is_on_ = false;
  }
  lock.unlock();
  while (calls--) called_.notify_one();
  return true;
}

// Little's law: the reads in flight are their time multiplied by the rate at which the workers use files.
size_t ReadAhead::reads_in_flight() const {
  return waiters_.size() * read_time_ / std::max(work_time_, Time(1));
}

size_t ReadAhead::wanted_readers() const {
  return std::min(kHeadroom * reads_in_flight() + waiters_.size(), max_readers_);
}

// Being read, or ready. Going further into a large batch would hide no more, and would cool the caches.
size_t ReadAhead::wanted_files() const { return wanted_readers() + kReadyPerWorker * waiters_.size(); }

size_t ReadAhead::room() const { return wanted_files() - std::min(wanted_files(), reading_ + ready_.size()); }

size_t ReadAhead::samples_ahead() {
  if (!is_on_) return 0;
  const std::lock_guard lock(mutex_);
  const size_t affordable = kOutputBytesPerWorker * waiters_.size() / std::max<size_t>(output_bytes_, 1);
  return std::min({reads_in_flight(), max_readers_, affordable});
}

size_t ReadAhead::unclaimed() {
  while (!batches_.empty() && batches_.front()->unclaimed() == 0) batches_.pop_front();
  size_t count = 0;
  for (size_t i = 0; i < batches_.size() && count < max_readers_; ++i) count += batches_[i]->unclaimed();
  return count;
}

// Starts threads if too few sleep. Returns how many sleepers to notify, which is best done after the lock.
size_t ReadAhead::wake_readers() {
  const size_t wanted = std::min(wanted_readers(), reading_ + std::min(room(), unclaimed()));
  const size_t calls = std::min(wanted - std::min(wanted, awake_), asleep_);
  asleep_ -= calls;
  awake_ += calls;
  calls_ += calls;
  try {
    for (; awake_ < wanted; ++awake_) threads_.start([self = shared_from_this()] { self->serve(); });
  } catch (const std::exception&) {  // Those that there are will do.
  }
  return calls;
}

void ReadAhead::serve() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const auto has_work = [&] {
      return !stopped_ && awake_ <= wanted_readers() && room() > 0 && unclaimed() > 0;
    };
    if (has_work()) {
      fetch::Reader reader;
      while (has_work()) read_next(lock, reader);
      ++reading_;  // Closing an archive may wait too.
      lock.unlock();
      reader.close();
      lock.lock();
      --reading_;
      continue;
    }
    --awake_;
    ++asleep_;
    // While slots are unclaimed it stays, since a later attempt to start a thread may fail.
    while (!called_.wait_for(lock, kIdleTime, [&] { return calls_ > 0 || stopped_; }) && unclaimed() > 0)
      continue;
    if (calls_ == 0) {
      if (--asleep_ + awake_ == 0) memory_.free_spares();
      return;
    }
    --calls_;
  }
}

void ReadAhead::read_next(std::unique_lock<std::mutex>& lock, fetch::Reader& reader) {
  std::list<Ready> one;  // Made first, so that nothing can fail once a slot is claimed.
  Ready& ready = one.emplace_back(Ready{batches_.front(), 0, {}, {nullptr, {}}});
  const std::optional<size_t> slot = ready.batch->claim();
  if (!slot) return;
  ++reading_;
  size_t calls = wake_readers();
  lock.unlock();
  while (calls--) called_.notify_one();

  ready.slot = *slot;
  ready.file = read_sample(*ready.batch, *slot, reader, [&](size_t size, size_t deflated_size) {
    const size_t packed_start = size + simd::kSlack;
    ready.memory = memory_.take(packed_start + deflated_size + simd::kSlack);
    const std::span<uint8_t> bytes = ready.memory->bytes();
    return fetch::Memory{bytes.first(size), bytes.subspan(packed_start, deflated_size)};
  });

  lock.lock();
  --reading_;
  if (stopped_) return;
  note(ready);
  const auto is_not_newer = [&](const Ready& each) { return each.batch->number() <= ready.batch->number(); };
  ready_.splice(std::find_if(ready_.rbegin(), ready_.rend(), is_not_newer).base(), one);
  has_ready_ = true;
  lock.unlock();
  wake_worker();
  lock.lock();
}

void ReadAhead::note(const Ready& ready) {
  add_to_average(read_time_, ready.file.time);
  quiet_reads_ = ready.file.waited ? 0 : quiet_reads_ + 1;
  if (quiet_reads_ > std::max(kQuietReads, 2 * ready.batch->size())) is_on_ = false;
}

void ReadAhead::wake_worker() {
  const size_t first = next_waiter_++;
  for (size_t i = 0; i < waiters_.size(); ++i) {
    Waiter& waiter = waiters_[(first + i) % waiters_.size()];
    if (waiter.wants_file && waiter.wants_file.exchange(false)) return waiter.wakeup.notify();
  }
}

std::optional<ReadAhead::Ready> ReadAhead::take_ready(Work last_work) {
  if (!has_ready_) return std::nullopt;
  std::unique_lock lock(mutex_);
  if (ready_.empty()) return std::nullopt;
  if (last_work.time > Time(0)) add_to_average(work_time_, last_work.time);
  output_bytes_ = std::max(last_work.output_bytes, output_bytes_ - output_bytes_ / 32);
  std::optional<Ready> ready = std::move(ready_.front());
  ready_.pop_front();
  has_ready_ = !ready_.empty();
  // A little room is left to the readers that are about to finish, which saves waking others.
  size_t calls = ready_.empty() || room() > wanted_files() / 4 ? wake_readers() : 0;
  lock.unlock();
  while (calls--) called_.notify_one();
  return ready;
}

void ReadAhead::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  memory_.close();
  is_on_ = has_ready_ = false;
  batches_.clear();
  ready_.clear();
  called_.notify_all();
}

}  // namespace headrace::pool
