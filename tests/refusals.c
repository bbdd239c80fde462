/* Each refusal names its cause and its remedy; each thing given up is told. */
#include "machine.h"

#include "event/diagnose.h"

#include <perflet/perflet.h>

#include <fcntl.h>
#include <sys/syscall.h>

static const struct perflet_event_options strict = {.size = sizeof strict,
                                                    .flags = PERFLET_EVENT_STRICT};

static void expect_cause(int result, const char *cause, const char *remedy)
{
    assert_true(result < 0 && result == -error.code);
    expect_text(error.message, cause);
    expect_text(error.remedy, remedy);
}

static int try_counting(const char *events, const struct perflet_event_options *naming)
{
    struct perflet_counters_options options = {.size = sizeof options, .event_options = naming};
    struct perflet_counters *counters;
    int result = perflet_counters_open(events, &options, &counters, &error);
    perflet_counters_close(counters);
    return result;
}

/* Settings are not a test's to change, so these start from the facts that a refusal gathers. */
TEST(settings_of_other_machines_are_explained)
{
    struct pfl_spec spec = {.event.name = "x", .attr = {.bytes = {0}}};
    const struct pfl_refusal usual = {.spec = &spec,
                                      .code = EACCES,
                                      .tid = 1,
                                      .paranoid = 2,
                                      .may_trace = true,
                                      .kernel = {6, 1}};
    struct pfl_refusal refusal = usual;
    spec.attr.known.exclude_kernel = 1;

    refusal.paranoid = 3;
    refusal.refuses_all = refusal.has_seccomp = true;
    pfl_refusal_explain(&refusal, &error);
    expect_cause(-EACCES, "perf_event_paranoid is 3, which forbids all measuring",
                 "perf_event_paranoid=2");
    refusal.code = EPERM;
    pfl_refusal_explain(&refusal, &error);
    expect_cause(-EPERM, "seccomp", "--cap-add PERFMON");

    refusal = usual;
    refusal.code = ENOENT;
    pfl_refusal_explain(&refusal, &error);
    expect_cause(-ENOENT, "no hardware counters", "virtual machine");
    refusal.code = EINVAL;
    refusal.opens_alone = true;
    pfl_refusal_explain(&refusal, &error);
    expect_cause(-EINVAL, "group is too big", "split the group");
    refusal.opens_alone = false;
    perflet_attr_set(&spec.attr, "defer_callchain", 1);
    pfl_refusal_explain(&refusal, &error);
    expect_cause(-EINVAL, "(6.1) is too old for defer_callchain, which needs Linux 6.19",
                 "newer kernel");
}

static void set_unknown_field(const char *name, union perflet_attr *attr, void *context)
{
    (void)name;
    (void)context;
    attr->bytes[250] = 1;
}

TEST(limits_of_this_kernel_are_explained)
{
    need_sampling();
    expect_cause(try_counting("cs:u", &(struct perflet_event_options){.size = sizeof strict,
                                                                      .adjust = set_unknown_field}),
                 "too old", "newer kernel");
    if (!may(MAY_SAMPLE_CYCLES))
        expect_cause(try_counting("cycles", NULL), "no hardware counters", "cpu-clock");

    struct perflet_sampler *sampler;
    struct perflet_sampler_options options = {
        .size = sizeof options, .frequency = 10000000, .event_options = &strict};
    expect_cause(perflet_sampler_open("cpu-clock:u", &options, &sampler, &error),
                 "above kernel.perf_event_max_sample_rate", "sample less often");
    options = (struct perflet_sampler_options){.size = sizeof options,
                                               .fields = PERF_SAMPLE_CALLCHAIN,
                                               .max_frames = 60000,
                                               .event_options = &strict};
    expect_cause(perflet_sampler_open("cpu-clock:u", &options, &sampler, &error),
                 "perf_event_max_stack", "fewer");
    options.event_options = NULL;
    expect_ok(perflet_sampler_open("cpu-clock:uP", &options, &sampler, &error));
    expect_text(perflet_sampler_notice(sampler, 0), "not 60000");
    perflet_sampler_close(sampler);
    options.aux_size = 4096;
    expect_cause(perflet_sampler_open("cpu-clock:u", &options, &sampler, &error), "AUX",
                 "tracing PMU");
}

TEST(cycles_become_a_clock_only_on_request_and_only_for_sampling)
{
    need_sampling();
    skip_unless(!may(MAY_SAMPLE_CYCLES), "this machine samples cycles");
    struct perflet_event_options naming = {.size = sizeof naming};
    struct perflet_sampler_options options = {.size = sizeof options, .event_options = &naming};
    struct perflet_sampler *sampler;
    assert_true(perflet_sampler_open("cycles:upp", &options, &sampler, &error) < 0);

    naming.flags = PERFLET_EVENT_CLOCK_FOR_CYCLES;
    expect_ok(perflet_sampler_open("cycles:upp", &options, &sampler, &error));
    const struct perflet_event *event = perflet_sampler_event(sampler, 0);
    assert_string_equal(event->name, "cpu-clock:u");
    assert_string_equal(event->unit, "ns");
    assert_true(event->attr->exclude_kernel);
    expect_text(perflet_sampler_notice(sampler, 0), "sampling cpu-clock:u instead of cycles:upp");
    perflet_sampler_close(sampler);

    naming.flags |= PERFLET_EVENT_STRICT;
    assert_true(perflet_sampler_open("cycles:u", &options, &sampler, &error) < 0);
    naming.flags = PERFLET_EVENT_CLOCK_FOR_CYCLES;
    struct perflet_events *events;
    expect_ok(perflet_events_parse("cycles", &naming, &events, &error));
    assert_string_equal(perflet_events_get(events, 0)->name, "cycles");
    perflet_events_close(events);
}

