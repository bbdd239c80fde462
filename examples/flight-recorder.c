/*
 * Samples into a small ring that overwrites itself, at no cost for reading, and looks at it only
 * when something has gone wrong. It then holds the last moments, and nothing older.
 */
#include <perflet/perflet.h>
#include <perflet/symbolizer.h>

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define WORK(function, milliseconds)                                                           \
    __attribute__((noinline)) static void function(void)                                       \
    {                                                                                          \
        for (clock_t start = clock(); clock() - start < (milliseconds)*CLOCKS_PER_SEC / 1000;) \
            for (volatile int i = 0; i < 100000; i++)                                          \
                ;                                                                              \
    }
WORK(start_up, 50)
WORK(serve, 400)
WORK(go_wrong, 20)

int main(void)
{
    struct perflet_error error;
    struct perflet_sampler *sampler;
    struct perflet_sampler_options options = {
        .size = sizeof options,
        .period = 1000000,
        .ring_size = 4096,
        .flags = PERFLET_SAMPLER_OVERWRITE,
    };
    struct perflet_symbolizer *symbolizer;
    if (perflet_sampler_open("cpu-clock:u", &options, &sampler, &error) < 0 ||
        perflet_symbolizer_open(NULL, &symbolizer, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);

    perflet_sampler_start(sampler);
    start_up();
    serve();
    go_wrong();
    perflet_sampler_stop(sampler);

    const char *last = "";
    const struct perflet_frame *frame;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, &error) > 0;) {
        if (record->type != PERF_RECORD_SAMPLE ||
            perflet_symbolizer_lookup(symbolizer, record->sample.ip, &frame, &error) < 0)
            continue;
        if (strcmp(frame->function, last) != 0)
            printf("from %.3f s: %s\n", (double)record->time / 1e9, frame->function);
        last = frame->function;
    }
    perflet_symbolizer_close(symbolizer);
    perflet_sampler_close(sampler);
    return 0;
}
