/* Reads a recording, by perflet or by perf, and prints each sample's time, thread and function. */
#include <perflet/samples.h>

#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct perflet_error error;
    struct perflet_reader *reader;
    struct perflet_samples *samples;
    if (perflet_reader_open(argc > 1 ? argv[1] : "perf.data", &reader, &error) < 0 ||
        perflet_samples_open(reader, NULL, &samples, &error) < 0)
        errx(1, "%s", error.message);

    const struct perflet_named_sample *sample;
    int result;
    while ((result = perflet_samples_next(samples, &sample, &error)) > 0) {
        const struct perflet_record *record = sample->record;
        const struct perflet_place *place;
        if (perflet_samples_locate(samples, record->sample.ip, &place, &error) < 0)
            errx(1, "%s", error.message);
        const char *function = place->frame->function;
        printf("%.6f %u %.*s (%zu frames, %zu exact)\n", (double)record->time / 1e9, record->tid,
               (int)perflet_text_plain_length(function), function, sample->depth,
               sample->exact_depth);
    }
    if (result < 0)
        errx(1, "%s", error.message);

    for (size_t i = 0; perflet_samples_notice(samples, i); i++)
        warnx("%s", perflet_samples_notice(samples, i));
    perflet_samples_close(samples);
    perflet_reader_close(reader);
    return 0;
}
