/* A perf.data in any form, through a report, an analysis, and sample by sample. */
#include "fuzz.h"

#include <perflet/analysis.h>
#include <perflet/samples.h>

#include <zlib.h>

enum {
    FOOTER_SIZE = 24,
    MOST_SAMPLES = 1000,
};

/* Or no change to the trailer would get past its checksum. */
static void mend_checksum(uint8_t *bytes, size_t size)
{
    uint64_t covered;
    if (size < FOOTER_SIZE || memcmp(bytes + size - 8, "PERFLET", 8) != 0)
        return;
    uint8_t *footer = bytes + size - FOOTER_SIZE;
    memcpy(&covered, footer, sizeof covered);
    if (covered > size - FOOTER_SIZE)
        return;
    uint32_t checksum = (uint32_t)crc32_z(0, footer - covered, (size_t)covered);
    memcpy(footer + sizeof covered, &checksum, sizeof checksum);
}

static void report(const char *path, enum perflet_report_format format)
{
    struct perflet_profile_options options = {
        .size = sizeof options, .flags = PERFLET_PROFILE_TIMES, .root_directory = FUZZ_ROOT};
    struct perflet_error error = {0};
    struct perflet_profile *profile;
    if (perflet_profile_open(path, &options, &profile, &error) < 0) {
        require(error.code > 0 && *error.message);
        return;
    }
    const struct perflet_summary *summary;
    for (size_t i = 0; (summary = perflet_profile_summary(profile, i)); i++)
        require(summary->exact + summary->inferred + summary->truncated == summary->samples);

    struct perflet_report_options view = {
        .size = sizeof view, .format = format, .flags = PERFLET_REPORT_NO_SOURCE};
    FILE *nowhere = fopen("/dev/null", "we");
    require(nowhere);
    perflet_report_write(profile, &view, nowhere, NULL);
    fclose(nowhere);
    perflet_profile_close(profile);
}

static void analyze(const char *path, enum perflet_analysis analysis)
{
    struct perflet_profile_options options = {.size = sizeof options, .root_directory = FUZZ_ROOT};
    struct perflet_error error = {0};
    FILE *nowhere = fopen("/dev/null", "we");
    require(nowhere);
    require(perflet_recording_analyze(path, analysis, &options, NULL, nowhere, &error) == 0 ||
            *error.message);
    fclose(nowhere);
}

static void list_samples(const char *path)
{
    struct perflet_samples_options options = {.size = sizeof options, .root_directory = FUZZ_ROOT};
    struct perflet_reader *reader;
    struct perflet_samples *samples = NULL;
    const struct perflet_named_sample *sample;
    if (perflet_reader_open(path, &reader, NULL) == 0)
        perflet_samples_open(reader, &options, &samples, NULL);
    for (int i = 0; samples && i < MOST_SAMPLES && perflet_samples_next(samples, &sample, NULL) > 0;
         i++) {
        const struct perflet_place *place;
        const struct perflet_event *event = perflet_reader_event(reader, sample->record->event);
        touch_text(event->name);
        touch_text(event->system);
        touch_text(sample->comm);
        if (perflet_samples_locate(samples, sample->record->sample.ip, &place, NULL) == 0)
            touch_text(place->frame ? place->frame->function : NULL);
    }
    perflet_samples_close(samples);
    perflet_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    uint8_t *copy = malloc(size + 1);
    require(copy);
    mend_checksum(memcpy(copy, bytes, size), size);
    const char *path = as_file(copy, size);
    report(path, (enum perflet_report_format)(crc32_z(0, bytes, size) % PERFLET_REPORT_SOURCE));
    analyze(path, (enum perflet_analysis)(size / 8 % (PERFLET_ANALYSIS_LLVM_SAMPLE + 1)));
    list_samples(path);
    free(copy);
    return 0;
}
