cmake_minimum_required(VERSION 3.20)
project(headrace LANGUAGES CXX)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_subdirectory(native)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(
  _native NOMINSIZE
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

nanobind_add_module(_engine NOMINSIZE native/bindings/conv.cpp)
target_link_libraries(_engine PRIVATE conv_engine)
install(TARGETS _engine LIBRARY DESTINATION headrace/_conv)
