// The instruction sets that kernels are compiled for, and the choice among them at run time.
#pragma once

#include <string_view>

namespace headrace::simd {

enum class Isa { scalar, avx2, avx512, neon };

// What kernels work on. With AVX-512, floats need only its foundation. Pixels need the byte instructions of
// Ice Lake and Zen 4 too, and get AVX2 on a CPU that lacks those.
enum class Data { pixels, floats };

// The best set that this CPU runs, or the one that HEADRACE_ISA names.
// Throws std::invalid_argument if that one is unknown or the CPU lacks it.
Isa choose_isa(Data data = Data::pixels);

std::string_view name(Isa isa);

struct ScalarTag {};
struct Avx2Tag {};
struct Avx512Tag {};
struct NeonTag {};

// A table of kernels has one overload of `of` per tag, each defined by one compilation of its source.
// One that gains nothing from AVX-512 leaves that out, and its AVX2 kernels serve.
template <class Table>
const Table& kernels_for([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if constexpr (requires { Table::of(Avx512Tag{}); }) {
    if (isa == Isa::avx512) return Table::of(Avx512Tag{});
  }
  if (isa == Isa::avx2 || isa == Isa::avx512) return Table::of(Avx2Tag{});
#elif defined(__aarch64__)
  if (isa == Isa::neon) return Table::of(NeonTag{});
#endif
  return Table::of(ScalarTag{});
}

}  // namespace headrace::simd
