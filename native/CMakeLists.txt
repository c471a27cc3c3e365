# The image engine: a plain C++ library that knows nothing of Python.

find_package(Threads REQUIRED)

add_library(engine_settings INTERFACE)
target_compile_features(engine_settings INTERFACE cxx_std_20)
target_compile_options(engine_settings INTERFACE -Wall -Wextra)
target_include_directories(engine_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(engine_settings INTERFACE Threads::Threads)

set(KERNEL_SOURCES image/kernels.simd.cpp jpeg/kernels.simd.cpp)

# Compiled without further flags, the kernels are the scalar ones.
add_library(
  image_engine STATIC
  image/column_blender.cpp
  image/plan.cpp
  image/taps.cpp
  image/transformer.cpp
  jpeg/decoder.cpp
  jpeg/frame.cpp
  jpeg/huffman.cpp
  pool/batch.cpp
  pool/buffers.cpp
  pool/index_store.cpp
  pool/pool.cpp
  pool/sample_loader.cpp
  pool/worker.cpp
  simd/isa.cpp
  system/files.cpp
  system/pages.cpp
  system/process.cpp
  system/scratch.cpp
  ${KERNEL_SOURCES})
target_link_libraries(image_engine PUBLIC engine_settings)
# Fusing would make crop boxes and weights depend on the CPU.
target_compile_options(image_engine PRIVATE -ffp-contract=off)

function(add_kernels isa)
  string(TOUPPER ${isa} macro)
  add_library(kernels_${isa} OBJECT ${KERNEL_SOURCES})
  target_compile_definitions(kernels_${isa} PRIVATE HEADRACE_${macro})
  target_compile_options(kernels_${isa} PRIVATE ${ARGN})
  target_link_libraries(kernels_${isa} PRIVATE engine_settings)
  target_sources(image_engine PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma -mbmi -mbmi2 -mmovbe)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon)
endif()