TEST(too_many_watchpoints_are_explained)
{
    need_watchpoints();
    static long variables[40];
    const char *events = WRITES_TO(variables[0]);
    for (size_t i = 1; i < COUNT(variables); i++)
        events = format("%s,%s", events, WRITES_TO(variables[i]));
    expect_cause(try_counting(events, NULL), "debug registers", "fewer");
#ifndef __aarch64__ /* which can watch any bytes of a word */
    expect_cause(try_counting("mem:0x1001/3:w:u", NULL), "no such breakpoint", "1, 2, 4 or 8");
#endif
}

/* The kernel limits what one read of a group may return to 16 KiB. */
TEST(a_group_too_big_is_explained_or_split)
{
    need_sampling();
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    skip_unless(limit.rlim_max > 2200 && setrlimit(RLIMIT_NOFILE, &limit) == 0,
                "too few descriptors are allowed");
    static char members[2100 * 3];
    for (size_t i = 0; i < sizeof members - 1; i++)
        members[i] = "cs,"[i % 3];
    expect_cause(try_counting(format("{%s}:u", members), NULL), "group is too big", "modifier W");

    struct perflet_counters *counters;
    expect_ok(
        perflet_counters_open(format("{%s,task-clock}:uW", members), NULL, &counters, &error));
    expect_text(perflet_counters_notice(counters, 0), "count apart");
    perflet_counters_start(counters);
    expect_ok(perflet_counters_read(counters, &error));
    assert_true(perflet_counters_get(counters, 2100)->value > 0);
    perflet_counters_close(counters);
}

static void expect_line(const struct launch *launch, const char *const *words, const char *cause,
                        const char *remedy)
{
    struct process process = run_joined(launch, WORDS("./perflet"), words);
    expect_status(process, 1);
    expect_text(process.err, cause);
    expect_text(process.err, remedy);
    assert_int_equal(count_text(process.err, "\n"), 1);
}

TEST(rights_that_a_user_lacks_are_explained)
{
    need_sampling_as_user();
    skip_unless(!may(MAY_SAMPLE_KERNEL_AS_USER), "ordinary users may measure the kernel");
    struct launch user = {.as_user = true};
    expect_line(&user, WORDS("stat", "-e", "cs:k", "true"), "forbids measuring the kernel",
                "paranoid=1");
    expect_line(&user, WORDS("stat", "-a", "true"), "forbids measuring whole CPUs", "paranoid=0");
    if (access("/sys/bus/event_source/devices/uprobe", F_OK) == 0)
        expect_line(&user, WORDS("stat", "-e", "uprobe:exact:probed", "true"), "CAP_PERFMON",
                    "root");
    if (geteuid() == 0)
        expect_line(&user, WORDS("stat", "-p", format("%d", getpid()), "true"), "another user",
                    "CAP_PERFMON");
    user.refused_call = SYS_perf_event_open;
    expect_line(&user, WORDS("stat", "true"), "seccomp", "--cap-add PERFMON");
}

TEST(too_few_descriptors_are_explained)
{
    need_sampling();
    expect_line(&(struct launch){.limit = {RLIMIT_NOFILE, 16}},
                WORDS("stat", "-e", "cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs", "true"),
                "need 16 descriptors, and the limit for all open files is 16", "ulimit -n");
    expect_line(NULL, WORDS("stat", "-p", "2000000000"), "no process 2000000000", "");
    expect_line(NULL, WORDS("stat", "-C", "60000", "true"), "CPU 60000 does not exist", "");
}

TEST(too_little_locked_memory_is_explained)
{
    need_sampling_as_user();
    skip_unless(strtol(read_file("/proc/sys/kernel/perf_event_paranoid", NULL), NULL, 10) >= 0,
                "locked memory is not limited");
    uint64_t allowed = strtoull(read_file("/proc/sys/kernel/perf_event_mlock_kb", NULL), NULL, 10);
    struct perflet_sampler_options options = {
        .size = sizeof options, .ring_size = (allowed + 4) << 11, .event_options = &strict};
    struct process child = {.pid = fork(),
                            .out_fd = open("/dev/null", O_RDONLY),
                            .err_fd = open("/dev/null", O_RDONLY)};
    if (child.pid == 0) {
        struct perflet_sampler *sampler;
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0});
        become_user();
        _exit(perflet_sampler_open("cpu-clock:u", &options, &sampler, &error) != -ENOBUFS ||
              !strstr(error.message, "locked memory") || !strstr(error.remedy, "ulimit -l"));
    }
    assert_int_equal(finish(child).status, 0);
}

RUN_TESTS(CASE(settings_of_other_machines_are_explained), CASE(limits_of_this_kernel_are_explained),
          CASE(cycles_become_a_clock_only_on_request_and_only_for_sampling),
          CASE(too_many_watchpoints_are_explained), CASE(a_group_too_big_is_explained_or_split),
          CASE(rights_that_a_user_lacks_are_explained), CASE(too_few_descriptors_are_explained),
          CASE(too_little_locked_memory_is_explained))
