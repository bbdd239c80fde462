/* A fixed amount of work in four stages. With SLOWER, one of them adds a tenth to the whole. */
#include "program.h"

#include <stdlib.h>

#ifdef SLOWER
#define EXTRA 100000
#else
#define EXTRA 0
#endif

/* Each loop starts a cache line, or moving it would change its speed. */
#define STAGE(name, rounds)                                   \
    FRAME __attribute__((aligned(64))) static void name(void) \
    {                                                         \
        unsigned long state = 3;                              \
        for (long i = 0; i < (rounds); i++) {                 \
            state *= state;                                   \
            __asm__ volatile("" : "+r"(state));               \
        }                                                     \
    }

#ifdef SLOWER
STAGE(moves_the_others, 0)
#endif
STAGE(load, 400000)
STAGE(decode, 300000)
STAGE(check, 200000 + EXTRA)
STAGE(store, 100000)

int main(int argc, char **argv)
{
#ifdef SLOWER
    moves_the_others();
#endif
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
        load();
        decode();
        check();
        store();
    }
    return 0;
}
