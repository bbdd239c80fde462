# perflet-small: the commands that measure, as one static file. It leaves out src/symbol, the only
# folder that needs elfutils, and the folders that make reports.
file(GLOB own CONFIGURE_DEPENDS *.c)
add_library(small-parts OBJECT EXCLUDE_FROM_ALL ${own})
target_include_directories(small-parts PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(small-parts PUBLIC perflet)
if(NOT PERFLET_SMALL)
  return() # the linter still needs to know how those are compiled
endif()

find_library(PERFLET_ARCHIVE_zstd libzstd.a)
find_library(PERFLET_ARCHIVE_z libz.a)
if(NOT PERFLET_ARCHIVE_zstd OR NOT PERFLET_ARCHIVE_z)
  message(FATAL_ERROR "perflet-small needs the static libraries of zstd and zlib, for its target")
endif()

set(folders binary runtime perfdata tracker unwind language names sample derived profile sink pipeline source
  reading recorder)
list(TRANSFORM folders REPLACE "(.+)" ../src/\\1/*.c)
set(commands main common/* run/* small/* record/record* stat/* inspect/list inspect/doctor*)
list(TRANSFORM commands REPLACE "(.+)" ../cli/\\1.c)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folders} ${commands})

add_executable(perflet-small ${sources})
target_compile_definitions(perflet-small PRIVATE PERFLET_SMALL PFL_VERSION="${PROJECT_VERSION}")
target_include_directories(perflet-small PRIVATE ../cli)
target_link_libraries(perflet-small PRIVATE
  small-parts ${PERFLET_ARCHIVE_zstd} ${PERFLET_ARCHIVE_z} m -pthread -static -s -Wl,--gc-sections)
set_target_properties(perflet-small PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
