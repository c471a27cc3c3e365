cmake_minimum_required(VERSION 3.20)
project(check LANGUAGES CXX)

add_subdirectory(../../../native native EXCLUDE_FROM_ALL)
add_executable(check check.cpp)
target_link_libraries(check PRIVATE conv_engine)
