# Writes the bytes of LIBRARY to OUTPUT, as src/derived/heap/library.h declares them.
file(READ ${LIBRARY} bytes HEX)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char pfl_heap_image[] = {\n${bytes}};
const unsigned pfl_heap_image_size = sizeof pfl_heap_image;\n")
