file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(bench ${sources})
target_include_directories(bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench PRIVATE process-support perflet-profile perflet-dependencies ${CMAKE_DL_LIBS})
