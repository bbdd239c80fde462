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
  target_link_libraries(fuzz-${name} PRIVATE perflet-profile perflet-dependencies)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
