# With the source, since the library may be sanitized.
test_program(marker marker.c)
target_sources(marker PRIVATE ${PROJECT_SOURCE_DIR}/src/ring/span.c)
target_include_directories(marker PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
