/*
 * The commands on simulated machines with PMUs; see simulated/simulated.h. There a cycle is a
 * nanosecond of CPU time, so the truth is a clock that is counted in the same run.
 */
#include "machine.h"
#include "recording.h"

#include "binary/kernel_code.h"

#define ON_BIG 0.01 /* the seconds that hopper spends on CPU 0, and on CPU 1 */
#define ON_SMALL 0.03
#define HOPPER "./hopper", "0.01", "0.03"

static const char *const machines[] = {
    "server",          "skylake",        "hybrid",     "amd",
    "big-little-5.10", "big-little-6.1", "big-little", "apple",
};

static void need_simulation(void)
{
    cpu_set_t cpus;
    need_sampling();
    need_no_sanitizer();
    skip_unless(sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) > 1,
                "the simulated machines need two CPUs");
    skip_unless(sizeof(long) == 8, "the simulated machines replace a 64-bit libc's functions");
}

static struct process simulate_words(const struct launch *launch, const char *machine,
                                     const char *const *words)
{
    need_simulation();
    return run_joined(
        launch, WORDS("env", format("SIMULATE=%s", machine), "LD_PRELOAD=./simulated.so"), words);
}

#define try_on(machine, ...) simulate_words(NULL, machine, WORDS("./perflet", __VA_ARGS__))
#define try_as_user_on(machine, ...) \
    simulate_words(&(struct launch){.as_user = true}, machine, WORDS("./perflet", __VA_ARGS__))

static struct process succeeded(struct process process)
{
    expect_status(process, 0);
    return process;
}

#define on(machine, ...) succeeded(try_on(machine, __VA_ARGS__))
#define counts_on(machine, ...) on(machine, "stat", "-x;", __VA_ARGS__).out

enum {
    VALUE = 0,
    METRIC = 5,
};

/* Adds up a field of those lines of "stat -x;" that have the text. */
static double sum_of(const char *lines, const char *text, int field)
{
    double sum = 0;
    expect_text(lines, text);
    for (char *rest = format("%s", lines), *line; (line = strsep(&rest, "\n"));) {
        if (!strstr(line, text))
            continue;
        for (int i = 0; i < field; i++)
            strsep(&line, ";");
        sum += line ? strtod(line, NULL) : 0;
    }
    return sum;
}

static double clock_of(const char *lines)
{
    return sum_of(lines, "-clock", VALUE) * 1e6;
}

static void expect_near(const char *lines, const char *text, int field, double truth)
{
    double sum = sum_of(lines, text, field);
    expect(sum >= 0.99 * truth && sum <= 1.01 * truth, "'%s' is %g, not %g:\n%s", text, sum, truth,
           lines);
}

/* For an event of the big cores. Starting and ending may have been on either CPU. */
static void expect_big_share(const char *lines, const char *text, double rate)
{
    double time = sum_of(lines, text, VALUE) / rate;
    expect(time > 0.99e9 * ON_BIG && time < clock_of(lines) - 0.99e9 * ON_SMALL, "'%s' in:\n%s",
           text, lines);
}

TEST(each_machine_counts_all_of_a_command)
{
    for (size_t i = 0; i < COUNT(machines); i++) {
        const char *lines = counts_on(machines[i], "-e", "task-clock,cycles,instructions", HOPPER);
        expect_near(lines, "cycles", VALUE, clock_of(lines));
        expect_near(lines, "instructions", VALUE, 2 * clock_of(lines));
        assert_int_equal(count_text(lines, ";2.000;insn per cycle"), count_text(lines, "cycles"));
    }
}

static void expect_hopper_in_recording(struct process recording, const char *machine)
{
    expect(count_text(recording.err, "Samples: ") == 1 && !strstr(recording.err, "cpu-clock") &&
               !strstr(recording.err, "kptr"),
           "%s:\n%s", machine, recording.err);
    expect_share(folded(), "^", FROM_MAIN IN_SPIN, 0.5, 1);
    expect_no_text(folded(), "[kernel");
    expect_no_text(folded(), "skid");
}

TEST(each_machine_records_cycles_with_whole_stacks_despite_skid)
{
    for (size_t i = 0; i < COUNT(machines); i++) {
        unlink("perf.data");
        expect_hopper_in_recording(
            on(machines[i], "record", "-e", "cycles:u", "./hopper", "0.04", "0.04"), machines[i]);
        expect_no_text(succeeded(run("./perflet", "report")).err, "choose one");
        expect_text(output_of("./perflet", "script"), "cycles");
    }
}

