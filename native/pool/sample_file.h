// Reads one sample's file, and notes how long that took. Workers and read-ahead threads both use it.
#pragma once

#include <chrono>

#include "fetch/reader.h"
#include "pool/batch.h"

namespace headrace::pool {

struct SampleFile {
  fetch::Content content;
  Outcome failure;                   // If it has an error, there is no content.
  std::chrono::nanoseconds time{0};  // How long reading took, without `take`.
  bool waited = false;               // Whether the thread slept in that time.
};

// `take` may block. The content is empty if the pixel cache has made reading it needless.
SampleFile read_sample(Batch& batch, size_t slot, fetch::Reader& reader, const fetch::TakeMemory& take);

}  // namespace headrace::pool
