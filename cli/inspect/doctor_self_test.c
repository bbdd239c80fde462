#include "inspect/doctor_self_test.h"

#include "common/cli.h"
#include "inspect/doctor_workloads.h"

#include <perflet/perflet.h>
#include <perflet/recorder.h>

#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGES = 1000,
    COMPETITORS = 24, /* more than any core has counters */
    FEWEST_SAMPLES = 100,
};

enum verdict {
    RIGHT,
    WRONG,
    SKIPPED,
};

struct finding {
    enum verdict verdict;
    char text[600];
};

__attribute__((format(printf, 2, 3))) static struct finding conclude(enum verdict verdict,
                                                                     const char *format, ...)
{
    struct finding finding = {.verdict = verdict};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.text, sizeof finding.text, format, arguments);
    va_end(arguments);
    return finding;
}

static enum verdict right_if(bool condition)
{
    return condition ? RIGHT : WRONG;
}

/* What was counted while some work ran. The parts of a hybrid CPU's core types are added up. */
struct measurement {
    double work, cpu_seconds, seconds;
    double total, least, most; /* the last two of the events that counted */
    bool is_scaled;
    struct perflet_error error;
};

static bool measure(const char *events, double (*work)(void), struct measurement *result)
{
    struct perflet_counters *counters;
    *result = (struct measurement){.least = INFINITY};
    if (perflet_counters_open(events, NULL, &counters, &result->error) < 0)
        return false;
    double started = cli_now();
    perflet_counters_start(counters);
    double cpu_before = workload_cpu_seconds();
    result->work = work();
    result->cpu_seconds = workload_cpu_seconds() - cpu_before;
    bool was_read = perflet_counters_read(counters, &result->error) == 0;
    result->seconds = cli_now() - started;

    const struct perflet_count *count;
    for (size_t i = 0; (count = perflet_counters_get(counters, i)); i++) {
        result->total += (double)count->value;
        result->least = count->value ? fmin(result->least, (double)count->value) : result->least;
        result->most = fmax(result->most, (double)count->value);
        result->is_scaled |= count->flags & PERFLET_COUNT_SCALED;
    }
    perflet_counters_close(counters);
    return was_read;
}

static double loop_briefly(void)
{
    return (double)workload_loop(0.05);
}

static double loop_for_many_turns(void)
{
    return (double)workload_loop(0.4);
}

static double touch_pages(void)
{
    return workload_touch_pages(PAGES) ? PAGES : 0;
}

/* In a virtual machine the clock also runs while the host has the CPU. */
static struct finding check_clock(const char *event)
{
    struct measurement clock;
    if (!measure(event, loop_briefly, &clock))
        return conclude(SKIPPED, "%s", clock.error.message);
    double seconds = clock.total / 1e9;
    return conclude(right_if(seconds > 0.97 * clock.cpu_seconds && seconds < 1.03 * clock.seconds),
                    "%.1f ms, and the thread used %.1f", seconds * 1e3, clock.cpu_seconds * 1e3);
}

static struct finding check_faults(const char *event)
{
    struct measurement faults;
    if (!measure(event, touch_pages, &faults))
        return conclude(SKIPPED, "%s", faults.error.message);
    return conclude(right_if(faults.total >= faults.work && faults.total <= 1.03 * faults.work),
                    "%.0f for %.0f new pages", faults.total, faults.work);
}

static struct finding check_each_round(const char *event, double expected)
{
    struct measurement count;
    if (!WORKLOAD_LOOP_IS_KNOWN)
        return conclude(SKIPPED, "perflet has no loop of known length for this processor");
    if (!measure(event, loop_briefly, &count))
        return conclude(SKIPPED, "%s", count.error.message);
    double truth = expected * count.work;
    return conclude(right_if(fabs(count.total / truth - 1) < (count.is_scaled ? 0.15 : 0.005)),
                    "%.0f%s, and there were %.0f", count.total,
                    count.is_scaled ? " by estimate" : "", truth);
}

static struct finding check_instructions(const char *event)
{
    return check_each_round(event, 2);
}

static struct finding check_branches(const char *event)
{
    return check_each_round(event, 1);
}

