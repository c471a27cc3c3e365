// The instruction set that this compilation is for, as a namespace and as a tag.
#pragma once

#include "simd/isa.h"

#define HEADRACE_INLINE [[gnu::always_inline]] inline
// The next loop's iterations are independent, and are to run in vectors.
#define HEADRACE_VECTORISE _Pragma("omp simd")

#if defined(HEADRACE_AVX512)
#define HEADRACE_TARGET avx512
#define HEADRACE_TAG Avx512Tag
#elif defined(HEADRACE_AVX2)
#define HEADRACE_TARGET avx2
#define HEADRACE_TAG Avx2Tag
#elif defined(HEADRACE_NEON)
#define HEADRACE_TARGET neon
#define HEADRACE_TAG NeonTag
#else
#define HEADRACE_TARGET scalar
#define HEADRACE_TAG ScalarTag
#endif

namespace headrace::HEADRACE_TARGET {

using Tag = simd::HEADRACE_TAG;

}  // namespace headrace::HEADRACE_TARGET
