// Fills the table of kernels for JPEGs with several scans. It is compiled once per instruction set.
#include "jpeg/multiscan/kernels.h"

#include "jpeg/multiscan/first.simd.h"
#include "jpeg/multiscan/reconstruct.simd.h"
#include "jpeg/multiscan/refine.simd.h"

namespace headrace::HEADRACE_TARGET::multiscan {

template <bool Keep, class Bits>
constexpr jpeg::multiscan::Kernels::ByCoding kByCoding{decode_dc_first<Keep, true>,
                                                       decode_dc_first<Keep, false>, refine_dc<Keep>,
                                                       decode_ac_first<Keep>, refine_ac<Keep, Bits>};

template <class Bits>
constexpr jpeg::multiscan::Kernels kKernels{kByCoding<true, Bits>, kByCoding<false, Bits>, arrange,
                                            reconstruct};

}  // namespace headrace::HEADRACE_TARGET::multiscan

namespace headrace::jpeg::multiscan {

const Kernels& Kernels::of(HEADRACE_TARGET::Tag) {
  namespace target = HEADRACE_TARGET::multiscan;
#if defined(__BMI2__)
  if (!target::deposits_quickly()) return target::kKernels<target::ListedBits>;
  using Bits = target::DepositedBits;
#else
  using Bits = target::ListedBits;
#endif
  static constexpr Kernels kernels = target::kKernels<Bits>;
  return kernels;
}

}  // namespace headrace::jpeg::multiscan
