// The last steps on a vector of sums, before a kernel stores it.
#pragma once

#include "conv/kernels.h"
#include "simd/floats.h"

namespace headrace::HEADRACE_TARGET {

// For the results from `offset` on.
HEADRACE_INLINE conv::Epilogue moved(conv::Epilogue epilogue, conv::Index offset) {
  if (epilogue.residual) epilogue.residual += offset;
  return epilogue;
}

// The `lanes` results at `offset`.
HEADRACE_INLINE Floats finished(Floats sums, const conv::Epilogue& epilogue, conv::Index offset,
                                conv::Index lanes = kWidth) {
  if (epilogue.residual) sums += load_first(epilogue.residual + offset, lanes);
  return epilogue.clamps ? clamp(sums, epilogue.low, epilogue.high) : sums;
}

}  // namespace headrace::HEADRACE_TARGET
