set(triplet powerpc64-linux-gnu)
set(CMAKE_SYSTEM_PROCESSOR ppc64)
include(${CMAKE_CURRENT_LIST_DIR}/Cross.cmake)