TEST(an_ordinary_user_gets_hardware_events_by_default)
{
    need_sampling_as_user();
    for (const char *const *machine = WORDS("hybrid", "apple", "amd"); *machine; machine++) {
        unlink("perf.data");
        const char *said = succeeded(try_as_user_on(*machine, "record", HOPPER)).err;
        expect_text(said, "cycles");
        expect_text(said, " spin");
        expect_no_text(said, "cpu-clock");
        expect_text(succeeded(try_as_user_on(*machine, "stat", "true")).out, "insn per cycle");
    }
}

TEST(each_machine_lists_its_events_and_has_counters_by_doctors_word)
{
    for (size_t i = 0; i < COUNT(machines); i++)
        expect_text(on(machines[i], "list", "hardware").out, "\ninstructions ");
    expect_text(on("hybrid", "list", "hardware").out, "\ntopdown ");
    expect_no_text(on("amd", "list", "--all", "hardware").out, "topdown");
    for (const char *const *machine = WORDS("hybrid", "apple"); *machine; machine++) {
        const char *said = on(*machine, "doctor").out;
        expect_text(said, "yes  Hardware counters");
        expect_text(said, **machine == 'h' ? "yes  Topdown" : "no   Topdown");
    }
}

TEST(top_samples_cycles_on_each_core_type)
{
    const char *shown = on("big-little-6.1", "top", "./hopper", "0.1", "0.1").out;
    expect_text(shown, "armv8_cortex_a55/cycles/");
    expect_text(shown, "armv8_cortex_a76/cycles/");
    expect_text(shown, " spin");
}

TEST(skid_without_a_stack_is_one_row_that_says_so)
{
    const char *said = on("server", "record", "-e", "cycles:u", "--call-graph=none", HOPPER).err;
    expect_no_text(said, "kptr");
    assert_int_equal(count_text(folded(), "[skid into the kernel]"), 1);
    expect_no_text(folded(), "0xffff");
}

TEST(an_event_that_one_core_type_lacks_is_not_scaled_and_can_be_recorded)
{
    const char *lines = counts_on("hybrid", "-d", HOPPER);
    expect_text(lines, "<not supported>;;cpu_atom/L1-dcache-load-misses/");
    expect_big_share(lines, "cpu_core/L1-dcache-load-misses/", 0.05);
    expect_near(lines, "of all L1-dcache accesses", METRIC, 10);

    struct process recording = on("hybrid", "record", "-e", "L1-dcache-load-misses:u", HOPPER);
    expect_text(recording.err, "cannot open 'cpu_atom/L1-dcache-load-misses/u'");
    expect_text(folded(), ";spin");

    lines = counts_on("hybrid", "-e", "{L1-dcache-load-misses,faults}", "true");
    expect_text(lines, "<not supported>;;cpu_atom/faults/");
}

TEST(multiplexing_on_one_core_type_scales_only_that_type)
{
    const char *events = "task-clock,cpu_atom/cycles/";
    for (int i = 0; i < 22; i++)
        events = format("%s,cpu_core/instructions/", events);
    const char *lines = counts_on("hybrid", "-e", events, HOPPER);
    double on_small = sum_of(lines, "cpu_atom/", VALUE);
    assert_true(on_small > 0.99e9 * ON_SMALL);
    expect_near(lines, "cpu_core/", VALUE, 22 * 2 * (clock_of(lines) - on_small));

    const char *shown = on("hybrid", "stat", "-e", events, HOPPER).out;
    assert_int_equal(count_text(shown, "scaled up from 50.00% of the time"), 22);
    assert_int_equal(count_text(shown, "scaled"), 22);
}

