# Each file but fuzz.c is a target for libFuzzer. They need clang and AddressSanitizer; in other
# builds they are listed only for the linter.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/fuzz.c$")
add_custom_target(fuzzers)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source} fuzz.c)
  target_include_directories(fuzz-${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_options(fuzz-${name} PRIVATE
    -fsanitize=fuzzer -Wl,--wrap=mmap64,--wrap=munmap
    -Wl,--wrap=pfl_kallsyms_load,--wrap=pfl_debug_file_find_binary)
  if(name STREQUAL elf)
    target_sources(fuzz-elf PRIVATE ../small/elf.c ../src/binary/image.c)
    target_include_directories(fuzz-elf BEFORE PRIVATE ../small/include)
    target_link_libraries(fuzz-elf PRIVATE perflet)
  else()
    target_link_libraries(fuzz-${name} PRIVATE perflet-profile perflet-dependencies)
  endif()
  add_dependencies(fuzzers fuzz-${name})
endforeach()
