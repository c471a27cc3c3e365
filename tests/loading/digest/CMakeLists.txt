cmake_minimum_required(VERSION 3.20)
project(digest LANGUAGES CXX)

add_subdirectory(../../../native native EXCLUDE_FROM_ALL)
add_executable(digest digest.cpp)
target_link_libraries(digest PRIVATE image_engine)

add_subdirectory(../stress stress EXCLUDE_FROM_ALL)