/* Every other run is confined to CPU 0 from before its exec. */
TEST(runs_that_never_visit_a_core_type_count_as_zero_in_the_mean)
{
    static const char pin[] =
        "all=$(sed -n 's/^Cpus_allowed_list:.//p' /proc/$PPID/status); [ -e all ] || echo $all "
        ">all;"
        "all=$(cat all); [ -e odd ] && rm odd && one=${all##*[,-]} || { touch odd; "
        "one=${all%%[,-]*}; }; taskset -pc $one $PPID >/dev/null";
    need_program("taskset");
    const char *lines = counts_on("hybrid", "-r", "4", "--pre", pin, "-e", "task-clock,cycles",
                                  "./hopper", "0.005");
    expect_near(lines, "cycles", VALUE, clock_of(lines));
    assert_true(sum_of(lines, "cpu_atom/", VALUE) > 2e6 && sum_of(lines, "cpu_core/", VALUE) > 2e6);
}

TEST(a_group_keeps_a_member_of_one_core_type_to_that_type)
{
    const char *lines =
        counts_on("hybrid", "-e", "task-clock,{cycles,cpu_core/event=0x77/}", HOPPER);
    assert_int_equal(count_text(lines, "event=0x77"), 1);
    expect_big_share(lines, "event=0x77", 1);
    expect_near(lines, "cycles", VALUE, clock_of(lines));

    lines = counts_on("hybrid", "-e", "{slots,topdown-retiring}", HOPPER);
    expect_near(lines, "cpu_core/topdown-retiring/", METRIC, 40);
    assert_true(sum_of(lines, "cpu_atom/topdown-retiring/", VALUE) > 0.99e9 * ON_SMALL);
}

TEST(old_arm_kernels_count_cache_events_on_each_core_type)
{
    for (const char *const *machine = WORDS("big-little-5.10", "big-little-6.1"); *machine;
         machine++) {
        const char *lines =
            counts_on(*machine, "-e", "task-clock,L1-dcache-loads,LLC-loads", HOPPER);
        expect_big_share(lines, "a76/L1-dcache-loads", 0.5);
        expect_near(lines, "L1-dcache-loads", VALUE, 0.5 * clock_of(lines));
        assert_int_equal(count_text(lines, "<not supported>"), 2);
    }
}

static void expect_topdown(const char *lines, const double shares[4])
{
    static const char *const names[] = {";retiring", ";bad speculation", ";frontend bound",
                                        ";backend bound"};
    for (size_t i = 0; i < COUNT(names); i++)
        expect_near(lines, names[i], METRIC, shares[i]);
}

TEST(topdown_divides_the_slots_in_each_generation)
{
    expect_topdown(counts_on("server", "--topdown", HOPPER), (double[]){40, 10, 20, 30});
    expect_topdown(counts_on("skylake", "--topdown", "-e", "r1,r2,r3", HOPPER),
                   (double[]){50, 15, 10, 25});
    expect_topdown(counts_on("hybrid", "--topdown", HOPPER),
                   (double[]){40 + 20, 10 + 5, 20 + 15, 30 + 60});
    expect_text(on("server", "stat", "--topdown", "-r", "2", "true").out, "40.00% retiring");

    expect_text(on("skylake", "stat", "-e", "cpu/topdown-total-slots,any=1/", "true").err,
                "with Hyper-Threading");

    struct process process = try_on("amd", "stat", "--topdown", "true");
    expect_status(process, 1);
    expect_text(process.err, "the kernel offers no topdown events");
    expect_text(try_on("server", "stat", "-e", "topdown-retiring", "true").err,
                "'{slots,topdown-retiring}'");
}

TEST(ratios_need_counts_of_the_same_levels)
{
    const char *lines = counts_on("server", "-e",
                                  "cycles:u,instructions:u,branches:u,branch-misses:u,"
                                  "cache-references:h,cache-misses:u",
                                  "true");
    expect_near(lines, "instructions", METRIC, 2);
    expect_near(lines, "of all branches", METRIC, 2.5);
    expect_no_text(lines, "of all cache refs");
}

TEST(uncore_events_alone_count_each_socket_once_for_the_whole_system)
{
    need_root();
    struct process process =
        on("server", "stat", "-x;", "-e", "uncore_imc_0/event=1/,duration_time", "sleep", "0.02");
    expect_text(process.err, "counting the whole system");

    expect(sum_of(process.out, "imc", VALUE) > 2 * 0.02e9, "%s", process.out);
    const char *lines = counts_on("server", "-aA", "-e", "cas_count_read", "true");
    assert_int_equal(count_text(lines, "\n") - count_text(lines, "<not supported>"), 4);
    expect_text(on("server", "stat", "-e", "cycles,energy-pkg", "true").out, "so it needs -a");
}

