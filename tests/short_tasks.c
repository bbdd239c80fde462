/* Tasks that live less than a period, and the CPU time that no sample stands for. */
#include "machine.h"
#include "recording.h"

#include "ring/coverage.h"
#include "ring/fast_clock.h"

#include <perflet/perflet.h>

#include <sys/wait.h>

#define MS UINT64_C(1000000)
#define PERIOD UINT64_C(1001001) /* at 999 Hz */

static struct perflet_command *command;
static struct perflet_sampler *sampler;

/* What a reader of the sampler saw. */
struct seen {
    uint64_t samples, in_children, task_records;
    const struct perflet_sampler_totals *totals;
};

static int close_all(__attribute__((unused)) void **state)
{
    perflet_sampler_close(sampler);
    perflet_command_close(command);
    sampler = NULL;
    command = NULL;
    return 0;
}

static bool is_public_id(const struct perflet_record *record)
{
    const struct perflet_event *event = perflet_sampler_event(sampler, record->event);
    bool is_public = false;
    for (size_t i = 0; i < event->id_count; i++)
        is_public |= event->ids[i] == record->id;
    return is_public;
}

/* The bytes are checked as well as the fields, since a file gets the bytes. */
static void take(const struct perflet_record *given, struct seen *seen)
{
    seen->task_records += given->type == PERF_RECORD_FORK || given->type == PERF_RECORD_EXIT;
    if (given->type != PERF_RECORD_SAMPLE || given->event != 0)
        return;
    struct perflet_codec *codec;
    struct perflet_record *record;
    expect_ok(perflet_codec_open(perflet_sampler_event(sampler, 0)->attr, &codec, &error));
    expect_ok(
        perflet_codec_decode(codec, given->bytes.data, (size_t)given->bytes.size, &record, &error));
    assert_int_equal(record->sample.period, PERIOD);
    assert_int_equal(given->sample.period, PERIOD);
    assert_true(is_public_id(record) && is_public_id(given));
    perflet_codec_close(codec);
    seen->samples++;
    seen->in_children += given->tid != (uint32_t)perflet_command_pid(command);
}

static struct seen sample_command(const char *events, uint32_t flags, const char *line)
{
    close_all(NULL);
    expect_ok(perflet_command_open((char *const *)WORDS("sh", "-c", line), &command, &error));
    struct perflet_target target = {sizeof target, PERFLET_TARGET_COMMAND,
                                    .pid = perflet_command_pid(command), .command = command};
    struct perflet_sampler_options options = {sizeof options, &target, .fields = PERF_SAMPLE_ID,
                                              .flags = flags};
    expect_ok(perflet_sampler_open(events, &options, &sampler, &error));
    expect_ok(perflet_command_start(command, &error));

    struct seen seen = {0};
    for (bool has_ended = false; !has_ended;) {
        perflet_sampler_wait(sampler, 5);
        has_ended = perflet_command_wait(command, 0, NULL, NULL);
        const struct perflet_record *record;
        int result;
        while ((result = perflet_sampler_next(sampler, &record, &error)) > 0)
            take(record, &seen);
        expect_ok(result);
    }
    seen.totals = perflet_sampler_totals(sampler);
    return seen;
}

static void expect_near(const char *what, double value, double truth, double tolerance)
{
    expect(value >= truth * (1 - tolerance) && value <= truth * (1 + tolerance),
           "%s is %.3f, and should be %.3f", what, value, truth);
}

static void expect_fair_recording(const char *event, const char *way)
{
    const struct launch *launch = &(struct launch){.as_user = true};
    char *rest = record_with(launch, "-e", event, "./swarm", way).out;
    double long_seconds = strtod(rest, &rest);
    double short_seconds = strtod(rest, NULL);
    const char *lines = folded();
    expect_near("short_work over long_work",
                (double)samples_matching(lines, ";short_work(;|$)") /
                    (double)samples_matching(lines, ";long_work(;|$)"),
                short_seconds / long_seconds, 0.25);
    expect_all(lines, ";long_work(;|$)", FROM_MAIN ";long_work");
}

TEST(short_threads_and_processes_get_their_share_for_an_ordinary_user)
{
    need_sampling_as_user();
    expect_fair_recording("cpu-clock", "threads");
    expect_fair_recording("cpu-clock", "processes");
}

