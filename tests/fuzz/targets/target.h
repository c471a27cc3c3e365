// What the fuzz targets share. A target takes its choices from the end of the input, and its file from the
// start, so a seed is an ordinary file with a few bytes after it.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace headrace::fuzz {

using Bytes = std::vector<uint8_t>;
using Input = FuzzedDataProvider;

// Defining one makes `fuzz --target=NAME` run it.
struct Target {
  Target(std::string_view name, void (*run)(Input&));
};

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", what);
  std::abort();
}

}  // namespace headrace::fuzz
