/*
 * Takes a known number of branches, without libc, so that a test can step through all of it. The
 * tests count lines from the start of each function.
 */
#define OUT_OF_LINE __attribute__((noinline))

volatile int rounds = 300, sink;

OUT_OF_LINE void rare(void)
{
    sink = 1;
}

OUT_OF_LINE void common(void)
{
    sink = 2;
}

void (*volatile choices[3])(void) = {rare, common, common};

static inline __attribute__((always_inline)) void inner(int i)
{
    if (i % 10 == 0)
        rare();
    if (i == 1000)
        sink = 4;
}

OUT_OF_LINE void work(void)
{
    for (int i = 0; i < rounds; i++) {
        inner(i);
        choices[i % 3]();
        i % 4 ? common() : (void)(sink = 3);
    }
}

void _start(void) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
    work();
#ifdef __x86_64__
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
#endif
}
