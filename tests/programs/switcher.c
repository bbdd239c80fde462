/*
 * Reaches a frame that is larger than the kernel's copy through two callers in turn, 70% of the
 * time through the first. Each has a leaf of its own, which shows a wrong caller.
 *
 * Usage: switcher TURNS_A_SECOND SECONDS [blind]
 *
 * With "blind" both leaves are called from one place, so nothing in the copy tells them apart.
 */
#include "program.h"

#include <stdlib.h>
#include <string.h>

static double turn;
static int is_blind;

static double wall_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Turns vary in length, or they would keep step with the samples. */
#define LEAF(name, share)                                                     \
    FRAME static void name(void)                                              \
    {                                                                         \
        double end = wall_seconds() + 2 * turn * (share) * (0.5 + drand48()); \
        while (wall_seconds() < end)                                          \
            BUSY(3000);                                                       \
    }

LEAF(spin_left, 0.7)
LEAF(spin_right, 0.3)

FRAME static void huge(int is_left, void (*leaf)(void))
{
    static int calls;
    char buffer[122336];
    if (!calls++)
        memset(buffer, 1, sizeof buffer);
    __asm__ volatile("" ::"r"(buffer) : "memory");
    if (is_blind)
        leaf();
    else if (is_left)
        spin_left();
    else
        spin_right();
    KEEP_FRAME();
}

FRAME static void left(void)
{
    huge(1, spin_left);
    KEEP_FRAME();
}

FRAME static void right(void)
{
    huge(0, spin_right);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    is_blind = argc > 3;
    turn = 1 / strtod(argv[1], NULL);
    for (double end = wall_seconds() + strtod(argv[2], NULL); wall_seconds() < end;) {
        left();
        right();
    }
    return 0;
}
