# What libperflet-profile compiles and links against: the target perflet-dependencies for this build,
# PERFLET_SHARED_DEPENDENCIES for its shared form, and PERFLET_DEPENDENCY_NAMES for its static users.
include(CheckCSourceCompiles)
find_package(Threads REQUIRED)

find_path(PERFLET_LIBDW_INCLUDE elfutils/libdw.h)
find_path(PERFLET_IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty)
foreach(name dw elf z iberty lzma zstd)
  find_library(PERFLET_LIBRARY_${name} ${name})
  list(APPEND shared_libraries ${PERFLET_LIBRARY_${name}})
endforeach()
set(traceevent_names traceevent)
if(PERFLET_STATIC_DEPENDENCIES)
  list(PREPEND traceevent_names libtraceevent.a)
endif()
find_library(PERFLET_TRACEEVENT NAMES ${traceevent_names})
if("${shared_libraries};${PERFLET_TRACEEVENT};${PERFLET_LIBDW_INCLUDE};${PERFLET_IBERTY_INCLUDE}" MATCHES NOTFOUND)
  message(FATAL_ERROR "The development files of elfutils, zlib, liblzma, zstd, libiberty or libtraceevent "
                      "are missing. Run scripts/packages install build")
endif()

# With these in it, the program needs only the C library wherever it is copied. Which compressors
# elfutils uses depends on its build, so all that are found go in, and a trial link decides.
if(PERFLET_STATIC_DEPENDENCIES)
  foreach(name dw elf z iberty lzma bz2 zstd)
    find_library(PERFLET_ARCHIVE_${name} lib${name}.a)
    if(PERFLET_ARCHIVE_${name})
      list(APPEND static_libraries ${PERFLET_ARCHIVE_${name}})
    endif()
  endforeach()
  set(CMAKE_REQUIRED_LIBRARIES ${static_libraries} Threads::Threads)
  check_c_source_compiles("
    #include <elfutils/libdw.h>
    int main(void) { return !dwarf_getsrc_die(0, 0) && !dwarf_begin(0, DWARF_C_READ); }"
    PERFLET_STATIC_LINK_WORKS)
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()

add_library(perflet-dependencies INTERFACE)
target_include_directories(perflet-dependencies SYSTEM INTERFACE
  ${PERFLET_LIBDW_INCLUDE} ${PERFLET_IBERTY_INCLUDE})
if(PERFLET_STATIC_DEPENDENCIES AND PERFLET_STATIC_LINK_WORKS AND PERFLET_ARCHIVE_iberty)
  target_link_libraries(perflet-dependencies INTERFACE ${static_libraries} Threads::Threads)
else()
  target_link_libraries(perflet-dependencies INTERFACE ${shared_libraries} Threads::Threads)
endif()
target_link_libraries(perflet-dependencies INTERFACE ${PERFLET_TRACEEVENT} m ${CMAKE_DL_LIBS})
set(PERFLET_SHARED_DEPENDENCIES ${shared_libraries} traceevent Threads::Threads m ${CMAKE_DL_LIBS})
set(PERFLET_DEPENDENCY_NAMES dw elf z iberty lzma zstd traceevent pthread m ${CMAKE_DL_LIBS})

# It inflates debug sections two or three times as fast as zlib, which stands in where it is missing.
set(deflate_names deflate)
if(PERFLET_STATIC_DEPENDENCIES)
  list(PREPEND deflate_names libdeflate.a)
endif()
find_library(PERFLET_DEFLATE NAMES ${deflate_names})
find_path(PERFLET_DEFLATE_INCLUDE libdeflate.h)
if(PERFLET_DEFLATE AND PERFLET_DEFLATE_INCLUDE)
  target_link_libraries(perflet-dependencies INTERFACE ${PERFLET_DEFLATE})
  target_compile_definitions(perflet-dependencies INTERFACE PFL_HAS_LIBDEFLATE)
  list(APPEND PERFLET_SHARED_DEPENDENCIES deflate)
  list(APPEND PERFLET_DEPENDENCY_NAMES deflate)
endif()
