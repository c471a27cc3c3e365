// Many reads for one caller, who waits for them all: in turn while files are cached, and together if not.
#pragma once

#include <functional>

#include "fetch/reader.h"

namespace headrace::fetch {

// Calls `step` once with each number below `count`. `is_shared` says whether several threads are at it.
// `step` must not throw. The calling thread remembers for its next call whether reads waited.
void for_each_read(size_t count, const std::function<void(size_t, Reader&, bool is_shared)>& step);

}  // namespace headrace::fetch
