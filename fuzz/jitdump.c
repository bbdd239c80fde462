/* A jitdump file. */
#include "jit.h"

#include "runtime/jitdump/jitdump.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    load_jit(pfl_jitdump_parse, pfl_cursor_over(bytes, size));
    return 0;
}
