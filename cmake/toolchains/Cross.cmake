# What the toolchain files share. They set `triplet` and CMAKE_SYSTEM_PROCESSOR first.
#
# The C library is the cross compiler's. Other libraries come from Debian's multiarch directories,
# or from below -DPERFLET_SYSROOT=DIRECTORY.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${triplet}-g++)
set(CMAKE_LIBRARY_ARCHITECTURE ${triplet})

if(PERFLET_SYSROOT)
  set(CMAKE_FIND_ROOT_PATH ${PERFLET_SYSROOT})
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
  set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES
    ${PERFLET_SYSROOT}/usr/include ${PERFLET_SYSROOT}/usr/include/${triplet})
endif()
