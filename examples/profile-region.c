/* Profiles one region of this program, and prints its whole, named stacks. */
#include <perflet/recorder.h>
#include <perflet/report.h>

#include <err.h>
#include <stdlib.h>

static int numbers[1000000];

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

__attribute__((noinline)) static void shuffle(void)
{
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        numbers[i] = (int)(i * 2654435761U % 1000003);
}

int main(void)
{
    struct perflet_error error;
    struct perflet_recorder *recorder;
    struct perflet_profile *profile;
    struct perflet_report_options folded = {.size = sizeof folded, .format = PERFLET_REPORT_FOLDED};

    shuffle(); /* not profiled */
    if (perflet_recorder_open(NULL, &recorder, &error) < 0 ||
        perflet_recorder_start(recorder, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    if (perflet_recorder_finish(recorder, &profile, &error) < 0 ||
        perflet_report_write(profile, &folded, stdout, &error) < 0)
        errx(1, "%s", error.message);

    perflet_profile_close(profile);
    perflet_recorder_close(recorder);
    return 0;
}
