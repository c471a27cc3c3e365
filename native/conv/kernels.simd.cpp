// Fills the table of convolution kernels. It is compiled once per instruction set.
#include "conv/kernels.h"

#include "conv/activation.simd.h"
#include "conv/copy.simd.h"
#include "conv/depthwise.simd.h"
#include "conv/fourier.simd.h"
#include "conv/multiply.simd.h"
#include "conv/pooling.simd.h"
#include "conv/tile.simd.h"
#include "conv/windows.simd.h"
#include "conv/winograd.simd.h"

namespace headrace::conv {

const Kernels& Kernels::of(HEADRACE_TARGET::Tag) {
  namespace target = HEADRACE_TARGET;
  static constexpr Kernels kernels{
      .width = target::kWidth,
      .panel = target::kPanel,
      .copy = target::copy,
      .multiply = target::multiply,
      .multiply_windows = target::multiply_windows,
      .finish_writes = target::finish_streams,
      .depthwise = target::depthwise,
      .activate = target::activate,
      .max_pool = target::max_pool,
      .average = target::average,
      .winograd4 = target::Tile<target::Winograd<4, 3>>::kTransforms,
      .winograd6 = target::Tile<target::Winograd<6, 3>>::kTransforms,
      .winograd8 = target::Tile<target::Winograd<8, 3>>::kTransforms,
      .winograd8_for_5x5 = target::Tile<target::Winograd<8, 5>>::kTransforms,
      .fourier8 = target::Tile<target::Fourier<8>>::kTransforms,
      .fourier16 = target::Tile<target::Fourier<16>>::kTransforms,
  };
  return kernels;
}

}  // namespace headrace::conv
