#include "pool/sample_file.h"

#include "system/waits.h"

namespace headrace::pool {

SampleFile read_sample(Batch& batch, size_t slot, fetch::Reader& reader, const fetch::TakeMemory& take) {
  SampleFile file;
  system::WaitMeter meter;
  const auto take_untimed = [&](size_t size, size_t deflated_size) {
    const std::chrono::nanoseconds before = meter.elapsed();
    file.waited = meter.has_waited();
    const fetch::Memory memory = take(size, deflated_size);
    if (meter.elapsed() - before >= system::kShortestWait) {  // Else it is not worth the calls to the system.
      file.time = before;
      meter = {};
    }
    return memory;
  };
  try {
    CacheLookup* lookup = batch.cache_lookup(slot);
    if (const auto stamp = lookup ? lookup->find_unread(reader) : std::nullopt) {
      file.content.stamp = stamp;
    } else {
      file.content = reader.read(batch.sample(slot).location, std::cref(take_untimed));
      if (lookup) lookup->find_by(file.content);
    }
  } catch (const std::exception& error) {
    file.failure = failure_of(error);
  }
  file.time += meter.elapsed();
  file.waited = file.waited || meter.has_waited();
  return file;
}

}  // namespace headrace::pool
