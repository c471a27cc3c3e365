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
  if (!avx2) return Isa::scalar;
  return __builtin_cpu_supports("avx512f") ? Isa::avx512 : Isa::avx2;
#elif defined(__aarch64__)
  return Isa::neon;
#else
  return Isa::scalar;
#endif
}

// The features of FLAGS_avx512_pixels in CMakeLists.txt.
bool has_avx512_for_pixels() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
         __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

}  // namespace

Isa choose_isa(Data data) {
  const auto narrowed = [&](Isa isa) {
    return isa == Isa::avx512 && data == Data::pixels && !has_avx512_for_pixels() ? Isa::avx2 : isa;
  };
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
