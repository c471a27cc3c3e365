#include "simd/isa.h"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace headrace::simd {
namespace {

Isa best_isa() {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  return avx2 ? Isa::avx2 : Isa::scalar;
#elif defined(__aarch64__)
  return Isa::neon;
#else
  return Isa::scalar;
#endif
}

bool has_avx512() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

}  // namespace

Isa choose_isa() {
  const Isa best = best_isa();
  const char* setting = std::getenv("HEADRACE_ISA");
  const std::string wanted = setting ? setting : "";
  if (wanted.empty() || wanted == name(best)) return best;
  if (wanted == "scalar") return Isa::scalar;
  if (wanted == "avx512" && has_avx512()) return best;  // The image kernels go no wider than AVX2.

  const bool known = wanted == "avx2" || wanted == "avx512" || wanted == "neon";
  throw std::invalid_argument("HEADRACE_ISA=" + wanted +
                              (known ? ": this CPU lacks it" : ": not one of scalar, avx2, avx512 and neon") +
                              "; unset it to use " + std::string(name(best)));
}

std::string_view name(Isa isa) { return isa == Isa::avx2 ? "avx2" : isa == Isa::neon ? "neon" : "scalar"; }

}  // namespace headrace::simd
