find_library(PERFLET_CMOCKA cmocka REQUIRED)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(programs)
  get_property(programs DIRECTORY programs PROPERTY BUILDSYSTEM_TARGETS)
  add_custom_target(test-programs)
  add_dependencies(test-programs ${programs})
endif()

add_library(process-support STATIC support/process.c support/watch.c)
target_include_directories(process-support PUBLIC support)
target_compile_definitions(process-support PUBLIC
  BUILD_DIRECTORY="${PROJECT_BINARY_DIR}" SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")

file(GLOB support CONFIGURE_DEPENDS support/*.c)
list(FILTER support EXCLUDE REGEX "(process|watch).c$")
add_library(test-support STATIC ${support})
target_include_directories(test-support PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test-support PUBLIC
  process-support perflet-profile perflet-dependencies ${PERFLET_CMOCKA})

add_executable(run-cases runner/run_cases.c)
target_link_options(run-cases PRIVATE -pthread)
add_dependencies(test-support run-cases)

# These cases run with no other test beside them. They use up the locked memory that a user's
# processes share, or compare times that a preemption would upset.
set(alone_diff a_real_rebuild*)
set(alone_record an_ordinary_user*)
set(alone_refusals too_little_locked_memory*)
set(alone_waits *_them_inferred*)

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(test-${name} ${source})
  target_link_libraries(test-${name} PRIVATE test-support)
  if(name STREQUAL stat) # its metrics need counts that a machine without a PMU cannot give
    target_sources(test-stat PRIVATE
      ../cli/stat/metrics.c ../cli/stat/results.c ../cli/common/output.c ../cli/common/advice.c
      ../cli/common/short_file.c)
    target_include_directories(test-stat PRIVATE ${PROJECT_SOURCE_DIR}/cli)
    target_link_libraries(test-stat PRIVATE m)
  endif()
  add_test(NAME ${name} COMMAND run-cases $<TARGET_FILE:test-${name}> * ${alone_${name}})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  if(alone_${name})
    add_test(NAME ${name}-alone COMMAND run-cases $<TARGET_FILE:test-${name}> ${alone_${name}})
    set_tests_properties(${name}-alone PROPERTIES TIMEOUT 600 RUN_SERIAL ON)
  endif()
endforeach()

# Two run at a time, the longest first.
set_tests_properties(installed PROPERTIES COST 100)
set_tests_properties(page workloads stacks habits script live PROPERTIES COST 50)

# These take longer or need more to be installed, and have make targets of their own.
file(GLOB sources CONFIGURE_DEPENDS heavy/*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(test-${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(test-${name} PRIVATE test-support)
  if(NOT CMAKE_CROSSCOMPILING)
    add_dependencies(test-${name} perflet-cli test-programs)
  endif()
endforeach()

get_property(examples DIRECTORY ../examples PROPERTY BUILDSYSTEM_TARGETS)
add_dependencies(test-examples ${examples})

add_subdirectory(foreign)