TEST(the_reader_sees_one_rate_one_period_and_no_records_that_it_did_not_ask_for)
{
    need_sampling();
    struct seen seen =
        sample_command("cpu-clock,page-faults/period=1000/", 0, "exec ./swarm threads >/dev/null");
    assert_int_equal(seen.task_records, 0);
    assert_true(seen.in_children > seen.samples / 3);
    expect_near("the sampled time", (double)(seen.samples * PERIOD), (double)seen.totals->cpu_time,
                0.25);
}

/* A fixed period gets no fast clock. */
TEST(what_short_tasks_still_miss_is_accounted_for)
{
    need_sampling();
    struct seen seen = sample_command(format("cpu-clock/period=%llu,sample_type=%d/",
                                             (unsigned long long)PERIOD, PERF_SAMPLE_PERIOD),
                                      PERFLET_SAMPLER_TRACK_TASKS, "exec ./swarm threads >times");
    char *rest = read_file("times", NULL);
    double used = strtod(rest, &rest);
    used += strtod(rest, NULL);
    assert_int_equal(seen.task_records, 2 * 1000 + 1);
    assert_true((double)seen.totals->cpu_time >= used * 1e9);
    assert_int_equal(seen.totals->unsampled_time, seen.totals->cpu_time - seen.samples * PERIOD);
    assert_true(seen.totals->unsampled_time > seen.totals->cpu_time / 4);
    assert_int_equal(seen.totals->unsampled_cause, PERFLET_UNSAMPLED_SHORT_TASKS);
}

/* If the kernel mixed the clock's count up with another event's, the samples would exceed it. */
TEST(counts_stay_with_their_events_when_each_task_reports_its_own)
{
    need_sampling();
    struct seen seen =
        sample_command("cpu-clock/inherit_stat=1/,page-faults/inherit_stat=1/",
                       PERFLET_SAMPLER_TRACK_TASKS, "exec ./swarm threads >/dev/null");
    assert_int_equal(seen.totals->unsampled_time, seen.totals->cpu_time - seen.samples * PERIOD);
}

TEST(time_in_the_kernel_is_unsampled_in_a_user_space_profile)
{
    need_sampling();
    struct seen seen = sample_command("cpu-clock:u", 0,
                                      "exec dd if=/dev/urandom of=/dev/null bs=1M count=60 2>&-");
    assert_true(seen.totals->unsampled_time > seen.totals->cpu_time / 10 * 8);
    assert_int_equal(seen.totals->unsampled_cause, PERFLET_UNSAMPLED_KERNEL);
}

