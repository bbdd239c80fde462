/* Names of events, on a made-up sysfs with a hybrid CPU, and against perf. */
#include "machine.h"

#include <perflet/perflet.h>
#include <perflet/recorder.h>
#include <perflet/report.h>

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

static struct perflet_event_options options = {
    .size = sizeof options, .sysfs = "plain", .tracefs = "tracing"};

static void use_machine(const char *sysfs)
{
    if (access("plain", F_OK) != 0)
        output_of("sh", SOURCE_DIRECTORY "/tests/support/pmus.sh");
    options.sysfs = sysfs;
}

static const struct perflet_events *parse(const char *names)
{
    static struct perflet_events *events;
    perflet_events_close(events);
    expect(perflet_events_parse(names, &options, &events, &error) == 0, "%s: %s", names,
           error.message);
    return events;
}

/* Each event as "NAME>LEADER@CPUS" and its attributes that are not zero. */
static const char *describe(const char *names)
{
    const struct perflet_events *events = parse(names);
    const char *text = "";
    const struct perflet_event *event;
    for (size_t i = 0; (event = perflet_events_get(events, i)); i++) {
        text = format("%s%s%s%s%s%s", text, i ? "; " : "", event->name,
                      event->leader == i ? "" : format(">%zu", event->leader),
                      event->cpus ? "@" : "", event->cpus ? event->cpus : "");
        uint64_t value;
        for (size_t field = 0; perflet_attr_field(field); field++)
            if (perflet_attr_get(event->attr, perflet_attr_field(field), &value) == 0 && value &&
                field != 1)
                text = format("%s %s=%" PRIx64, text, perflet_attr_field(field), value);
    }
    return text;
}

#define USER " exclude_kernel=1 exclude_hv=1"

TEST(names_give_their_attributes)
{
    static const char *const pairs[][2] = {
        {"cycles:upp", "cycles:upp" USER " precise_ip=2"},
        {"instructions:kIGD", "instructions:kIGD config=1 pinned=1 exclude_user=1 exclude_hv=1 "
                              "exclude_idle=1 exclude_host=1"},
        {"cs:P,faults", "cs:P type=1 config=3 precise_ip=3; faults type=1 config=2"},
        {"LLC-store-misses", "LLC-store-misses type=3 config=10102"},
        {"r01c2:u", "r01c2:u type=4 config=1c2" USER},
        {"cpu/event=0x3c,umask=0/", "cpu/event=0x3c,umask=0/ type=4 config=3c"},
        {"cpu/event=0x1c2,edge,name=Mine/u", "Mine type=4 config=1000400c2" USER},
        {"cpu/mem-loads,ldlat=30/", "cpu/mem-loads,ldlat=30/ type=4 config=1cd config1=1e"},
        {"mem-loads:p", "cpu/mem-loads/p type=4 config=1cd precise_ip=1 config1=3"},
        {"cpu/needy,umask=2,wide=9/", "cpu/needy,umask=2,wide=9/ type=4 config=201 config4=90"},
        {"cycles/freq=99,aux-pause,sig_data=7/",
         "cycles sample_period=63 freq=1 aux_action=2 sig_data=7"},
        {"imc/config=5/",
         "uncore_imc_0/config=5/@0 type=14 config=5; uncore_imc_1/config=5/@0 type=15 config=5"},
        {"sched:sched_switch", "sched:sched_switch type=2 config=29"},
        {"sched:*:k", "sched:sched_switch:k type=2 config=29 exclude_user=1 exclude_hv=1; "
                      "sched:sched_wakeup:k type=2 config=2a exclude_user=1 exclude_hv=1"},
        {"mem:0x1000/8:w:u", "mem:0x1000/8:w:u type=5" USER " bp_type=2 config1=1000 config2=8"},
        {"mem:0x1000/8:w/name=hit,period=1/u",
         "hit type=5 sample_period=1" USER " bp_type=2 config1=1000 config2=8"},
        {"mem:4096:u", "mem:4096:u type=5" USER " bp_type=3 config1=1000 config2=4"},
        {"kretprobe:0xffff0000", "kretprobe:0xffff0000 type=8 config=1 config2=ffff0000"},
        {"cs,{cycles,branches:k}:u,cs",
         "cs type=1 config=3; cycles:u" USER
         "; branches:ku>1 config=4 exclude_hv=1; cs type=1 config=3"},
    };
    use_machine("plain");
    for (size_t i = 0; i < COUNT(pairs); i++)
        assert_string_equal(describe(pairs[i][0]), pairs[i][1]);

    const struct perflet_event *event = perflet_events_get(parse("energy-pkg"), 0);
    assert_true(event->scale == 2.5e-10);
    assert_string_equal(event->unit, "Joules");
    use_machine("live"); /* the software PMU, whose event 0 is a clock */
    assert_string_equal(perflet_events_get(parse("left/config=2/"), 0)->unit, "");
    assert_string_equal(perflet_events_get(parse("left/config=1/"), 0)->unit, "ns");
    use_machine("plain");
    event = perflet_events_get(parse("kprobe:Read_it+4"), 0);
    assert_string_equal((const char *)(uintptr_t)event->attr->kprobe_func, "Read_it");
    assert_int_equal(event->attr->probe_offset, 4);
}

