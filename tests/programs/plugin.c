/* A library whose function is named when it is compiled. FRAME_SIZE makes its tables differ. */
#include "program.h"

#ifndef FRAME_SIZE
#define FRAME_SIZE 200
#endif

FRAME static void NAME(void (*work)(void))
{
    volatile char padding[FRAME_SIZE];
    padding[0] = 0;
    work();
    padding[1] = padding[0];
}

__attribute__((visibility("default"))) void enter(void (*work)(void))
{
    NAME(work);
    KEEP_FRAME();
}
