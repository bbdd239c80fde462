/* `dump`, `list` and `doctor`, and recordings of several events, registers and running processes.
 */
#include "machine.h"
#include "recording.h"

#include "perfdata/writer.h"

#include <sys/syscall.h>

#define SAMPLES "[r for r in rows if r['type'] == 'SAMPLE']"

static char *query_dump(const char *path, const char *expression)
{
    return query_json(output_of("./perflet", "dump", "--json", path), expression);
}

TEST(registers_are_recorded_and_dumped_by_name)
{
    need_sampling();
    need_x86_64();
    record("-e", "cpu-clock:u", "--intr-regs=ax, IP", "--user-regs=sp,r15", "./known", "middle");
    assert_string_equal(query_dump("perf.data",
                                   "{(*s['regs_intr'], *s['regs_user'], s['regs_intr']['ip'] == "
                                   "s['ip'] == s['callchain'][1], "
                                   "s['regs_user']['sp'][:4]) for s in " SAMPLES "}"),
                        "{('ax', 'ip', 'sp', 'r15', True, '0x7f')}");
    expect_all(folded(), ";spin", FROM_MAIN ";middle;spin");
    expect_text(output_of("./perflet", "dump"), " regs_intr={ax=0x");
    if (has_program("perf")) {
        const char *first = query_dump("perf.data", SAMPLES "[0]['regs_user']['sp']");
        expect_text(output_of("perf", "script", "-G", "-F", "uregs"),
                    format("SP:%.14s", first + 1));
    }
    record("-I", "--call-graph", "none", "./known", "middle", "0.05");
    assert_string_equal(query_dump("perf.data", "{len(s['regs_intr']) for s in " SAMPLES "}"),
                        "{20}");
}

TEST(several_events_are_recorded_with_their_own_periods)
{
    need_watchpoints();
    need_program("nm");
    const char *writes = writes_in_exact();
    struct process process = record("--call-graph=dwarf,1024", "-e", writes, "-e",
                                    "faults/period=1/u,cpu-clock", "./exact");
    expect_text(process.err, format("Samples: 8000 of %s", writes));
    expect_all(folded_with("--event", writes), "^", ";work;probed$");
    expect_text(folded_with("--event", "faults"), "_dl_start");
    expect_text(run("./perflet", "report").err, "choose one with --event");

    record("-c", "100", "-e", writes, "taskset", "-c", format("%d", sched_getcpu()), "./exact");
    assert_in_range(open_summary()->samples, 72,
                    80); /* a thread's last, partial period is not sampled */
    assert_int_equal(open_summary()->period, open_summary()->samples * 100);
}

TEST(tracepoint_payloads_are_decoded_in_our_files_and_perfs)
{
    need_tracepoints();
    const char *events = "syscalls:sys_enter_kill,sched:sched_process_exec";
    const char *query = "[(s['event'], s['fields'].get('filename', s['fields'].get('sig')), "
                        "s['text'][:16]) for s in " SAMPLES "]";
    const char *expected = "[('sched:sched_process_exec', './known', 'filename=./known'), "
                           "('syscalls:sys_enter_kill', 10, 'pid: 0x0000";
    record("-e", events, "./known", "signalled", "0");
    expect_text(query_dump("perf.data", query), expected);
    expect_text(folded_with("--event", "syscalls:sys_enter_kill"), ";main;signalled;kill");

    need_program("perf");
    expect_text(output_of("perf", "script", "-G"), "filename=./known");
    output_of("perf", "record", "-q", "-N", "--no-bpf-event", "-o", "theirs.data", "-e", events,
              "./known", "signalled", "0");
    expect_text(query_dump("theirs.data", query), expected);
}

TEST(odd_names_stay_text_in_a_dump)
{
    need_sampling();
    output_of("cp", "known", "\"\\\n\033\xff\xc3\xa9");
    record("./\"\\\n\033\xff\xc3\xa9", "middle", "0");
    assert_string_equal(query_dump("perf.data", "[r['comm'] for r in rows if r['type'] == 'COMM']"),
                        "['\"\\\\\\n\\x1b\\\\xff\\xe9']");
    expect_text(output_of("./perflet", "dump"), "comm=\"\\x22\\x5c\\x0a\\x1b\\xff\xc3\xa9\"");
}

