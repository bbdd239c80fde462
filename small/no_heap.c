/* In the place of preload/. A static recorder has no C library to build a shared one against. */
#include "derived/heap/library.h"

const unsigned char pfl_heap_image[1];
const unsigned pfl_heap_image_size = 0;
