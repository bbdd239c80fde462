# A library is the sources of some folders, compiled once for its static and its shared form.
function(perflet_library name short_name)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name}-objects OBJECT ${sources})
  target_include_directories(${name}-objects PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_definitions(${name}-objects PRIVATE PFL_VERSION="${PROJECT_VERSION}")
  target_compile_options(${name}-objects PRIVATE -ffunction-sections -fdata-sections -fno-semantic-interposition)

  add_library(${name} STATIC $<TARGET_OBJECTS:${name}-objects>)
  add_library(${name}-shared SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${name}-objects>)
  foreach(target ${name} ${name}-shared)
    target_include_directories(${target} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/shared)
  endforeach()

  set(script ${PROJECT_SOURCE_DIR}/abi/lib${name}.map)
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${short_name}-static)
  set_target_properties(${name}-shared PROPERTIES EXPORT_NAME ${short_name}
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${script} INSTALL_RPATH $ORIGIN)
  target_link_options(${name}-shared PRIVATE
    LINKER:--version-script=${script} LINKER:--gc-sections LINKER:-Bsymbolic-functions)
  if(PERFLET_SHARED)
    set_target_properties(${name}-shared PROPERTIES EXCLUDE_FROM_ALL OFF)
  endif()

  # The names that find_package() gives, for a project that has this one inside it.
  add_library(perflet::${short_name}-static ALIAS ${name})
  if(BUILD_SHARED_LIBS)
    add_library(perflet::${short_name} ALIAS ${name}-shared)
  else()
    add_library(perflet::${short_name} ALIAS ${name})
  endif()
endfunction()

perflet_library(perflet perflet base arch event count codec ring)

if(PERFLET_PROFILE)
  perflet_library(perflet-profile profile binary symbol runtime perfdata tracker unwind language names sample
    derived profile sink pipeline source reading recorder query format store delivery tracepoint)
  target_link_libraries(perflet-profile-objects PRIVATE perflet-dependencies)
  target_link_libraries(perflet-profile PUBLIC perflet PRIVATE
    $<BUILD_INTERFACE:perflet-dependencies> "$<INSTALL_INTERFACE:${PERFLET_DEPENDENCY_NAMES}>")

  # The shared one has a hidden copy of libperflet, whose insides it uses, so that library exports
  # none of them. Commands and events pass between the two, so the recorder checks their versions.
  target_sources(perflet-profile-shared PRIVATE
    "$<FILTER:$<TARGET_OBJECTS:perflet-objects>,EXCLUDE,/base/version>")
  target_link_libraries(perflet-profile-shared PUBLIC perflet-shared PRIVATE ${PERFLET_SHARED_DEPENDENCIES})
endif()
