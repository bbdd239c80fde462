// For single-stepping: does what its argument names, between two breakpoints.
#include "program.h"

#include <alloca.h>
#include <cstring>

#define USE(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")

static volatile int one = 1;

FRAME static void leaf()
{
    BUSY(2);
}

FRAME static void with_buffer()
{
    char buffer[200];
    memset(buffer, one, sizeof buffer * one);
    USE(buffer);
    leaf();
    KEEP_FRAME();
}

FRAME static void with_alloca()
{
    USE(alloca(100 * one));
    with_buffer();
    leaf();
    KEEP_FRAME();
}

FRAME static void realigned()
{
    alignas(128) char buffer[128];
    USE(buffer);
    with_alloca();
    KEEP_FRAME();
}

FRAME static void calls()
{
    void (*volatile pointer)() = realigned;
    with_buffer();
    pointer();
    with_alloca();
    KEEP_FRAME();
}

FRAME static void thrower()
{
    USE(alloca(16 * one));
    if (one)
        throw 1;
}

FRAME static void with_cleanup()
{
    struct Cleanup {
        ~Cleanup()
        {
            leaf();
        }
    } cleanup;
    void (*volatile pointer)() = thrower;
    pointer();
}

FRAME static void throws()
{
    USE(alloca(16 * one));
    try {
        with_cleanup();
    } catch (int) {
        leaf();
    }
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    void (*way)() = argc > 1 && strcmp(argv[1], "throws") == 0 ? throws : calls;
    way(); // binds the library's functions, which takes many steps
    __asm__ volatile("int3");
    way();
    __asm__ volatile("int3");
    return 0;
}
