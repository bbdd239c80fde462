/* How often reading the live thread gives the wrong caller; see tests/programs/switcher.c. */
#include "bench.h"

static double samples_with(const char *pattern)
{
    return number_from(format("awk '/%s/ {n += $NF} END {print n + 0}' folded", pattern));
}

void bench_inference(void)
{
    static const char *const rates[] = {"1", "10", "100", "1000", "10000"};
    printf("%-6s %14s %7s %10s %22s\n", "", "turns a second", "wrong", "truncated",
           "first caller, off by");
    for (int is_blind = 0; is_blind < 2; is_blind++) {
        for (size_t i = 0; i < COUNT(rates); i++) {
            number_from(format(
                "./perflet record ./switcher %s 6 %s && ./perflet report --format folded >folded",
                rates[i], is_blind ? "blind" : ""));
            double all = samples_with(";spin_");
            printf("%-6s %14s %6.1f%% %9.1f%% %+15.1f points\n", is_blind ? "blind" : "", rates[i],
                   100 * samples_with("left;huge;spin_right|right;huge;spin_left") / all,
                   100 * samples_with("truncated.*;spin_") / all,
                   100 * (samples_with(";left;huge;spin_") - samples_with(";spin_left")) / all);
        }
    }
}
