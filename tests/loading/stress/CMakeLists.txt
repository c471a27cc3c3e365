# A part of the digest's project. What threads share is compiled with ThreadSanitizer, and the decoder and
# the transforms, which each belong to one thread, come as they are from that project's libraries.
set(native ${CMAKE_CURRENT_SOURCE_DIR}/../../../native)
file(GLOB shared CONFIGURE_DEPENDS ${native}/pool/*.cpp)
add_executable(stress stress.cpp thread_pool.cpp pool.cpp ring.cpp ${shared} ${native}/system/thread_pool.cpp
                      ${native}/system/thread_group.cpp ${native}/fetch/many.cpp)
target_compile_options(stress PRIVATE -O1 -g1 -fsanitize=thread)
# The libraries hold some of the same functions without the sanitizer. The first definition wins, which is ours.
target_link_options(stress PRIVATE -fsanitize=thread -Wl,--allow-multiple-definition -Wl,--wrap=pread)
target_link_libraries(stress PRIVATE transforms)
