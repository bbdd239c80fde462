# What scripts/test-foreign needs. The target `guest` is all that runs under QEMU.
foreach(name check pmu kernels)
  add_executable(foreign-${name} EXCLUDE_FROM_ALL ${name}.c)
  target_link_libraries(foreign-${name} PRIVATE test-support)
endforeach()

# These are built as distributions build, whatever the flags of the project itself.
function(guest_program name)
  foreach(source frames ../programs/known)
    get_filename_component(base ${source} NAME)
    add_custom_command(OUTPUT programs/${base}-${name}
      COMMAND ${CMAKE_COMMAND} -E make_directory programs
      COMMAND ${CMAKE_C_COMPILER} -O2 -fomit-frame-pointer -pthread -D_GNU_SOURCE -Wl,--build-id ${ARGN}
              ${CMAKE_CURRENT_SOURCE_DIR}/${source}.c -o programs/${base}-${name}
      DEPENDS ${source}.c)
    list(APPEND programs programs/${base}-${name})
  endforeach()
  set(programs ${programs} PARENT_SCOPE)
endfunction()

set(untabled -fno-asynchronous-unwind-tables -fno-unwind-tables)
guest_program(table -fasynchronous-unwind-tables)
if(CMAKE_CROSSCOMPILING)
  guest_program(debug ${untabled} -g)
  guest_program(none ${untabled})
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  guest_program(signed -mbranch-protection=pac-ret+leaf+bti)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES ^arm) # the compiler's default is Thumb
  guest_program(a-table -marm -fasynchronous-unwind-tables)
  guest_program(a-debug -marm ${untabled} -g)
  guest_program(a-none -marm ${untabled})
endif()

add_executable(exact-guest EXCLUDE_FROM_ALL ../programs/exact.c)
target_link_options(exact-guest PRIVATE -pthread)
target_compile_options(exact-guest PRIVATE -Wno-missing-prototypes)

add_library(frames-for-the-linter OBJECT EXCLUDE_FROM_ALL frames.c)
add_custom_target(guest DEPENDS ${programs})
add_dependencies(guest perflet-cli exact-guest foreign-pmu
  test-codec test-control test-counters test-deferred test-refusals test-sampler test-structures)
if(NOT CMAKE_CROSSCOMPILING)
  add_dependencies(guest foreign-kernels test-examples test-programs)
endif()
if(PERFLET_SMALL)
  add_dependencies(guest perflet-small)
endif()
