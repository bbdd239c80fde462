# The library that `record --heap` puts into its target. It is not installed: libperflet-profile
# holds its bytes. The target is not sanitized, even where perflet is.
add_library(perflet-heap MODULE blocks.c malloc.c operators.c recorder.c sampling.c)
target_include_directories(perflet-heap PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(perflet-heap PRIVATE
  -O2 -g0 -fno-sanitize=all -fno-builtin -fno-plt -fasynchronous-unwind-tables -ftls-model=initial-exec)
target_link_options(perflet-heap PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:--build-id LINKER:--as-needed)
target_link_libraries(perflet-heap PRIVATE ${CMAKE_DL_LIBS})

set(image ${CMAKE_CURRENT_BINARY_DIR}/heap_image.c)
add_custom_command(OUTPUT ${image} DEPENDS perflet-heap embed.cmake
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:perflet-heap> -DOUTPUT=${image} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
add_library(perflet-heap-image OBJECT ${image})
foreach(target perflet-profile perflet-profile-shared)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:perflet-heap-image>)
endforeach()