static struct finding check_cycles(const char *event)
{
    struct measurement cycles;
    if (!measure(event, loop_briefly, &cycles))
        return conclude(SKIPPED, "%s", cycles.error.message);
    double gigahertz = cycles.total / cycles.cpu_seconds / 1e9;
    return conclude(right_if(gigahertz > 0.1 && gigahertz < 8), "%.2f GHz", gigahertz);
}

static struct finding check_multiplexing(const char *event)
{
    char *events = NULL;
    for (int i = 0; i < COMPETITORS; i++)
        events = cli_join(events, event);
    struct measurement counts;
    bool was_measured = measure(events, loop_for_many_turns, &counts);
    free(events);
    if (!was_measured || !WORKLOAD_LOOP_IS_KNOWN)
        return conclude(SKIPPED, "%s",
                        was_measured ? "perflet has no loop of known length for this processor"
                                     : counts.error.message);
    double truth = 2 * counts.work;
    double mean = counts.total / COMPETITORS;
    return conclude(right_if(fabs(mean / truth - 1) < 0.1 && counts.least > 0.8 * truth &&
                             counts.most < 1.2 * truth),
                    "%d estimates of one count are %.0f%% to %.0f%% of the truth", COMPETITORS,
                    100 * counts.least / truth, 100 * counts.most / truth);
}

static struct finding check_precision(const char *event)
{
    struct perflet_error error;
    struct perflet_sampler *sampler;
    struct perflet_sampler_options options = {.size = sizeof options, .period = 100003};
    if (perflet_sampler_open(event, &options, &sampler, &error) < 0)
        return conclude(SKIPPED, "%s", error.message);
    perflet_sampler_start(sampler);
    uintptr_t branch = workload_lone_branch(0.2);
    perflet_sampler_stop(sampler);
    perflet_sampler_wait(sampler, 0);

    unsigned samples = 0;
    unsigned hits = 0;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, NULL) > 0;) {
        samples += record->type == PERF_RECORD_SAMPLE;
        hits += record->type == PERF_RECORD_SAMPLE && record->sample.ip == branch;
    }
    perflet_sampler_close(sampler);
    if (!branch || !samples)
        return conclude(SKIPPED, "this processor does not sample branches precisely");
    return conclude(right_if(hits >= 0.95 * samples), "%u of %u samples are at the only branch",
                    hits, samples);
}

/* The places are offsets in a file, so their distances are compared with those of the addresses. */
static bool has_trail(const struct perflet_named_sample *sample, const struct workload_trail *trail)
{
    for (size_t first = 1; first + WORKLOAD_DEPTH <= sample->depth; first++) {
        const struct perflet_place *const *places = sample->stack + first;
        size_t same = 1;
        while (same < WORKLOAD_DEPTH && (uintptr_t)(places[same]->offset - places[0]->offset) ==
                                            trail->returns[same] - trail->returns[0])
            same++;
        if (same == WORKLOAD_DEPTH)
            return !sample->truncation;
    }
    return false;
}

/* The samples outside the two times are of starting and finishing the recorder. */
static struct finding judge_stacks(struct perflet_recorder *recorder,
                                   const struct workload_trail trails[2], double from, double until)
{
    unsigned samples = 0;
    unsigned whole = 0;
    double weights[2] = {0};
    const struct perflet_named_sample *sample;
    while (perflet_recorder_next(recorder, -1, &sample, NULL) > 0) {
        double time = (double)sample->record->time / 1e9;
        if (time < from || time > until)
            continue;
        samples++;
        for (size_t i = 0; i < 2; i++) {
            bool is_there = has_trail(sample, &trails[i]);
            whole += is_there;
            weights[i] += is_there ? (double)sample->period : 0;
        }
    }
    double share = whole ? weights[0] / (weights[0] + weights[1]) : 0;
    return conclude(
        right_if(samples >= FEWEST_SAMPLES && whole >= 0.9 * samples && fabs(share - 0.75) < 0.1),
        "%u of %u have the true stack; three quarters of the work got %.0f%%", whole, samples,
        100 * share);
}

