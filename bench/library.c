/* libperflet's own hot paths: decoding samples, and reading counters. */
#include "bench.h"

#include <perflet/perflet.h>

#include <dlfcn.h>

enum {
    SAMPLES = 20000,
    PASSES = 100,
    READS = 2000,
    PAPI_VERSION = 0x07000000,
};

static struct perflet_error error;

static void need(int result)
{
    if (result < 0)
        errx(1, "%s", error.message);
}

static void measure_decoding(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                                                  PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN};
    struct perflet_codec *codec;
    need(perflet_codec_open(&attr, &codec, &error));
    static uint64_t words[SAMPLES * 64];
    static const uint64_t chain[48];
    size_t used = 0;
    double frames = 0;
    for (unsigned i = 0; i < SAMPLES; i++) {
        struct perflet_record record = {.type = PERF_RECORD_SAMPLE, .time = i};
        record.sample.callchain = (struct perflet_callchain){8 + i * 7 % 41, chain};
        int size =
            perflet_codec_encode(codec, &record, words + used, sizeof words - used * 8, &error);
        need(size);
        used += (size_t)size / 8;
        frames += (double)record.sample.callchain.nr;
    }

    struct series rate = {0};
    uint64_t decoded = 0;
    for (int turn = 0; turn < runs; turn++) {
        double began = now();
        struct perflet_record *record;
        for (int pass = 0; pass < PASSES; pass++)
            for (size_t at = 0; at < used; at += record->bytes.size / 8) {
                need(perflet_codec_decode(codec, words + at, (used - at) * 8, &record, &error));
                decoded += record->sample.callchain.nr;
            }
        series_add(&rate, SAMPLES * PASSES / (now() - began));
    }
    printf("decoding samples with 8 to 48 frames\n  %-24s %24s million a second\n", "perflet",
           series_text(&rate, 1e-6, 0));
    agree("frames decoded, and encoded", (double)decoded / runs / PASSES, frames, 0);
    perflet_codec_close(codec);
}

struct papi {
    int (*read)(int set, long long *values); /* NULL if it cannot count */
    int set;
};

static struct papi open_papi(const char *const *names)
{
    struct papi papi = {.set = -1};
    void *library = dlopen("libpapi.so", RTLD_NOW);
    int (*init)(int) = library ? dlsym(library, "PAPI_library_init") : NULL;
    if (!init) {
        printf("  skipped: PAPI is not installed\n");
        return papi;
    }
    int (*create)(int *) = dlsym(library, "PAPI_create_eventset");
    int (*add)(int, const char *) = dlsym(library, "PAPI_add_named_event");
    int (*begin)(int) = dlsym(library, "PAPI_start");
    int code = init(PAPI_VERSION) == PAPI_VERSION ? create(&papi.set) : -1;
    for (; code == 0 && *names; names++)
        code = add(papi.set, *names);
    code = code == 0 ? begin(papi.set) : code;
    if (code == 0)
        papi.read = dlsym(library, "PAPI_read");
    else
        printf("  skipped: PAPI cannot count on this machine (error %d)\n", code);
    return papi;
}

static void measure_reading(void)
{
    printf("reading a group of three counters\n");
    struct papi papi =
        open_papi(WORDS("perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::CPU-MIGRATIONS"));
    struct perflet_counters *counters;
    need(perflet_counters_open("{task-clock,page-faults,cpu-migrations}", NULL, &counters, &error));
    need(perflet_counters_start(counters));
    int fd = perflet_events_fd(perflet_counters_events(counters), 0, 0);

    struct series seconds[3] = {0};
    struct series ratios[3] = {0};
    long long values[32];
    for (int turn = 0; turn < MOST_RUNS; turn++) {
        double bare = 0;
        for (int way = 0; way < (papi.read ? 3 : 2); way++) {
            double began = now();
            for (int i = 0; i < READS; i++)
                need(way == 0   ? (int)read(fd, values, sizeof values)
                     : way == 1 ? perflet_counters_read(counters, &error)
                                : papi.read(papi.set, values));
            double each = (now() - began) / READS;
            bare = way ? bare : each;
            series_add(&seconds[way], each);
            series_add(&ratios[way], each / bare);
        }
    }
    static const char *const names[] = {"read()", "perflet", "PAPI"};
    for (int way = 0; way < 3 && seconds[way].count; way++)
        printf("  %-24s %24s ns %6.3fx\n", names[way], series_text(&seconds[way], 1e9, 0),
               series_median(&ratios[way]));

    need(perflet_counters_stop(counters));
    need(perflet_counters_read(counters, &error));
    need((int)read(fd, values, sizeof values));
    agree("the last task-clock, and read()'s", (double)perflet_counters_get(counters, 0)->value,
          (double)values[3], 0);
    perflet_counters_close(counters);
}

void bench_library(void)
{
    measure_decoding();
    measure_reading();
}
