test_program(crowd crowd.c)
target_sources(crowd PRIVATE ${PROJECT_SOURCE_DIR}/src/ring/span.c)
target_include_directories(crowd PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
