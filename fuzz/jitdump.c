/* A jitdump file. */
#include "jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    load_jit(pfl_cursor_over(bytes, size), true);
    return 0;
}