/* The kernel treats a program that its user cannot read like one that is setuid. */
TEST(a_program_that_cannot_be_followed_is_named_and_its_time_is_told)
{
    need_sampling_as_user();
    output_of("install", "-m", "111", "swarm", "hidden");
    struct launch user = {.as_user = true};
    const char *said = run_with(&user, "./perflet", "stat", "sh", "-c", "./hidden; true").err;
    expect_text(said, "the counts cover only 0.0");
    said = run_with(&user, "./perflet", "stat", "sh", "-c", "./swarm processes; true").err;
    expect_no_text(said, "cover only");

    pid_t child = fork();
    if (child == 0) {
        become_user();
        struct seen seen =
            sample_command("cpu-clock:u", PERFLET_SAMPLER_TRACK_TASKS, "./hidden >/dev/null; true");
        const char *notice = perflet_sampler_notice(sampler, 0);
        _exit(!notice || !strstr(notice, "cannot follow 'hidden'")           ? 1
              : seen.totals->unsampled_time < 500 * MS                       ? 2
              : seen.totals->unsampled_cause != PERFLET_UNSAMPLED_UNFOLLOWED ? 3
                                                                             : 0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static const struct perflet_sampler_totals *sample_own_work(enum perflet_target_kind kind)
{
    close_all(NULL);
    struct perflet_target target = {sizeof target, .kind = kind};
    struct perflet_sampler_options options = {sizeof options, .target = &target};
    expect_ok(perflet_sampler_open("cpu-clock", &options, &sampler, &error));
    burn(0.2);
    perflet_sampler_start(sampler);
    burn(0.2);
    usleep(100000);
    perflet_sampler_stop(sampler);
    burn(0.2);
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, NULL) > 0;)
        ;
    return perflet_sampler_totals(sampler);
}

TEST(cpu_time_is_what_the_target_used_between_start_and_stop)
{
    need_sampling();
    const struct perflet_sampler_totals *totals = sample_own_work(PERFLET_TARGET_THIS_THREAD);
    assert_in_range(totals->cpu_time, 195 * MS, 390 * MS);
    assert_int_equal(totals->unsampled_time, totals->cpu_time - totals->samples * PERIOD);
    assert_in_range(sample_own_work(PERFLET_TARGET_PROCESS)->cpu_time, 195 * MS, 390 * MS);

    need_root();
    uint64_t ticks = 20 * MS * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    assert_true(sample_own_work(PERFLET_TARGET_CPUS)->cpu_time + ticks >= 200 * MS);
}

static bool admit(struct pfl_fast_clock *clock, uint64_t position, uint32_t type, uint64_t period)
{
    struct perflet_record record = {.type = type, .sample.period = period};
    return pfl_fast_clock_admit(clock, 0, position, &record);
}

TEST(each_stretch_of_a_ring_is_sampled_by_exactly_one_of_the_two_clocks)
{
    struct pfl_fast_lane lane = {.switch_position = 1000};
    struct pfl_fast_clock clock = {.ratio = 10,
                                   .end_event = 1,
                                   .period = 100,
                                   .fast_period = 10,
                                   .lanes = &lane,
                                   .is_on = true};
    assert_true(admit(&clock, 999, PERF_RECORD_SAMPLE, 100));
    assert_false(admit(&clock, 1000, PERF_RECORD_SAMPLE, 100));
    for (int i = 0; i < 10; i++)
        assert_false(admit(&clock, 999, PERF_RECORD_SAMPLE, 10));

    int by_phase[10] = {0};
    for (int round = 0; round < 1000; round++) {
        int admitted = 0;
        for (int phase = 0; phase < 10; phase++) {
            bool is_admitted = admit(&clock, 1000, PERF_RECORD_SAMPLE, 10);
            admitted += is_admitted;
            by_phase[phase] += is_admitted;
        }
        assert_int_equal(admitted, 1);
    }
    for (int phase = 0; phase < 10; phase++)
        assert_in_range(by_phase[phase], 70, 130);
}

TEST(a_sample_that_has_the_fast_clocks_period_is_not_taken_for_one_of_its)
{
    struct pfl_fast_lane lane = {0};
    struct pfl_fast_clock clock = {
        .ratio = 10, .end_event = 1, .period = 100, .fast_period = 10, .lanes = &lane};
    assert_true(admit(&clock, 0, PERF_RECORD_SAMPLE, 10));

    struct perflet_record own = {.type = PERF_RECORD_SAMPLE, .id = 1, .sample.period = 10};
    struct perflet_record hidden = {.type = PERF_RECORD_SAMPLE, .id = 2, .sample.period = 10};
    assert_true(pfl_map_set(&clock.public_ids, hidden.id, own.id));
    clock.was_on = true;
    assert_true(pfl_fast_clock_admit(&clock, 0, 0, &own));
    assert_false(pfl_fast_clock_admit(&clock, 0, 0, &hidden));
    clock.is_on = true;
    for (uint32_t i = 0; i < clock.ratio; i++)
        assert_false(pfl_fast_clock_admit(&clock, 0, 0, &own));
    pfl_map_free(&clock.public_ids);
}

/* Feeds so many exits, each after so many periods, and returns in how many the twin ran. */
static int run_tasks(struct pfl_fast_clock *clock, int exits, int periods)
{
    int fast = 0;
    for (int i = 0; i < exits * periods; i++) {
        for (uint32_t tick = 0; clock->is_on && tick < clock->ratio; tick++)
            admit(clock, 0, PERF_RECORD_SAMPLE, clock->fast_period);
        admit(clock, 0, PERF_RECORD_SAMPLE, clock->period);
        if (i % periods == periods - 1)
            admit(clock, 0, PERF_RECORD_EXIT, 0);
        pfl_fast_clock_steer(clock, &(struct perflet_events){0}, &(struct pfl_merge){0});
        fast += clock->is_on;
    }
    return fast;
}

TEST(the_fast_clock_runs_only_while_tasks_end_often)
{
    struct pfl_fast_lane lane = {0};
    struct pfl_fast_clock clock = {
        .ratio = 10, .end_event = 1, .period = 100, .fast_period = 10, .lanes = &lane};
    assert_int_equal(run_tasks(&clock, 1, 10000), 0);
    assert_int_equal(run_tasks(&clock, 1000, 11), 0);
    assert_int_equal(run_tasks(&clock, 12, 1), 0);
    assert_true(run_tasks(&clock, 1000, 1) > 990);
    assert_in_range(run_tasks(&clock, 1, 10000), 900, 1000);
    assert_false(clock.is_on);
}

TEST(the_largest_part_of_the_unsampled_time_names_the_cause)
{
    static const struct {
        struct pfl_coverage coverage;
        struct pfl_usage usage;
        uint64_t throttles, unsampled, cause;
    } cases[] = {
        {{.sampled = 100}, {100, 0, 100, 0, true, true, false}, 0, 0, PERFLET_UNSAMPLED_UNKNOWN},
        {{.sampled = 40}, {100, 0, 100, 0, true, false, false}, 0, 60, PERFLET_UNSAMPLED_KERNEL},
        {{.sampled = 40}, {100, 0, 100, 0, true, true, false}, 1, 60, PERFLET_UNSAMPLED_THROTTLED},
        {{.sampled = 40, .in_lost_records = 35},
         {100, 0, 100, 0, true, false, false},
         0,
         60,
         PERFLET_UNSAMPLED_LOST},
        {{.sampled = 40, .in_last_periods = 900},
         {100, 0, 100, 0, true, false, false},
         0,
         60,
         PERFLET_UNSAMPLED_SHORT_TASKS},
        {{.sampled = 99}, {100, 120, 100, 0, true, true, false}, 0, 21, PERFLET_UNSAMPLED_EXITS},
        {{.sampled = 99}, {100, 120, 100, 0, false, true, true}, 0, 21, PERFLET_UNSAMPLED_UNKNOWN},
        {{.sampled = 99, .unfollowed = 1},
         {100, 120, 100, 0, true, true, false},
         0,
         21,
         PERFLET_UNSAMPLED_UNFOLLOWED},
        /* Cycles, and a CPU that was idle for half of the time, with and without samples of that.
         */
        {{.sampled = 3000},
         {100, 0, 4000, 0, false, true, false},
         0,
         25,
         PERFLET_UNSAMPLED_UNKNOWN},
        {{.sampled = 200, .sampled_idle = 100},
         {100, 0, 200, 0, true, true, false},
         0,
         0,
         PERFLET_UNSAMPLED_UNKNOWN},
        {{.sampled = 100}, {100, 0, 200, 0, true, false, false}, 0, 0, PERFLET_UNSAMPLED_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct perflet_sampler_totals totals = {.throttles = cases[i].throttles};
        pfl_coverage_judge(&cases[i].coverage, &cases[i].usage, &totals);
        assert_int_equal(totals.unsampled_time, cases[i].unsampled);
        assert_int_equal(totals.unsampled_cause, cases[i].cause);
    }
}

#define CLOSING(test) cmocka_unit_test_teardown(test, close_all)
RUN_TESTS(CASE(short_threads_and_processes_get_their_share_for_an_ordinary_user),
          CLOSING(the_reader_sees_one_rate_one_period_and_no_records_that_it_did_not_ask_for),
          CLOSING(what_short_tasks_still_miss_is_accounted_for),
          CLOSING(counts_stay_with_their_events_when_each_task_reports_its_own),
          CLOSING(time_in_the_kernel_is_unsampled_in_a_user_space_profile),
          CASE(a_program_that_cannot_be_followed_is_named_and_its_time_is_told),
          CLOSING(cpu_time_is_what_the_target_used_between_start_and_stop),
          CASE(each_stretch_of_a_ring_is_sampled_by_exactly_one_of_the_two_clocks),
          CASE(a_sample_that_has_the_fast_clocks_period_is_not_taken_for_one_of_its),
          CASE(the_fast_clock_runs_only_while_tasks_end_often),
          CASE(the_largest_part_of_the_unsampled_time_names_the_cause))
