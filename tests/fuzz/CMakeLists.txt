cmake_minimum_required(VERSION 3.20)
project(fuzz LANGUAGES CXX)

find_package(JPEG REQUIRED)
find_package(ZLIB REQUIRED)

add_subdirectory(../../native native EXCLUDE_FROM_ALL)

# Only what the fuzzer should explore reports its branches. The scalar kernels have the same source as these.
target_compile_options(parsers PRIVATE -fsanitize=fuzzer-no-link)
foreach(kernels parsers_avx2 parsers_avx512_pixels parsers_neon)
  if(TARGET ${kernels})
    target_compile_options(${kernels} PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
  endif()
endforeach()

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_executable(fuzz ${targets})
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz PRIVATE parsers JPEG::JPEG ZLIB::ZLIB)
