/*
 * Samples this process's own call chains, and prints them with function, file and line.
 *
 * The kernel follows frame pointers, so this file is built with -fno-omit-frame-pointer.
 */
#include <perflet/perflet.h>
#include <perflet/symbolizer.h>

#include <err.h>
#include <stdio.h>

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static unsigned long fibonacci(unsigned n)
{
    volatile unsigned long sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    return sum; /* volatile, or the compiler turns half of the recursion into a loop */
}

static void print_chain(struct perflet_symbolizer *symbolizer, struct perflet_callchain chain)
{
    bool is_return_address = false;
    for (uint64_t i = 0; i < chain.nr; i++) {
        const struct perflet_frame *frame;
        bool is_marker = chain.ips[i] >= (uint64_t)PERF_CONTEXT_MAX;
        if (!is_marker && perflet_symbolizer_lookup(symbolizer, chain.ips[i] - is_return_address,
                                                    &frame, NULL) == 0)
            for (; frame; frame = frame->inlined_into)
                printf("    %s at %s:%u\n", frame->function, frame->file ? frame->file : "?",
                       frame->line);
        is_return_address = !is_marker;
    }
}

int main(void)
{
    struct perflet_error error;
    struct perflet_sampler *sampler;
    struct perflet_sampler_options options = {
        .size = sizeof options,
        .frequency = 10000,
        .fields = PERF_SAMPLE_CALLCHAIN,
        .max_frames = 10,
    };
    if (perflet_sampler_open("cpu-clock:u", &options, &sampler, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);

    perflet_sampler_start(sampler);
    unsigned long result = fibonacci(33);
    perflet_sampler_stop(sampler);

    struct perflet_symbolizer *symbolizer;
    if (perflet_symbolizer_open(NULL, &symbolizer, &error) < 0)
        errx(1, "%s", error.message);
    const struct perflet_record *record;
    for (int count = 0; perflet_sampler_next(sampler, &record, &error) > 0;) {
        if (record->type == PERF_RECORD_SAMPLE) {
            printf("sample %d\n", ++count);
            print_chain(symbolizer, record->sample.callchain);
        }
    }
    printf("fibonacci(33) = %lu\n", result);

    perflet_symbolizer_close(symbolizer);
    perflet_sampler_close(sampler);
    return 0;
}
