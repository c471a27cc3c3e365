// What the two files of the convolution's extension module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <cstdint>

#include "conv/convolve.h"

namespace headrace::bindings {

template <class T>
using Images = nanobind::ndarray<T, nanobind::ndim<4>, nanobind::device::cpu>;
using Bias = nanobind::ndarray<const float, nanobind::ndim<1>, nanobind::c_contig, nanobind::device::cpu>;
using Pair = std::pair<conv::Index, conv::Index>;

template <class T>
conv::Tensor<T> tensor_of(const Images<T>& array) {
  const auto axis = [&](size_t i) {
    return conv::Axis{static_cast<conv::Index>(array.shape(i)), array.stride(i)};
  };
  return {array.data(), axis(0), axis(1), axis(2), axis(3)};
}

inline conv::Extent extent_of(Pair pair) { return {pair.first, pair.second}; }

// Reads the environment, and so needs the GIL.
inline const conv::Kernels& conv_kernels() {
  return simd::kernels_for<conv::Kernels>(simd::choose_isa(simd::Data::floats));
}

// `open_mp` is the address of a `GOMP_parallel`, or 0 for our own threads.
inline system::ThreadPool::Lease pool_on(uintptr_t open_mp) {
  return system::ThreadPool::acquire(reinterpret_cast<system::ThreadPool::OpenMp>(open_mp));
}

void bind_program(nanobind::module_& module);

}  // namespace headrace::bindings
