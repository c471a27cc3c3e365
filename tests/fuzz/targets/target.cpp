// libFuzzer's entry points. One program holds all targets, since linking a sanitized one is slow.
#include "target.h"

#include <map>
#include <span>

namespace headrace::fuzz {
namespace {

auto& targets() {
  static std::map<std::string_view, void (*)(Input&)> by_name;
  return by_name;
}

void (*chosen)(Input&) = nullptr;

}  // namespace

Target::Target(std::string_view name, void (*run)(Input&)) { targets()[name] = run; }

// libFuzzer leaves flags with two dashes to the program.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  constexpr std::string_view kFlag = "--target=";
  for (const std::string_view argument : std::span(*arguments, *count)) {
    if (argument.starts_with(kFlag)) chosen = targets()[argument.substr(kFlag.size())];
  }
  require(chosen, "--target=NAME names a target");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input(data, size);
  chosen(input);
  return 0;
}

}  // namespace headrace::fuzz