/* Few machines can be made to write every type, so the file is made up. */
TEST(every_type_and_field_is_dumped_under_the_kernels_name)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .sample_type = (1 << 24) - 1, .sample_id_all = 1};
    struct perflet_event event = {.name = "made-up", .attr = &attr};
    struct pfl_writer writer;
    struct perflet_codec *codec;
    FILE *file = fopen("types.data", "we");
    expect_ok(perflet_codec_open(&attr, &codec, &error));
    assert_int_equal(pfl_writer_begin(&writer, fileno(file), &event, 1), 0);
    for (uint32_t type = 1; type <= 23; type++) {
        uint64_t bytes[64];
        struct perflet_record record = {.type = type, .bytes = {(uint64_t[8]){0}, 64}};
        expect_ok(perflet_codec_encode(codec, &record, bytes, sizeof bytes, &error));
        assert_int_equal(pfl_writer_add(&writer, (void *)bytes), 0);
    }
    assert_int_equal(pfl_writer_finish(&writer, NULL), 0);
    pfl_writer_free(&writer);
    perflet_codec_close(codec);
    fclose(file);

    assert_string_equal(
        query_dump("types.data", "'; '.join(' '.join([r['type'], *list(r)[3:]]).replace(' "
                                 "sample_id', '') for r in rows)"),
        "'MMAP pid tid addr len pgoff filename; LOST id lost; COMM pid tid comm; EXIT pid ppid tid "
        "ptid time; "
        "THROTTLE time id stream_id; UNTHROTTLE time id stream_id; FORK pid ppid tid ptid time; "
        "READ pid tid read; "
        "SAMPLE event pid tid time id stream_id cpu ip addr period read callchain raw branch_stack "
        "regs_user regs_user_abi "
        "stack_user regs_intr regs_intr_abi weight data_src transaction phys_addr data_page_size "
        "code_page_size cgroup aux; "
        "MMAP2 pid tid addr len pgoff maj min ino ino_generation prot flags filename; AUX "
        "aux_offset aux_size flags; "
        "ITRACE_START pid tid; LOST_SAMPLES lost; SWITCH out preempt; SWITCH_CPU_WIDE "
        "next_prev_pid next_prev_tid out preempt; "
        "NAMESPACES pid tid namespaces; KSYMBOL addr len ksym_type flags name; BPF_EVENT bpf_type "
        "flags id tag; CGROUP id path; "
        "TEXT_POKE addr old_bytes new_bytes; AUX_OUTPUT_HW_ID hw_id; CALLCHAIN_DEFERRED cookie "
        "ips; UNKNOWN number bytes'");
}

TEST(public_recordings_dump_as_perf_counts_them)
{
    static const char *const names[] = {"branch-4.14",   "ctx_switch_namespaces-4.14",
                                        "intel_pt-4.14", "lost_samples-4.4",
                                        "weight_struct", "branch_stack_hw_index"};
    const char *folder = SOURCE_DIRECTORY "/../shared/perf-data";
    skip_unless(access(folder, R_OK) == 0, "there is no ../shared/perf-data");
    need_program("perf");
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *path = format("%s/perf.data.%s", folder, names[i]);
        const char *theirs = output_of("sh", "-c",
                                       "perf report -f --stats -i \"$0\" | sed "
                                       "'/^[a-zA-Z].*stats:/{x;s/^/./;/../q;x}' | tr -s ' '",
                                       path);
        char *ours =
            query_dump(path, "'|'.join(' %s events: %d ' % (t, sum(r['type'] == t for r in rows)) "
                             "for t in {r['type'] for r in rows} - {'UNKNOWN'})");
        ours[strlen(ours) - 1] = '\0';
        ours++;
        for (const char *count; (count = strsep(&ours, "|"));)
            expect_text(theirs, count);
    }

    const char *path = format("%s/perf.data.branch-4.14", folder);
    const char *ours = query_dump(path, "'{from}/{to}/{}/-/-/{cycles}/'.format('PM'[(b := " SAMPLES
                                        "[0]['branch_stack'][0])['mispred']], **b)");
    expect_text(output_of("perf", "script", "-f", "-F", "brstack", "-i", path),
                format("%.*s", (int)strlen(ours) - 3, ours + 1));
}

