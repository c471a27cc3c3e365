// Each part drives one kind of shared state from several threads, and aborts on a wrong result.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace headrace::stress {

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", what);
  std::abort();
}

void rings(int rounds);
void thread_pools(int rounds);
// `folder` has the images in `images/`, and gets an index cache.
void pools(int rounds, const std::filesystem::path& folder);

}  // namespace headrace::stress
