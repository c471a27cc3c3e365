// What storage gives for one sample. Workers and reader threads get it in the same way.
#pragma once

#include <chrono>

#include "fetch/reader.h"
#include "pool/batch.h"

namespace headrace::pool {

struct SampleFile {
  fetch::Content content;
  Outcome failure;                   // If it has an error, there is no content.
  std::chrono::nanoseconds time{0};  // That reading took, without `take`.
  bool waited = false;               // Whether the thread slept in that time.
};

// `take` may block. The content is empty if the pixel cache has made reading it needless.
SampleFile read_sample(Batch& batch, size_t slot, fetch::Reader& reader, const fetch::TakeMemory& take);

}  // namespace headrace::pool
