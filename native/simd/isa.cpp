#include "simd/isa.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace headrace::simd {
namespace {

constexpr std::array<std::string_view, 4> kNames{"scalar", "avx2", "avx512", "neon"};  // In the order of Isa.

Isa best_isa() {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  return !avx2 ? Isa::scalar : __builtin_cpu_supports("avx512f") ? Isa::avx512 : Isa::avx2;
#elif defined(__aarch64__)
  return Isa::neon;
#else
  return Isa::scalar;
#endif
}

}  // namespace

Isa choose_isa(Isa widest) {
  const auto narrowed = [&](Isa isa) { return isa == Isa::avx512 ? widest : isa; };
  const Isa best = best_isa();
  const char* setting = std::getenv("HEADRACE_ISA");
  const std::string wanted = setting ? setting : "";
  if (wanted.empty() || wanted == name(best)) return narrowed(best);
  if (wanted == name(Isa::scalar)) return Isa::scalar;
  if (wanted == name(Isa::avx2) && best == Isa::avx512) return Isa::avx2;

  const bool known = std::ranges::find(kNames, wanted) != kNames.end();
  throw std::invalid_argument("HEADRACE_ISA=" + wanted +
                              (known ? ": this CPU lacks it" : ": not one of scalar, avx2, avx512 and neon") +
                              "; unset it to use " + std::string(name(narrowed(best))));
}

std::string_view name(Isa isa) { return kNames[static_cast<size_t>(isa)]; }

}  // namespace headrace::simd
