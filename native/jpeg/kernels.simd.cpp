#include "jpeg/kernels.h"

#include "jpeg/color.simd.h"
#include "jpeg/lanes.simd.h"
#include "jpeg/unstuff.simd.h"
#include "jpeg/walk.simd.h"

namespace headrace::jpeg {

const Kernels& Kernels::of(HEADRACE_TARGET::Tag) {
  namespace target = HEADRACE_TARGET;
  static constexpr Kernels kernels{
      .unstuff = target::unstuff,
      .walk = target::walk,
      .decode = target::decode,
      .to_rgb = target::to_rgb,
  };
  return kernels;
}

}  // namespace headrace::jpeg
