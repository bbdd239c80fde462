file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(perflet-cli ${sources})
target_include_directories(perflet-cli PRIVATE .)
target_link_libraries(perflet-cli PRIVATE perflet-profile ${PERFLET_TRACEEVENT} ${CMAKE_DL_LIBS} Threads::Threads m)
set_target_properties(perflet-cli PROPERTIES
  OUTPUT_NAME perflet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