TEST(name_stores_the_names_of_a_debug_file_that_came_later)
{
    need_sampling();
    need_program("objcopy");
    shell("mkdir later; objcopy --only-keep-debug known later/bare.debug; "
          "objcopy --strip-all --add-gnu-debuglink=later/bare.debug known bare");
    expect_text(record("./bare", "middle", "0.1").err, "'perflet name' stores the names");
    expect_no_text(folded(), ";spin");

    struct process process = run("./perflet", "name", "perf.data", "--debug-dir", "later");
    expect_status(process, 0);
    expect_text(process.err, format(" of its %ld samples", samples_matching(folded(), "^")));
    output_of("rm", "-r", "later", "bare");
    expect_all(folded(), IN_SPIN, FROM_MAIN ";middle;spin");
    expect_status(run("./perflet", "name", "nowhere.data"), 1);
}

TEST(list_shows_what_opens_and_tells_why_the_rest_does_not)
{
    need_sampling();
    const char *listed = output_of("./perflet", "list", "SW", "hardware");
    expect_text(listed, "\npage-faults ");
    assert_int_equal(strstr(listed, "\ninstructions ") != NULL, may(MAY_SAMPLE_CYCLES));
    char *rest = format("%s", listed);
    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        expect_no_text(output_of("./perflet", "stat", "-e", strsep(&line, " "), "true"),
                       "not supported");
    if (!may(MAY_SAMPLE_CYCLES))
        expect_text(output_of("./perflet", "list", "--all", "instr*"), "no hardware counters");
    assert_int_equal(count_text(output_of("./perflet", "list", "faults"), "-faults "), 5);
    need_tracepoints();
    expect_text(output_of("./perflet", "list", "sched:*switch"), "sched:sched_switch ");
}

TEST(vendor_names_come_from_libpfm4)
{
    skip_unless(access("/usr/include/perfmon/pfmlib.h", R_OK) == 0 && access("assembly", X_OK) == 0,
                "there is no libpfm4 for x86");
    const char *details = output_of("env", "LIBPFM_FORCE_PMU=skl", "./perflet", "list", "--details",
                                    "mem_load_retired.l3_miss:upp");
    expect_text(details,
                "type=4 size=64 config=0x20d1 exclude_kernel=1 exclude_hv=1 precise_ip=2}");
    expect_text(output_of("env", "LIBPFM_FORCE_PMU=skl", "./perflet", "list", "--all", "l3_miss"),
                "MEM_LOAD_RETIRED.L3_MISS");
}

TEST(doctor_agrees_with_the_kernel)
{
    need_sampling_as_user();
    struct launch user = {.as_user = true};
    struct process process = run_with(&user, "./perflet", "doctor");
    expect_status(process, 0);
    expect_text(process.out, "yes  Profiling your own programs\n");
    expect_text(process.out, may(MAY_SAMPLE_KERNEL_AS_USER) ? "yes  Time in the kernel"
                                                            : "no   Time in the kernel\n");
    expect_text(process.out,
                may(MAY_SAMPLE_CYCLES) ? "yes  Hardware counters" : "no   Hardware counters\n");
    expect_text(process.out, has_watchpoints() ? "yes  Watchpoints" : "no   Watchpoints\n");

    user.refused_call = SYS_process_vm_readv;
    expect_text(run_with(&user, "./perflet", "doctor").out, "no   Stacks deeper than that\n");
    user.refused_call = SYS_perf_event_open;
    process = run_with(&user, "./perflet", "doctor");
    expect_status(process, 1);
    expect_text(process.out, "To get it: start the container with");
}

TEST(the_version_is_the_librarys)
{
    assert_string_equal(output_of("./perflet", "--version"),
                        format("perflet %s\n", perflet_version()));
}

RUN_TESTS(CASE(registers_are_recorded_and_dumped_by_name),
          CASE(several_events_are_recorded_with_their_own_periods),
          CASE(tracepoint_payloads_are_decoded_in_our_files_and_perfs),
          CASE(odd_names_stay_text_in_a_dump),
          CASE(every_type_and_field_is_dumped_under_the_kernels_name),
          CASE(public_recordings_dump_as_perf_counts_them),

          CASE(name_stores_the_names_of_a_debug_file_that_came_later),
          CASE(list_shows_what_opens_and_tells_why_the_rest_does_not),
          CASE(vendor_names_come_from_libpfm4), CASE(doctor_agrees_with_the_kernel),
          CASE(the_version_is_the_librarys))
