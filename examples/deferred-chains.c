/*
 * Samples a loop of system calls with deferred call chains: the kernel walks the user's stack once,
 * on its way out, and the sampler stitches that onto each sample taken meanwhile.
 */
#include <perflet/perflet.h>
#include <perflet/symbolizer.h>

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* libc's read() has no frame pointer, so the kernel's walk skips this and finds its caller. */
__attribute__((noinline)) static void call_kernel(int fd)
{
    static char buffer[4096];
    if (read(fd, buffer, sizeof buffer) < 0)
        err(1, "read");
    for (volatile int i = 0; i < 20000; i++)
        ;
}

__attribute__((noinline)) static void system_call_loop(void)
{
    int fd = open("/dev/urandom", O_RDONLY);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
        call_kernel(fd);
    close(fd);
}

static void print_sample(struct perflet_symbolizer *symbolizer, const struct perflet_sample *sample)
{
    static const char *const kinds[] = {"ordinary", "stitched", "unanswered"};
    bool is_return_address = false;
    printf("%s:", kinds[sample->deferral]);
    for (uint64_t i = 0; i < sample->callchain.nr; i++) {
        const struct perflet_frame *frame;
        uint64_t address = sample->callchain.ips[i];
        bool is_marker = address >= (uint64_t)PERF_CONTEXT_MAX;
        if (!is_marker &&
            perflet_symbolizer_lookup(symbolizer, address - is_return_address, &frame, NULL) == 0) {
            while (frame->inlined_into)
                frame = frame->inlined_into;
            printf("%s%s", i > 1 ? " < " : " ", frame->function);
        }
        is_return_address = !is_marker;
    }
    putchar('\n');
}

int main(void)
{
    struct perflet_error error;
    struct perflet_sampler *sampler;
    struct perflet_sampler_options options = {
        .size = sizeof options,
        .period = 1000000,
        .max_frames = 20,
        .flags = PERFLET_SAMPLER_DEFER_CHAINS,
    };
    if (perflet_sampler_open("task-clock", &options, &sampler, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);
    for (size_t i = 0; perflet_sampler_notice(sampler, i);
         i++) /* such as that the kernel is too old */
        printf("note: %s\n", perflet_sampler_notice(sampler, i));

    perflet_sampler_start(sampler);
    system_call_loop();
    perflet_sampler_stop(sampler);

    struct perflet_symbolizer *symbolizer;
    const struct perflet_record *record;
    if (perflet_symbolizer_open(NULL, &symbolizer, &error) < 0)
        errx(1, "%s", error.message);
    while (perflet_sampler_next(sampler, &record, &error) > 0)
        if (record->type == PERF_RECORD_SAMPLE)
            print_sample(symbolizer, &record->sample);

    perflet_symbolizer_close(symbolizer);
    perflet_sampler_close(sampler);
    return 0;
}