static struct finding check_stacks(const char *event)
{
    struct perflet_error error;
    struct perflet_recorder *recorder;
    struct perflet_target own = {
        .size = sizeof own, .kind = PERFLET_TARGET_PROCESS, .flags = PERFLET_TARGET_NO_INHERIT};
    struct perflet_recorder_options options = {.size = sizeof options,
                                               .events = event,
                                               .frequency = 1999,
                                               .target = &own,
                                               .flags = PERFLET_RECORDER_LIVE};
    if (perflet_recorder_open(&options, &recorder, &error) < 0)
        return conclude(SKIPPED, "%s", error.message);

    struct workload_trail trails[2];
    int result = perflet_recorder_start(recorder, &error);
    double from = cli_now();
    workload_two_stacks(0.5, trails);
    double until = cli_now();
    if (result == 0)
        result = perflet_recorder_finish(recorder, NULL, &error);
    struct finding finding = result < 0 ? conclude(WRONG, "%s", error.message)
                                        : judge_stacks(recorder, trails, from, until);
    perflet_recorder_close(recorder);
    return finding;
}

static const struct test {
    const char *subject;
    struct finding (*run)(const char *event);
    const char *event;
} software_tests[] =
    {
        {"CPU time", check_clock, "task-clock:u"},
        {"Page faults", check_faults, "page-faults:u"},
        {"Samples of a clock", check_stacks, "cpu-clock:u"},
},
  hardware_tests[] = {
      {"Instructions", check_instructions, "instructions:u"},
      {"Branches", check_branches, "branches:u"},
      {"Cycles", check_cycles, "cycles:u"},
      {"Multiplexing", check_multiplexing, "instructions:u"},
      {"Samples of cycles", check_stacks, "cycles:u"},
      {"Precise samples of cycles", check_stacks, "cycles:pp"},
      {"Precise addresses", check_precision, "branches:upp"},
};

static void run_tests(const struct test *tests, size_t count, unsigned verdicts[SKIPPED + 1])
{
    static const char *const words[] = {[RIGHT] = "ok", [WRONG] = "WRONG", [SKIPPED] = "skip"};
    for (const struct test *test = tests; test < tests + count; test++) {
        struct finding finding = test->run(test->event);
        printf("%-6s%s: %s\n", words[finding.verdict], test->subject, finding.text);
        fflush(stdout);
        verdicts[finding.verdict]++;
    }
}

/* Moves this thread to the first CPU of a list that it may use. */
static bool move_to_one_of(const char *cpus, const cpu_set_t *allowed)
{
    for (char *at = (char *)cpus; *at >= '0' && *at <= '9'; at += *at == ',') {
        long cpu = strtol(at, &at, 10);
        for (long last = *at == '-' ? strtol(at + 1, &at, 10) : cpu; cpu <= last; cpu++) {
            cpu_set_t one;
            CPU_ZERO(&one);
            CPU_SET(cpu, &one);
            if (CPU_ISSET(cpu, allowed) && sched_setaffinity(0, sizeof one, &one) == 0)
                return true;
        }
    }
    return false;
}

static void run_on_each_core_type(const struct perflet_events *cycles,
                                  unsigned verdicts[SKIPPED + 1])
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    const struct perflet_event *event;
    for (size_t i = 0; (event = perflet_events_get(cycles, i)); i++) {
        bool is_reached = !event->cpus || move_to_one_of(event->cpus, &allowed);
        if (event->cpus)
            printf("\nOn %.*s (CPUs %s)%s\n", (int)strcspn(event->name, "/"), event->name,
                   event->cpus, is_reached ? ":" : ", this process may not run.");
        if (is_reached)
            run_tests(hardware_tests, COUNT(hardware_tests), verdicts);
    }
}

bool doctor_self_test(void)
{
    unsigned verdicts[SKIPPED + 1] = {0};
    struct perflet_events *cycles;
    run_tests(software_tests, COUNT(software_tests), verdicts);
    if (perflet_events_parse("cycles", NULL, &cycles, NULL) == 0)
        run_on_each_core_type(cycles, verdicts);
    perflet_events_close(cycles);
    printf("\n%u right, %u wrong, %u skipped\n", verdicts[RIGHT], verdicts[WRONG],
           verdicts[SKIPPED]);
    return verdicts[RIGHT] && !verdicts[WRONG];
}
