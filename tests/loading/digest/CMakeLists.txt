cmake_minimum_required(VERSION 3.20)
project(digest LANGUAGES CXX)

add_subdirectory(../../../native native EXCLUDE_FROM_ALL)
add_executable(digest digest.cpp)
target_link_libraries(digest PRIVATE transforms)

if(CMAKE_CROSSCOMPILING)  # The digest needs no worker threads, but they too must compile there.
  target_compile_options(image_engine PRIVATE -O0)
  add_dependencies(digest image_engine)
endif()

add_subdirectory(../stress stress EXCLUDE_FROM_ALL)
