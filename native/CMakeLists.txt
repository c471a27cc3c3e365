# The image engine and the convolution engine: plain C++ libraries that know nothing of Python.

find_package(Threads REQUIRED)

add_library(engine_settings INTERFACE)
target_compile_features(engine_settings INTERFACE cxx_std_20)
target_compile_options(engine_settings INTERFACE -Wall -Wextra)
target_include_directories(engine_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(engine_settings INTERFACE Threads::Threads)

add_library(platform STATIC simd/isa.cpp system/cache_file.cpp system/thread_pool.cpp system/files.cpp system/pages.cpp
                            system/process.cpp system/scratch.cpp system/shared_memory.cpp
                            system/thread_group.cpp system/waits.cpp)
target_link_libraries(platform PUBLIC engine_settings)

set(FLAGS_avx2 -mavx2 -mfma -mbmi -mbmi2 -mmovbe)
set(FLAGS_avx512 -mavx512f -mfma CACHE STRING "Tests replace this, to run 16 lanes on any CPU")
set(FLAGS_avx512_pixels ${FLAGS_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vbmi2 -mavx512vnni
    CACHE STRING "Tests replace this, to run vectors of 64 bytes on any CPU")

# Compiles SOURCES into `engine` as scalar kernels, and again for each of ISAS that this architecture has.
# What follows an underscore in an ISA's name only chooses its flags.
function(add_kernels engine)
  cmake_parse_arguments(PARSE_ARGV 1 KERNEL "" NAME "SOURCES;ISAS;OPTIONS")
  if(NOT KERNEL_NAME)
    set(KERNEL_NAME ${engine})
  endif()
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(FILTER KERNEL_ISAS INCLUDE REGEX avx)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    list(FILTER KERNEL_ISAS INCLUDE REGEX neon)
  else()
    set(KERNEL_ISAS)
  endif()
  foreach(isa scalar ${KERNEL_ISAS})
    string(REGEX REPLACE "_.*" "" macro ${isa})
    string(TOUPPER ${macro} macro)
    add_library(${KERNEL_NAME}_${isa} OBJECT ${KERNEL_SOURCES})
    target_compile_definitions(${KERNEL_NAME}_${isa} PRIVATE HEADRACE_${macro})
    target_compile_options(${KERNEL_NAME}_${isa} PRIVATE ${FLAGS_${isa}} ${KERNEL_OPTIONS})
    target_link_libraries(${KERNEL_NAME}_${isa} PRIVATE engine_settings)
    target_sources(${engine} PRIVATE $<TARGET_OBJECTS:${KERNEL_NAME}_${isa}>)
  endforeach()
endfunction()

# All that reads untrusted bytes. It stands apart so that the fuzzers need nothing else.
add_library(
  parsers STATIC
  deflate/crc32.cpp
  deflate/inflate.cpp
  fetch/reader.cpp
  image/metadata.cpp
  jpeg/band_reader.cpp
  jpeg/crop_buffer.cpp
  jpeg/decoder.cpp
  jpeg/frame.cpp
  jpeg/headers.cpp
  jpeg/huffman.cpp
  jpeg/multiscan/band.cpp
  jpeg/multiscan/codes.cpp
  jpeg/multiscan/decoder.cpp
  jpeg/multiscan/index.cpp
  jpeg/multiscan/script.cpp
  jpeg/multiscan/cursors.cpp
  png/chunks.cpp
  png/codec.cpp
  png/filters.cpp
  pool/fingerprint.cpp
  pool/index_cache.cpp
  pool/index_log.cpp
  table/nulls.cpp
  table/text_store.cpp
  tar/file_reader.cpp
  tar/header.cpp
  tar/walker.cpp)
target_link_libraries(parsers PUBLIC platform)
add_kernels(parsers SOURCES jpeg/kernels.simd.cpp jpeg/multiscan/kernels.simd.cpp ISAS avx2 avx512_pixels neon OPTIONS -fopenmp-simd)

# All that is done to one decoded image.
add_library(
  transforms STATIC
  image/adjust.cpp
  image/column_blender.cpp
  image/coordinates.cpp
  image/draw.cpp
  image/effect_runner.cpp
  image/erase.cpp
  image/mask_sampler.cpp
  image/matrix.cpp
  image/passes.cpp
  image/plan.cpp
  image/recipe_traits.cpp
  image/resampler.cpp
  image/sizes.cpp
  image/taps.cpp
  image/transformer.cpp
  image/turn.cpp
  image/warps.cpp)
target_link_libraries(transforms PUBLIC parsers)
# Fusing would make crop boxes, weights and pixels depend on the CPU.
target_compile_options(transforms PRIVATE -ffp-contract=off)
set(image_options -ffp-contract=off -fopenmp-simd -fno-trapping-math)
add_kernels(transforms SOURCES image/kernels.simd.cpp ISAS avx2 avx512_pixels neon OPTIONS ${image_options})
add_kernels(transforms NAME effects SOURCES image/effect_kernels.simd.cpp ISAS avx2 neon OPTIONS ${image_options})

# The worker threads that read, decode and transform whole batches.
add_library(
  image_engine STATIC
  fetch/many.cpp
  pool/batch.cpp
  pool/buffers.cpp
  pool/cache_lookup.cpp
  pool/codecs.cpp
  pool/file_memory.cpp
  pool/index_store.cpp
  pool/mask_loader.cpp
  pool/pixel_cache.cpp
  pool/pool.cpp
  pool/read_ahead.cpp
  pool/sample_file.cpp
  pool/sample_loader.cpp
  pool/shared_indexes.cpp
  pool/worker.cpp)
target_link_libraries(image_engine PUBLIC transforms)
target_compile_options(image_engine PRIVATE -ffp-contract=off)

add_library(
  conv_engine STATIC
  conv/convolve.cpp
  conv/depthwise.cpp
  conv/direct.cpp
  conv/output.cpp
  conv/pooling.cpp
  conv/program.cpp
  conv/tile_grid.cpp
  conv/tiled.cpp
  conv/weights.cpp
  conv/windows.cpp)
target_link_libraries(conv_engine PUBLIC platform)
add_kernels(conv_engine SOURCES conv/kernels.simd.cpp ISAS avx2 avx512 neon OPTIONS -ffp-contract=fast)
