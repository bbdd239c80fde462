/* Finds out who writes a variable, with a hardware watchpoint. */
#include <perflet/perflet.h>
#include <perflet/symbolizer.h>

#include <err.h>
#include <stdio.h>

static volatile long balance;

__attribute__((noinline)) static void deposit(void)
{
    balance += 10;
}

__attribute__((noinline)) static long audit(void)
{
    return balance;
}

__attribute__((noinline)) static void embezzle(void)
{
    balance -= 1;
}

int main(void)
{
    char event[64];
    snprintf(event, sizeof event, "mem:%p/%zu:w:u", (void *)&balance, sizeof balance);

    struct perflet_error error;
    struct perflet_sampler *sampler;
    struct perflet_symbolizer *symbolizer;
    if (perflet_sampler_open(event, NULL, &sampler, &error) < 0 ||
        perflet_symbolizer_open(NULL, &symbolizer, &error) < 0)
        errx(1, "%s; %s", error.message, error.remedy);

    perflet_sampler_start(sampler);
    deposit();
    if (audit() > 0)
        embezzle();
    deposit();
    perflet_sampler_stop(sampler);

#if defined(__x86_64__) || defined(__i386__)
    int past_the_write = 1; /* x86 stops after the instruction, and others before it */
#else
    int past_the_write = 0;
#endif
    const struct perflet_frame *frame;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, &error) > 0;)
        if (record->type == PERF_RECORD_SAMPLE &&
            perflet_symbolizer_lookup(symbolizer, record->sample.ip - past_the_write, &frame,
                                      &error) == 0)
            printf("written by %s at %s:%u\n", frame->function, frame->file ? frame->file : "?",
                   frame->line);

    perflet_symbolizer_close(symbolizer);
    perflet_sampler_close(sampler);
    return 0;
}