TEST(case_and_spaces_make_no_difference)
{
    static const char *const pairs[][2] = {
        {" { Cycles , BRANCHES } : u ,\tcs\r\n", "{cycles,branches}:u,cs"},
        {"l1-DCACHE-loads", "L1-dcache-loads"},
        {"R01C2", "r01c2"},
        {"CPU / Event = 0X3C , Umask = 1 / u", "cpu/event=0x3c,umask=1/u"},
        {"IRQ : handler", "irq:Handler"},
        {"MEM : 0x1000 / 8 : W", "mem:0x1000/8:w"},
    };
    use_machine("plain");
    for (size_t i = 0; i < COUNT(pairs); i++) {
        const char *untidy = describe(pairs[i][0]);
        expect(strcasecmp(untidy, describe(pairs[i][1])) == 0, "%s", untidy);
    }
    expect_text(describe("l1-DCACHE-loads"), "L1-dcache-loads");
}

TEST(a_mistake_is_named_and_a_misspelling_gets_a_suggestion)
{
    static const char *const pairs[][2] = {
        {"cylces", "did you mean 'cycles'?"},
        {"page_faults:u", "did you mean 'page-faults'?"},
        {"sched:sched_swich", "did you mean 'sched:sched_switch'?"},
        {"sched_wakeup", "did you mean 'sched:sched_wakeup'?"},
        {"power/energy-pgk/", "did you mean 'power/energy-pkg/'?"},
        {"zzzzzz", "see which events this machine has"},
        {"iTLB-stores", "no event named"},
        {"cycles:z", "cannot have the modifiers 'z'"},
        {"cycles:pppp", "cannot have the modifiers"},
        {"gpu/event=1/", "no PMU or event named 'gpu'"},
        {"cpu/umask=256/", "256 does not fit the 8 bits of 'umask'"},
        {"cpu/event=x/", "takes a number"},
        {"cpu/needy/", "needs a value for 'umask'"},
        {"cpu/event=1", "lacks the slash"},
        {"{cycles", "closing brace"},
        {"cycles}", "out of place"},
        {"cycles,", "name of an event is missing"},
        {"mem:here", "not a breakpoint"},
        {"uprobe:/bin/ls:main", "has no uprobes"},
    };
    use_machine("plain");
    for (size_t i = 0; i < COUNT(pairs); i++) {
        struct perflet_events *events;
        assert_true(perflet_events_parse(pairs[i][0], &options, &events, &error) < 0);
        expect_text(format("%s; %s", error.message, error.remedy), pairs[i][1]);
    }
}

TEST(only_a_name_that_can_be_a_tracepoint_needs_tracefs)
{
    static const char *const pairs[][2] = {
        {"sched:sched_switch", "tracefs is not mounted"},
        {"skl::uops_isued", "there is no event named 'skl::uops_isued'"},
        {"skl::uops_isued:any:u", "there is no event named 'skl::uops_isued:any'"},
    };
    const struct perflet_event_options unmounted = {.size = sizeof unmounted, .tracefs = "absent"};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        struct perflet_events *events;
        assert_true(perflet_events_parse(pairs[i][0], &unmounted, &events, &error) < 0);
        expect_text(error.message, pairs[i][1]);
    }
    expect_text(run("./perflet", "stat", "-e", "zzz::zzz", "true").err, "('perflet list')");
}

