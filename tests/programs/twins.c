/* Two functions with the same code, which a compiler or a linker may fold. The argument picks one.
 */
#include <string.h>

#ifndef LINKAGE
#define LINKAGE
void decode(void);
void encode(void);
#endif

static volatile unsigned sink; /* multiplied, since a mere sum can be too quick to sample */

LINKAGE __attribute__((noinline)) void decode(void)
{
    for (unsigned i = 0; i < 100000000; i++)
        sink = sink * sink + i;
}

LINKAGE __attribute__((noinline)) void encode(void)
{
    for (unsigned i = 0; i < 100000000; i++)
        sink = sink * sink + i;
}

int main(int argc, char **argv)
{
    void (*volatile pointer)(void) = NULL;
#ifdef WITH_POINTER
    pointer = encode;
#endif
    if (argc < 2)
        return 1;
    if (strcmp(argv[1], "decode") == 0)
        decode();
    else if (strcmp(argv[1], "encode") == 0)
        encode();
    else if (pointer)
        pointer();
    return (int)(sink & 0);
}
