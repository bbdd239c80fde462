file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/small/[^/]*$")
add_executable(perflet-cli ${sources})
target_include_directories(perflet-cli PRIVATE .)
target_link_libraries(perflet-cli PRIVATE perflet-profile Threads::Threads m)
set_target_properties(perflet-cli PROPERTIES
  OUTPUT_NAME perflet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The stand-ins of perflet-small are compiled in every build, so that they cannot go stale.
file(GLOB stand_ins CONFIGURE_DEPENDS small/*.c)
add_library(perflet-cli-small OBJECT ${stand_ins})
target_include_directories(perflet-cli-small PRIVATE . ${PROJECT_SOURCE_DIR}/include)