TEST(a_hybrid_cpu_gets_an_event_for_each_core_type)
{
    use_machine("hybrid");
    assert_string_equal(describe("instructions:u"),
                        "cpu_atom/instructions/u@8-15 config=a00000001" USER
                        "; cpu_core/instructions/u@0-7 config=400000001" USER);
    assert_string_equal(describe("r3c"),
                        "cpu_atom/r3c/@8-15 type=a config=3c; cpu_core/r3c/@0-7 type=4 config=3c");
    assert_string_equal(
        describe("cpu/event=1/"),
        "cpu_atom/event=1/@8-15 type=a config=1; cpu_core/event=1/@0-7 type=4 config=1");
    assert_string_equal(describe("cpu_core/cycles/"), "cpu_core/cycles/@0-7 config=400000000");
    assert_string_equal(
        describe("cs,{cycles,faults}"),
        "cs type=1 config=3; cpu_atom/cycles/@8-15 config=a00000000; cpu_atom/faults/>1@8-15 "
        "type=1 config=2; "
        "cpu_core/cycles/@0-7 config=400000000; cpu_core/faults/>3@0-7 type=1 config=2");
}

TEST(each_core_type_is_opened_on_its_own_cpus)
{
    need_sampling();
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    skip_unless(cpus > 1, "there is one CPU");
    use_machine("live");
    struct perflet_target target = {.size = sizeof target, .kind = PERFLET_TARGET_PROCESS};
    struct perflet_sampler_options sampling = {.size = sizeof sampling,
                                               .target = &target,
                                               .event_options = &options,
                                               .period = 1,
                                               .fields = PERF_SAMPLE_CPU,
                                               .flags = PERFLET_SAMPLER_TRACK_TASKS};
    struct perflet_sampler *sampler;
    expect_ok(perflet_sampler_open("faulting:u", &sampling, &sampler, &error));
    assert_int_equal(perflet_sampler_event(sampler, 0)->id_count, 1);
    assert_int_equal(perflet_sampler_event(sampler, 1)->id_count, cpus - 1);
    assert_int_equal(perflet_sampler_event(sampler, 2)->id_count, cpus); /* for the task records */

    perflet_sampler_start(sampler);
    for (unsigned cpu = 0; cpu < 2; cpu++) {
        move_to_cpu(cpu);
        run("true"); /* after a fork, each write faults */
    }
    move_to_any_cpu();
    perflet_sampler_stop(sampler);
    size_t samples = 0;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, &error) > 0;) {
        samples += record->type == PERF_RECORD_SAMPLE;
        assert_true(record->type != PERF_RECORD_SAMPLE || record->event == (record->cpu > 0));
    }
    assert_true(samples > 20);
    perflet_sampler_close(sampler);
}

static char *report_of(struct perflet_profile *profile, const char *event)
{
    FILE *out = fopen("report.txt", "we");
    struct perflet_report_options report = {.size = sizeof report, .event = event};
    expect_ok(perflet_report_write(profile, &report, out, &error));
    fclose(out);
    return read_file("report.txt", NULL);
}

TEST(a_report_shows_core_types_together_or_apart)
{
    need_sampling();
    use_machine("live");
    struct perflet_recorder_options recording = {
        .size = sizeof recording, .events = "faulting:u", .period = 1, .event_options = &options};
    struct perflet_recorder *recorder;
    struct perflet_profile *profile;
    recording.call_graph = PERFLET_CALL_GRAPH_NONE;
    expect_ok(perflet_command_open((char *[]){"./exact", NULL}, &recording.command, &error));
    expect_ok(perflet_recorder_open(&recording, &recorder, &error));
    expect_ok(perflet_recorder_start(recorder, &error));
    expect_ok(perflet_command_wait(recording.command, -1, NULL, &error));
    expect_ok(perflet_recorder_finish(recorder, &profile, &error));

    uint64_t left = perflet_profile_summary(profile, 0)->samples;
    uint64_t all = left + perflet_profile_summary(profile, 1)->samples;
    assert_true(all > 20);
    expect_text(report_of(profile, NULL), format("Samples: %" PRIu64 " of ", all));
    expect_text(report_of(profile, "faulting"), "/faulting/u and ");
    expect_text(report_of(profile, "left/faulting/u"),
                format("Samples: %" PRIu64 " of left/faulting/u in", left));
    perflet_profile_close(profile);
    perflet_recorder_close(recorder);
    perflet_command_close(recording.command);
}

static uint64_t number_after(const char *text, const char *key)
{
    const char *at = strstr(text, format("\n  %s ", key));
    return at ? strtoull(at + strlen(key) + 3, NULL, 0) : 0;
}

