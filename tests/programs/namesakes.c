/* A unit to link beside known.c: its static `middle` has the name of another function there. */
volatile int namesake_sink;

static inline __attribute__((always_inline)) void step(int amount)
{
    namesake_sink += amount;
}

static __attribute__((noinline)) void middle(int count)
{
    for (int i = 0; i < count; i++)
        step(i);
}

void first_user(int count);
void first_user(int count)
{
    middle(count);
    step(3);
}