TEST(an_ordinary_user_learns_what_uncore_events_need)
{
    need_sampling_as_user();
    skip_unless(!may(MAY_SAMPLE_KERNEL_AS_USER), "ordinary users may measure the kernel");
    expect_text(try_as_user_on("server", "stat", "-e", "energy-pkg", "true").err,
                "kernel.perf_event_paranoid=0");
}

static const char *vendor_details(const char *machine, const char *pmu, const char *name)
{
    struct process process = simulate_words(
        NULL, machine, WORDS("./perflet", "list", "--details", format("%s::%s", pmu, name)));
    expect_status(process, 0);
    return process.out;
}

TEST(the_vendors_events_are_tied_to_the_cpus_of_their_pmu)
{
    skip_unless(
        run("sh", "-c", "PATH=$PATH:/sbin; ldconfig -p | grep -q 'libpfm.so.4.*x86-64'").status ==
            0,
        "libpfm4 for x86-64 is not installed");
    setenv("LIBPFM_FORCE_PMU", "icl", 1);
    expect_text(vendor_details("hybrid", "icl", "uops_issued:any"), "0,2-3");
    expect_big_share(counts_on("hybrid", "-e", "task-clock,uops_issued.any", HOPPER), "uops", 1);
    setenv("LIBPFM_FORCE_PMU", "snbep_unc_imc0", 1);
    expect_text(vendor_details("server", "snbep_unc_imc0", "unc_m_cas_count:rd"), "0,2");
    unsetenv("LIBPFM_FORCE_PMU");
}

TEST(a_group_that_needs_the_watchdogs_counter_is_explained)
{
    struct process process = on("amd", "stat", "-e", "{r1,r2,r3,r4,r5,r6}", "true");
    assert_int_equal(count_text(process.out, "<not counted>"), 6);
    expect_text(process.err, "kernel.nmi_watchdog=0");
    expect_no_text(on("amd", "stat", "-e", "{r1,r2,r3,r4,r5}", "true").err, "watchdog");
    expect_text(try_on("amd", "stat", "-e", "{r1,r2,r3,r4,r5,r6,r7}", "true").err, "too big");
}

TEST(sampled_events_that_take_turns_are_not_blamed_on_the_target)
{
    const char *said =
        on("amd", "record", "-e", "cycles,r1,r2,r3,r4,r5,r6", "./hopper", "0.05", "0.05").err;
    expect_text(said, "only part of the time");
    expect_no_text(said, "mostly because");
    said = on("hybrid", "record", "-e", "cycles,L1-dcache-load-misses", "sh", "-c",
              "./hopper 0.02 0.02 & ./hopper 0.01 0.03; wait")
               .err;
    expect_no_text(said, "only part of the time");
}

TEST(refusals_blame_what_is_to_blame)
{
    expect_text(try_on("server", "record", "-e", "{cycles,instructions}:S", "true").err,
                "needs Linux 6.12");
    on("server", "record", "-i", "-e", "{cycles,instructions}:S", "true");
    expect_text(try_on("amd", "record", "-e", "cycles:upp", "true").err, "(IBS)");
    on("amd", "record", "-e", "cycles:uP", "true");
    expect_text(try_on("hybrid", "stat", "-C", "5", "true").err, "CPU 5 does not exist or is off");
}

TEST(wall_time_from_cycles_does_not_trust_their_frequency)
{
    on("skylake", "record", "--off-cpu", "-e", "cycles", "./hopper", "0.05", "0.05");
    long cycles = samples_matching(folded_with("--event=cycles", "--weight=period"), "^");
    for (const char *const *range = WORDS("--input=perf.data", "--time=0,1000"); *range; range++) {
        const char *heading = output_of("./perflet", "report", "--event=wall", *range);
        expect_text(heading, " wall (");
        char *unit;
        double running = strtod(strstr(heading, " wall (") + 7, &unit);
        double ratio = running * (unit[1] == 'm' ? 1e6 : 1e9) / (double)cycles;
        expect(ratio > 0.9 && ratio < 1.2, "%ld cycles:\n%s", cycles, heading);
    }
}