static void compare_with_perf(const char *name, enum perflet_event_kind kind, void *compared)
{
    if (kind > PERFLET_EVENT_SOFTWARE || strcmp(name, "bpf-output") == 0)
        return;
    const char *shown = strstr(run("perf", "stat", "-vv", "-e", format("%s:u", name), "true").err,
                               "perf_event_attr:");
    if (!shown)
        return;
    shown = format("%.*s", (int)(strstr(shown, "----") - shown), shown);
    const struct perf_event_attr *attr = perflet_events_get(parse(name), 0)->attr;
    expect(attr->type == number_after(shown, "type") &&
               attr->config == (uint32_t)number_after(shown, "config"),
           "%s:\n%s", name, shown);
    ++*(size_t *)compared;
}

TEST(generic_names_mean_what_they_mean_to_perf)
{
    need_sampling();
    need_program("perf");
    use_machine("plain");
    size_t compared = 0;
    expect_ok(perflet_event_names(&options, compare_with_perf, &compared, &error));
    assert_true(compared > 40);
}

#define SAME_AS_HEADER(field, value)                                 \
    do {                                                             \
        union perflet_attr ours = {.bytes = {0}};                    \
        union perflet_attr theirs = {.bytes = {0}};                  \
        theirs.known.field = value;                                  \
        assert_int_equal(perflet_attr_set(&ours, #field, value), 0); \
        theirs.known.size = ours.known.size;                         \
        assert_memory_equal(&ours, &theirs, sizeof ours);            \
    } while (0)

TEST(fields_by_name_lie_where_the_kernel_has_them)
{
    SAME_AS_HEADER(precise_ip, 2);
    SAME_AS_HEADER(exclude_callchain_user, 1);
    SAME_AS_HEADER(aux_output, 1);
    SAME_AS_HEADER(bp_type, 3);
    SAME_AS_HEADER(clockid, 4);
    SAME_AS_HEADER(sample_max_stack, 0x102);
    SAME_AS_HEADER(aux_sample_size, 5);

    /* With all of them set, only the two reserved gaps of Linux 6.19's 144 bytes are left. */
    union perflet_attr all = {.bytes = {0}};
    for (size_t i = 0; perflet_attr_field(i); i++)
        for (uint64_t value = UINT64_MAX;
             perflet_attr_set(&all, perflet_attr_field(i), value) == -ERANGE;)
            value >>= 1;
    for (size_t i = 0; i < sizeof all.bytes; i++)
        assert_int_equal(all.bytes[i],
                         (i >= 45 && i < 48) || i == 110 || i == 111 || i >= 144 ? 0 : 0xff);
    assert_int_equal(perflet_attr_set(&all, "colour", 1), -ENOENT);
}

TEST(random_text_is_an_event_or_an_error)
{
    static const char *const pieces[] = {"cycles", "cs",     "cpu", "event", "=",    "1",     "0x",
                                         "/",      "/",      ",",   ",",     ":",    ":",     "u",
                                         "p",      "{",      "}",   " ",     "mem",  "sched", "*",
                                         "name",   "kprobe", "+",   "r",     "\xff", "-"};
    size_t parsed = 0;
    for (int round = 0; round < 20000; round++) {
        use_machine(round % 2 ? "plain" : "hybrid");
        char text[128] = "";
        for (uint64_t count = random_below(8); count; count--)
            snprintf(text + strlen(text), 16, "%s", pieces[random_below(COUNT(pieces))]);
        struct perflet_events *events;
        error.code = 0;
        int result = perflet_events_parse(text, &options, &events, &error);
        expect(result == 0 ? perflet_events_get(events, 0) != NULL : result == -error.code, "%s",
               text);
        parsed += result == 0;
        perflet_events_close(events);
    }
    assert_true(parsed > 100);
}

RUN_TESTS(CASE(names_give_their_attributes), CASE(case_and_spaces_make_no_difference),
          CASE(a_mistake_is_named_and_a_misspelling_gets_a_suggestion),
          CASE(only_a_name_that_can_be_a_tracepoint_needs_tracefs),
          CASE(a_hybrid_cpu_gets_an_event_for_each_core_type),
          CASE(each_core_type_is_opened_on_its_own_cpus),
          CASE(a_report_shows_core_types_together_or_apart),
          CASE(generic_names_mean_what_they_mean_to_perf),
          CASE(fields_by_name_lie_where_the_kernel_has_them),
          CASE(random_text_is_an_event_or_an_error))
