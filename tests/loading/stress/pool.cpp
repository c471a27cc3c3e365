#include "pool/pool.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "fetch/many.h"
#include "stress.h"
#include "system/shared_memory.h"

namespace {

std::atomic<bool> reads_wait{false};

}  // namespace

// The linker sends every `pread` here.
extern "C" decltype(pread) __real_pread;
extern "C" ssize_t __wrap_pread(int descriptor, void* into, size_t size, off_t offset) {
  if (reads_wait.load(std::memory_order_relaxed)) usleep(100);
  return __real_pread(descriptor, into, size, offset);
}

namespace headrace::stress {
namespace {

using pool::Batch;
using pool::Pool;
using Paths = std::vector<std::string>;

constexpr image::Size kOutput{8, 8};
constexpr size_t kImageBytes = kOutput.width * kOutput.height * image::kChannels, kBatchSize = 6;

// In Pillow's place. A file is one grey level, and an empty one is no image.
pool::DecodedImage decode_grey(std::span<const uint8_t> file) {
  if (file.empty()) throw std::runtime_error("empty");
  pool::DecodedImage grey{kOutput, {}, {}, {}};
  grey.planes = image::allocate_planes(grey.memory, grey.size);
  std::fill_n(grey.planes.origin[0], kImageBytes, file[0]);
  return grey;
}

// A pool with the threads that Python would give it, and a second output of whole images.
class Served {
 public:
  Served(size_t workers, size_t index_bytes, const std::string& cache)
      : pool({{image::Recipe{{image::Resize{kOutput, image::Filter::bilinear}}, {}}, image::Recipe{}}},
             simd::choose_isa(), workers, 2, index_bytes) {
    if (!cache.empty()) pool.share_indexes(cache);
    for (size_t i = 0; i < workers; ++i)
      fallbacks_.emplace_back([this, i] { pool.serve_fallback(i, decode_grey); });
  }
  ~Served() { pool.close(); }

  Pool pool;

 private:
  std::vector<std::jthread> fallbacks_;
};

std::shared_ptr<Batch> submit(Pool& pool, const Paths& paths, size_t first, size_t count, uint64_t epoch) {
  std::vector<pool::Sample> samples;
  for (size_t i = first; i < first + count; ++i)
    samples.push_back({i % paths.size(), i % paths.size(), {paths[i % paths.size()]}});
  return pool.submit(std::move(samples), nullptr, 0, epoch);
}

// Each slot's pixels or error, or none if the pool closes first. `kept` takes over the buffer.
std::vector<std::string> collect(const Pool& pool, Batch& batch, bool polls,
                                 std::shared_ptr<pool::Buffer>& kept) {
  while (!batch.is_done()) {
    if (pool.is_closed()) return {};
    // Waiting takes a lock, which would hide a fault in the ordering that `is_done` relies on.
    polls ? std::this_thread::sleep_for(std::chrono::microseconds(50))
          : batch.wait_for(std::chrono::milliseconds(1));
  }
  kept = batch.take_images(0);
  std::vector<std::string> results;
  for (const pool::Outcome& outcome : batch.outcomes()) {
    const uint8_t* pixels = outcome.error.empty() ? &kept->bytes()[results.size() * kImageBytes] : nullptr;
    results.push_back(pixels ? std::string(pixels, pixels + kImageBytes) : outcome.error);
  }
  return results;
}

// Keeps three batches in flight, and collects, cancels or just drops each. False if the pool closed first.
bool consume(Pool& pool, const Paths& paths, const std::vector<std::string>& expected, size_t batches,
             std::shared_ptr<pool::Buffer>& kept) {
  std::map<size_t, std::shared_ptr<Batch>> in_flight;
  for (size_t next = 0; next < batches; ++next) {
    in_flight[next] = submit(pool, paths, next, kBatchSize, next / 4);
    if (in_flight.size() < 3) continue;
    const auto oldest = in_flight.extract(in_flight.begin());
    const size_t first = oldest.key();
    if (first % 5 == 3) oldest.mapped()->cancel();
    if (first % 5 >= 3) continue;
    const std::vector<std::string> results = collect(pool, *oldest.mapped(), first % 2, kept);
    if (results.empty()) return false;
    for (size_t slot = 0; slot < kBatchSize; ++slot)
      require(results[slot] == expected[(first + slot) % paths.size()],
              "a slot has what one worker alone gives");
    require(pool.total(pool::kBytesRead) > 0, "the counters can be read meanwhile");
  }
  return true;
}

// More batches than a ring holds, so that `submit` meets full ones.
void flood(Pool& pool, const Paths& paths) {
  for (size_t i = 0; i < 2 * pool::Worker::kMaxBatches; ++i) submit(pool, paths, i, 2, 0);
}

void share_index_memory(Pool& pool) {
  constexpr size_t kBytes = 1 << 16;
  const int memory = system::create_shared_memory("stress", kBytes);
  pool.share_index_memory(memory, kBytes);
  close(memory);
}

void read_together(int rounds) {
  std::vector<int> calls(40), shared(calls.size());
  for (int round = 0; round < rounds; ++round) {
    fetch::for_each_read(calls.size(), [&](size_t i, fetch::Reader&, bool is_shared) {
      if (round % 3 == 0) usleep(200);
      ++calls[i];
      shared[i] += is_shared;
    });
  }
  require(std::ranges::count(calls, rounds) == std::ssize(calls), "each read is made once");
  require(shared.back() > 0, "reads that wait are shared out");
}

// More threads than fit want blocks, of which some are larger than the whole budget.
void share_file_memory(int rounds) {
  constexpr size_t kBudget = 100'000;
  pool::FileMemory memory(kBudget, 1);
  std::atomic<size_t> in_use{0};
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      for (int round = 0; round < rounds; ++round) {
        const size_t size = 1 + (thread + round) % 7 * 20'000;
        const pool::FileMemory::Block block = memory.take(size);
        const size_t others = in_use.fetch_add(size, std::memory_order_relaxed);
        require(others == 0 || others + size <= kBudget, "only a block on its own passes the budget");
        block->bytes()[0] = block->bytes()[size - 1] = 1;
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        in_use.fetch_sub(size, std::memory_order_relaxed);
      }
    });
  }
}

}  // namespace

