/*
 * Short functions with frames of many shapes, so that samples fall on each instruction of their
 * prologues and epilogues. check.c has the calls that can occur.
 */
#include "../programs/program.h"

#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define ESCAPE(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")

static volatile int sink;

FRAME static int leaf(int value)
{
    return 3 * value + sink;
}

FRAME static int leaf_with_frame(int value)
{
    volatile int slots[20];
    slots[value & 15] = value;
    return slots[value & 15];
}

FRAME static int small(int value)
{
    return leaf(value) + 1;
}

FRAME static int saves_registers(int value)
{
    int first = leaf(value);
    int second = leaf(first);
    int third = leaf(second);
    int fourth = leaf(third);
    return leaf(fourth) ^ first ^ (second & third) ^ (fourth | value);
}

FRAME static int saves_floats(int value)
{
    double first = value * 1.5;
    double second = small(value & 7) * first;
    return (int)((small(value & 3) + first) / (second + 1e9));
}

FRAME static int large(int value)
{
    char bytes[5000];
    ESCAPE(bytes);
    return small(value) + 1;
}

FRAME static int larger(int value)
{
    char bytes[36000];
    ESCAPE(bytes);
    return small(value) + 1;
}

FRAME static int variable(int value)
{
    ESCAPE(alloca((size_t)(value & 63) + 1));
    return small(value) + 1;
}

FRAME static int variadic(int count, ...)
{
    va_list values;
    va_start(values, count);
    int sum = 0;
    while (count--)
        sum += leaf(va_arg(values, int));
    va_end(values);
    return sum;
}

/* It makes its frame only if it needs one. */
FRAME static int early_exit(int value)
{
    if (value & 1)
        return 0;
    return small(value) ^ value;
}

FRAME static int tail_target(int value)
{
    return leaf(value) + 2;
}

FRAME static int tail_call(int value)
{
    return tail_target(leaf_with_frame(value) ^ value);
}

FRAME static int chooses(int value)
{
    switch (value & 7) {
    case 0:
        return leaf(value) + 5;
    case 1:
        return value * sink;
    case 2:
        return small(value) - 3;
    case 3:
        return leaf(value) ^ leaf(1);
    case 4:
        return sink >> 2;
    case 5:
        return small(2) | value;
    default:
        return 9;
    }
}

FRAME static int order(const void *left, const void *right)
{
    return leaf(*(const int *)left) - leaf(*(const int *)right);
}

FRAME static int uses_library(int value)
{
    int items[3] = {value & 7, 3, 5};
    char text[40];
    ESCAPE(text);
    memcpy(text, "12345678901234567890123456789", (size_t)(value & 15) + 1);
    text[4] = '\0';
    if (value % 4 == 0)
        qsort(items, 3, sizeof *items, order);
    return (int)strtol(text, NULL, 10) + items[0];
}

FRAME static void on_alarm(int number)
{
    for (int i = 0; i < 2000; i++)
        sink = small(number) & 1;
}

FRAME static void on_alarm_with_details(int number, siginfo_t *details, void *context)
{
    (void)details;
    (void)context;
    on_alarm(number);
    KEEP_FRAME();
}

FRAME static void all(int value)
{
    static int (*volatile indirect)(int) = saves_registers;
    sink = (indirect(value) ^ saves_floats(value) ^ large(value) ^ larger(value) ^ variable(value) ^
            variadic(2, value, 1) ^ early_exit(value) ^ tail_call(value) ^ chooses(value) ^
            uses_library(value)) &
           1;
}

FRAME static void prepare(const struct sigaction *action)
{
    char touched[50000]; /* the kernel copies a stack only up to a page that was never used */
    memset(touched, 1, sizeof touched);
    ESCAPE(touched);
    sigaction(SIGALRM, action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1700}, {0, 1700}}, NULL);
    KEEP_FRAME();
}

/* Each kind of handler has a signal frame of its own. */
int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 0.3;
    struct sigaction actions[] = {{.sa_handler = on_alarm},
                                  {.sa_sigaction = on_alarm_with_details, .sa_flags = SA_SIGINFO}};
    for (int kind = 0; kind < 2; kind++) {
        prepare(&actions[kind]);
        FOR_SECONDS(seconds / 2)
        for (int i = 0; i < 1000; i++)
            all(i);
    }
    signal(SIGALRM, SIG_IGN);
    return 0;
}