TEST(over_a_thousand_cpus_some_of_them_offline_are_measured)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    skip_unless(limit.rlim_max >= 4096, "the limit on descriptors is below 4096");
    need_root();
    const char *lines = counts_on("huge", "-aA", "-e", "cycles", "true");
    assert_int_equal(count_text(lines, "\n"), 1096);
    expect_text(lines, "\nCPU1099;");
    expect_no_text(lines, "\nCPU600;");
    on("huge", "record", "-m", "8", "-e", "cycles:u", "--call-graph=dwarf,1024", HOPPER);
    expect_text(folded(), ";spin");
}

TEST(the_self_test_accepts_true_counts_and_no_others)
{
    need_x86_64();
    struct process process = try_on("server", "doctor", "--self-test");
    expect_status(process, 1);
    for (const char *const *line =
             WORDS("ok    CPU time: ", "ok    Page faults: ", "ok    Samples of a clock: ",
                   "ok    Samples of cycles: ", "WRONG Precise addresses: ");
         *line; line++)
        expect_text(process.out, *line);

    /* Five times as many instructions as branches cannot both be right. */
    assert_true(strstr(process.out, "WRONG Instructions") || strstr(process.out, "WRONG Branches"));
}

TEST(a_bpf_program_keeps_its_name_after_it_is_unloaded)
{
    need_root();
    skip_unless(run("./bpf-user").status == 0, "no BPF program can be loaded and compiled");
    record("-e", "cpu-clock", "./bpf-user");
    expect_share(folded(), "^", ";bpf_prog_[0-9a-f]+_short_lived(;|$)", 0.3, 1);
}

TEST(an_address_that_two_kernel_programs_had_is_known_as_such)
{
    struct pfl_kernel_code code = {0};
    const struct perflet_ksymbol records[] = {
        {.addr = 0x1000, .len = 0x100, .ksym_type = 1, .name = "first"},
        {.addr = 0x1000, .len = 0x100, .ksym_type = 1, .name = "first", .flags = 1},
        {.addr = 0x1080, .len = 0x100, .ksym_type = 1, .name = "second"},
    };
    for (size_t i = 0; i < COUNT(records); i++)
        assert_int_equal(pfl_kernel_code_add(&code, &records[i]), 0);
    bool is_alone;
    assert_string_equal(pfl_kernel_code_find(&code, 0x107f, &is_alone)->name, "first");
    assert_true(is_alone);
    assert_non_null(pfl_kernel_code_find(&code, 0x1080, &is_alone));
    assert_false(is_alone);
    assert_null(pfl_kernel_code_find(&code, 0x1180, &is_alone));
    pfl_kernel_code_free(&code);
}

RUN_TESTS(CASE(each_machine_counts_all_of_a_command),
          CASE(each_machine_records_cycles_with_whole_stacks_despite_skid),
          CASE(an_ordinary_user_gets_hardware_events_by_default),
          CASE(each_machine_lists_its_events_and_has_counters_by_doctors_word),
          CASE(top_samples_cycles_on_each_core_type),
          CASE(skid_without_a_stack_is_one_row_that_says_so),
          CASE(an_event_that_one_core_type_lacks_is_not_scaled_and_can_be_recorded),
          CASE(multiplexing_on_one_core_type_scales_only_that_type),
          CASE(runs_that_never_visit_a_core_type_count_as_zero_in_the_mean),
          CASE(a_group_keeps_a_member_of_one_core_type_to_that_type),
          CASE(old_arm_kernels_count_cache_events_on_each_core_type),
          CASE(topdown_divides_the_slots_in_each_generation),
          CASE(ratios_need_counts_of_the_same_levels),
          CASE(uncore_events_alone_count_each_socket_once_for_the_whole_system),
          CASE(an_ordinary_user_learns_what_uncore_events_need),
          CASE(the_vendors_events_are_tied_to_the_cpus_of_their_pmu),
          CASE(a_group_that_needs_the_watchdogs_counter_is_explained),
          CASE(sampled_events_that_take_turns_are_not_blamed_on_the_target),
          CASE(refusals_blame_what_is_to_blame),
          CASE(wall_time_from_cycles_does_not_trust_their_frequency),
          CASE(over_a_thousand_cpus_some_of_them_offline_are_measured),
          CASE(the_self_test_accepts_true_counts_and_no_others),
          CASE(a_bpf_program_keeps_its_name_after_it_is_unloaded),
          CASE(an_address_that_two_kernel_programs_had_is_known_as_such))
