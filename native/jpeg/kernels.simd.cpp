// Fills the table of baseline JPEG kernels. It is compiled once per instruction set.
#include "jpeg/kernels.h"

#include "jpeg/color.simd.h"
#include "jpeg/lanes.simd.h"
#include "jpeg/unstuff.simd.h"
#include "jpeg/walk.simd.h"

#if defined(HEADRACE_AVX512)
#include "jpeg/wide/lanes.simd.h"
#include "jpeg/wide/speculation.simd.h"
#endif

namespace headrace::jpeg {

const Kernels& Kernels::of(HEADRACE_TARGET::Tag) {
  namespace target = HEADRACE_TARGET;
#if defined(HEADRACE_AVX512)
  static constexpr WideKernels wide_kernels{
      .build_tables = target::wide::build_tables,
      .walk_words = target::wide::SpeculativeReaders::workspace_words,
      .walk = target::wide::walk,
      .decode = target::wide::decode,
  };
  constexpr const WideKernels* wide = &wide_kernels;
#else
  constexpr const WideKernels* wide = nullptr;
#endif
  static constexpr Kernels kernels{
      .unstuff = target::unstuff,
      .walk = target::walk,
      .decode = target::decode,
      .to_rgb = target::to_rgb,
      .wide = wide,
  };
  return kernels;
}

}  // namespace headrace::jpeg
