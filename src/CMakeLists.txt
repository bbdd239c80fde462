# A library is the sources of some folders. Only its users' view, include/, is public.
function(perflet_library name)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
  target_compile_definitions(${name} PRIVATE PFL_VERSION="${PROJECT_VERSION}")
  set_target_properties(${name} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

perflet_library(perflet base arch event count record ring)

if(PERFLET_PROFILE)
  perflet_library(perflet-profile binary perfdata process unwind symbol profile recorder export)
  target_link_libraries(perflet-profile PUBLIC perflet PRIVATE perflet-dependencies)
endif()
