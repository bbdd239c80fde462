cmake_minimum_required(VERSION 3.16)
project(perflet VERSION 0.1.0 LANGUAGES C)

option(PERFLET_PROFILE "Build libperflet-profile and the program, which need elfutils" ON)
option(PERFLET_SMALL "Build perflet-small, a static recorder that needs no elfutils" OFF)
option(PERFLET_STATIC_DEPENDENCIES "Put libraries into the program, where they have static forms" ON)
option(PERFLET_TESTS "Build the tests and the benchmark" OFF)
option(PERFLET_WERROR "Make warnings errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Umips) # which a compiler for MIPS defines as 1
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wundef -Wvla
  -Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith -Wimplicit-fallthrough
  $<$<BOOL:${PERFLET_WERROR}>:-Werror>)

if(PERFLET_TESTS)
  enable_testing()
endif()
if(PERFLET_PROFILE)
  include(cmake/Dependencies.cmake)
endif()
add_subdirectory(src)
add_subdirectory(examples)
add_subdirectory(small)
if(PERFLET_PROFILE)
  add_subdirectory(viewer)
  add_subdirectory(cli)
endif()
if(PERFLET_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(fuzz)
endif()
