/* The recorder's memory during ten minutes of the whole system, with processes coming and going. */
#include "bench.h"

#include <signal.h>

enum {
    MINUTES = 10,
};

void bench_soak(void)
{
    if (geteuid() != 0) {
        printf("  skipped: it needs root\n");
        return;
    }
    struct process churn = start(&(struct launch){.own_group = true}, "sh", "-c",
                                 "while :; do for way in inlined threads forks; do ./known $way "
                                 "0.005; done; ./jit nameless 0.005; "
                                 "/usr/bin/python3 -c 'import json'; ls / | sort; done >/dev/null");
    struct process recorder = start(NULL, "./perflet", "record", "-a", "-o", "/dev/null");
    double first_fork = number_from("sed -n 's/^processes //p' /proc/stat");
    for (int minute = 1; minute <= MINUTES; minute++) {
        sleep(60);
        printf("  minute %2d: %5.1f MB of heap after %.0f processes and threads\n", minute,
               number_from(format("sed -n 's/^RssAnon://p' /proc/%d/status", recorder.pid)) * 1024 /
                   1e6,
               number_from("sed -n 's/^processes //p' /proc/stat") - first_fork);
    }
    kill(-churn.pid, SIGKILL);
    finish(churn);
    kill(recorder.pid, SIGINT);
    recorder = finish(recorder);
    const char *summary = strstr(recorder.err, "Samples:");
    if (!summary)
        errx(1, "the recorder failed with status %d:\n%s", recorder.status, recorder.err);
    printf("  %.*s\n  %.0f MB at the peak, which is in the naming\n", (int)strcspn(summary, "\n"),
           summary, (double)recorder.peak_kib * 1024 / 1e6);
}