void pools(int rounds, const std::filesystem::path& folder) {
  Paths paths{folder / "missing.jpg"};
  for (const auto& file : std::filesystem::directory_iterator(folder / "images"))
    paths.push_back(file.path());
  std::shared_ptr<pool::Buffer> kept[3];  // They outlive their pools, and go on other threads.
  Served alone(1, 0, "");
  const auto expected = collect(alone.pool, *submit(alone.pool, paths, 0, paths.size(), 0), false, kept[0]);
  require(alone.pool.total(pool::kFallbacks) > 0, "some files go to the fallback thread");

  for (int round = 0; round < rounds; ++round) {
    reads_wait.store(round % 3 == 0, std::memory_order_relaxed);
    // Two pools fill and read one cache. One has room in memory for all indexes or for a few, and the other
    // for none.
    const std::string cache = folder / ("cache-" + std::to_string(round / 2));
    Served first(1 + round % 4, round % 2 ? 1 << 20 : 600, cache), second(2, 0, cache);
    if (round % 4 == 3) share_index_memory(first.pool);
    const std::jthread until_closed([&] { consume(first.pool, paths, expected, SIZE_MAX, kept[0]); });
    const std::jthread other([&] {
      require(consume(second.pool, paths, expected, 12, kept[1]), "an open pool finishes its batches");
      if (round % 8 == 0) flood(second.pool, paths);
    });
    require(consume(first.pool, paths, expected, 20, kept[2]), "an open pool finishes its batches");
    require(first.pool.total(pool::kIndexed) > 0, "indexes are used again");
    if (round % 3 == 0) require(first.pool.total(pool::kReadAhead) > 0, "files that wait are read ahead");
    if (round % 6 == 0) {  // The readers step back.
      reads_wait.store(false, std::memory_order_relaxed);
      require(consume(first.pool, paths, expected, 40, kept[2]), "an open pool finishes its batches");
    }
    const std::jthread closing_too([&] { first.pool.close(); });
    first.pool.close();
  }
  share_file_memory(rounds);
  read_together(rounds);
}

}  // namespace headrace::stress
