cmake_minimum_required(VERSION 3.20)
project(headrace LANGUAGES CXX)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_subdirectory(native)
# Most of a small file's time goes to its headers, so each of these is compiled as one file.
set_target_properties(platform parsers transforms image_engine conv_engine PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
set(SKBUILD_SOSABI abi3)  # On Python 3.15 a new CMake would name the modules abi3t, which older Pythons pass over.
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(
  _native NOMINSIZE STABLE_ABI
  native/bindings/apply.cpp
  native/bindings/batch.cpp
  native/bindings/calls.cpp
  native/bindings/files.cpp
  native/bindings/geometry.cpp
  native/bindings/jpeg.cpp
  native/bindings/loading.cpp
  native/bindings/location.cpp
  native/bindings/names.cpp
  native/bindings/order.cpp
  native/bindings/png.cpp
  native/bindings/pool.cpp
  native/bindings/recipe.cpp
  native/bindings/rows.cpp
  native/bindings/tar.cpp
  native/bindings/texts.cpp)
target_link_libraries(_native PRIVATE image_engine)
install(TARGETS _native LIBRARY DESTINATION headrace/_loading)

nanobind_add_module(_engine NOMINSIZE STABLE_ABI native/bindings/conv.cpp native/bindings/program.cpp)
target_link_libraries(_engine PRIVATE conv_engine)
install(TARGETS _engine LIBRARY DESTINATION headrace/_conv)

# Preloaded into the loader race's trials. It must bring no C++ runtime into a rival's process.
add_library(headrace_latency MODULE native/latency/latency.cpp)
target_compile_features(headrace_latency PRIVATE cxx_std_20)
target_compile_options(headrace_latency PRIVATE -Wall -Wextra -fno-exceptions)
target_link_options(headrace_latency PRIVATE LINKER:--as-needed)
target_link_libraries(headrace_latency PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS headrace_latency LIBRARY DESTINATION headrace/_suites/loader/storage)

# Starts the command suite's commands, and must stay small. Its suffix lets Python's import system find it.
add_executable(headrace_launcher native/launcher/launcher.cpp)
set_target_properties(headrace_launcher PROPERTIES SUFFIX .so)
target_compile_features(headrace_launcher PRIVATE cxx_std_20)
target_compile_options(headrace_launcher PRIVATE -Wall -Wextra -fno-exceptions)
target_link_options(headrace_launcher PRIVATE LINKER:--as-needed)
install(TARGETS headrace_launcher RUNTIME DESTINATION headrace/_suites/command)
