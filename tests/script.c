/* Recordings by perf, fresh and public, give the text that `perf script` gives for them. */
#include "machine.h"
#include "recording.h"

#include <inttypes.h>

#define PUBLIC SOURCE_DIRECTORY "/../shared/perf-data"
#define need_public() skip_unless(access(PUBLIC, R_OK) == 0, "there is no ../shared/perf-data")

#define WORK "sh -c './known-fp threads 0.05; ./known calls 0.05; ./known inlined 0.05'"
#define NUMBERS "-F pid,tid,time,period,event,ip --ns --no-inline"

/* Runs `perf record -o theirs.data` with more words. */
static void perf_record(const char *words)
{
    need_sampling();
    need_program("perf");
    shell("rm -rf theirs.data");
    struct process recording =
        run("sh", "-c", format("perf record -q -N --no-bpf-event -o theirs.data %s", words));
    skip_unless(recording.status == 0, format("perf cannot record with %.40s", words));
}

static void expect_equal_lines(const char *ours, const char *theirs, const char *what)
{
    size_t line = 0;
    for (size_t at = 0; ours[at] == theirs[at]; at++) {
        if (!ours[at])
            return;
        line = ours[at] == '\n' ? at + 1 : line;
    }
    fail_msg("%s differs:\n%.200s\nwhere it should be:\n%.200s", what, ours + line, theirs + line);
}

static void expect_the_text_of_perf(const char *path, const char *options)
{
    const char *theirs = shell(format("perf script --no-itrace -i %s %s", path, options));
    expect(count_text(theirs, "\n") > 1, "perf prints nothing for %s", path);
    expect_equal_lines(shell(format("./perflet script -i %s %s", path, options)), theirs, path);
}

TEST(fresh_recordings_have_the_samples_that_perf_shows)
{
    static const char *const flags[] = {
        "",
        "-g",
        "-g -z",
        "-g --threads",
        "--threads -z -m 16",
        "--buildid-mmap --sample-cpu --switch-events --namespaces",
        "-e cpu-clock/period=200000/,task-clock/call-graph=fp/,page-faults/period=1/",
        "-e '{cpu-clock,task-clock}' -c 500000 -k mono",
    };
    for (size_t i = 0; i < COUNT(flags); i++) {
        perf_record(format("%s " WORK, flags[i]));
        expect_the_text_of_perf("theirs.data",
                                "-F comm,pid,tid,time,period,event,ip --ns --no-inline");
    }
}

TEST(samples_and_other_records_are_chosen_as_in_perf)
{
    static const char *const choices[] = {
        "--time 10%/2,10%/7",
        "--time 0%-33%,90%-100%",
        "-c known --reltime",
        "--dsos known-fp -S spin",
        "--show-task-events --show-mmap-events",
        "--show-switch-events",
    };
    perf_record("-e cpu-clock:u -F 999 --switch-events --sample-cpu -d " WORK);
    for (size_t i = 0; i < COUNT(choices); i++)
        expect_the_text_of_perf("theirs.data", format("-F comm,tid,cpu,time,ip %s", choices[i]));
}

TEST(a_pipe_from_perf_is_read_as_it_comes)
{
    perf_record("true");
    const char *ours = shell("perf record -q -N --no-bpf-event -z -o - " WORK
                             " | tee pipe.data | ./perflet script -i - -F pid,tid,time,period");
    expect_equal_lines(ours, shell("perf script -i pipe.data -F pid,tid,time,period"), "the pipe");
    assert_true(count_text(ours, "\n") > 100);

    perf_record("-g " WORK);
    assert_string_equal(shell("cat theirs.data | ./perflet report -i - --format=folded"),
                        folded_with("theirs.data"));
}

TEST(each_member_of_a_sampled_group_gets_its_own_period)
{
    perf_record("-e '{cpu-clock,page-faults,task-clock}:S' ./known calls 0.1");
    expect_the_text_of_perf("theirs.data", NUMBERS);
    expect_text(folded_with("--event=task-clock", "theirs.data"), ";getppid");
}

TEST(the_fields_of_memory_and_registers_are_as_in_perf)
{
    perf_record("-e page-faults -c 1 -d -W --data-page-size --code-page-size --sample-cpu "
                "--user-regs ./known calls 0.01");
    expect_the_text_of_perf("theirs.data", "-F comm,tid,cpu,misc,addr,data_src,weight,ip");
    expect_the_text_of_perf("theirs.data", "-F uregs,data_page_size,code_page_size");
    expect_the_text_of_perf("theirs.data", "-F -sym,-symoff,+pid,-time");
    expect_the_text_of_perf("theirs.data", "-F sw:tid,ip,dso");
}

TEST(tracepoints_are_printed_as_in_perf)
{
    need_root();
    need_tracepoints();
    perf_record("-e sched:sched_process_exec,raw_syscalls:sys_enter sh -c 'ls; ls'");
    expect_the_text_of_perf("theirs.data", "");
    shell("perf record -q -N --no-bpf-event -o - -e raw_syscalls:sys_enter true >pipe.data");
    expect_the_text_of_perf("pipe.data", "");
}

/* perf has other names for some functions of the C library, and stops earlier in it. */
#define OWN_FRAMES " | grep -E '^[^\t]|/known|(middle|_inlined)[+ ].*inlined[)]'"

TEST(unwound_stacks_have_the_addresses_and_names_that_perf_gives)
{
    perf_record("-e cpu-clock:u -F 499 --call-graph dwarf ./known inlined 0.1");
    const char *ours =
        shell("./perflet script -i theirs.data --no-inline | grep -v _start" OWN_FRAMES);
    expect_equal_lines(ours,
                       shell("perf script -i theirs.data --no-inline | grep -v _start" OWN_FRAMES),
                       "the text");
    assert_true(count_text(ours, " main+0x") > 20);

    ours = shell("./perflet script -i theirs.data -F ip,sym,srcline --max-stack 4");
    expect_text(ours, " inner_inlined\n  known.c:");
    expect_text(ours, " (inlined)\n\n");
    expect_no_text(shell("./perflet script -i theirs.data -G"), "\t");
}

TEST(our_own_recordings_are_printed_without_their_binaries)
{
    need_sampling();
    shell("cp known vanishing");
    record("./vanishing", "inlined", "0.1");
    const char *before = shell("./perflet script");
    unlink("vanishing");
    assert_string_equal(shell("./perflet script"), before);
    assert_int_equal(count_text(before, " outer_inlined+0x"),
                     samples_matching(folded(), ";outer_inlined(;|$)"));
    assert_true(count_text(before, " outer_inlined+0x") > 20);
}

TEST(a_binary_is_known_by_the_build_id_that_perf_stored)
{
    perf_record("true");
    shell("cp known moved; perf='perf --buildid-dir '$PWD/cache;"
          "$perf record -q --no-bpf-event -o theirs.data ./moved middle 0.05;"
          "$perf record -q --no-bpf-event -o - ./moved middle 0.05 | $perf inject -b >pipe.data;"
          "mv moved moved.old");
    expect_text(shell("PERF_BUILDID_DIR=cache ./perflet report theirs.data"), " spin");
    expect_text(run("./perflet", "report", "theirs.data").out, " moved+0x");
    assert_int_equal(count_text(run("./perflet", "report", "theirs.data").err, "--symfs"), 1);
    assert_int_equal(count_text(run("./perflet", "script", "theirs.data").err, "--symfs"), 1);

    shell("cp known moved");
    expect_text(folded_with("theirs.data"), ";spin ");
    expect_text(folded_with("pipe.data"), ";spin ");
    shell("cp known-fp moved");
    expect_no_text(folded_with("theirs.data"), ";spin ");
    expect_no_text(folded_with("pipe.data"), ";spin ");
}

#define SWAP "/usr/bin/python3 " SOURCE_DIRECTORY "/tests/support/big_endian.py "

/* That perf reads the converted file as it reads the original shows that the conversion is right.
 */
static void expect_the_same_in_big_endian(const char *path, const char *word_bits,
                                          const char *options)
{
    shell(format(SWAP "%s big.data %s", path, word_bits));
    const char *theirs = shell(format("perf script -i %s %s", path, options));
    expect_equal_lines(shell(format("perf script -i big.data %s", options)), theirs, "perf's text");
    static const char *const commands[] = {"dump", "dump --attrs", "script"};
    for (size_t i = 0; i < COUNT(commands); i++)
        expect_equal_lines(shell(format("./perflet %s big.data | grep -v ^UNKNOWN", commands[i])),
                           shell(format("./perflet %s %s | grep -v ^UNKNOWN", commands[i], path)),
                           path);
}

TEST(the_other_byte_order_gives_the_same_records)
{
    skip_unless(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
                "the converter takes little-endian files");
    perf_record("-g --sample-cpu --user-regs --switch-events " WORK);
    expect_the_same_in_big_endian("theirs.data", "64", NUMBERS);
    perf_record("-e '{cpu-clock,page-faults}:S' --buildid-mmap ./known calls 0.05");
    expect_the_same_in_big_endian("theirs.data", "32", NUMBERS);
    shell("perf record -q -N --no-bpf-event -o - " WORK " >pipe.data");
    /* From such a pipe perf itself takes the pid for the tid. */
    expect_the_same_in_big_endian("pipe.data", "64", "-F time,period");

    need_public();
    expect_the_same_in_big_endian(PUBLIC "/perf.data.branch-4.14", "64", "-F ip,brstack");
    expect_the_same_in_big_endian(PUBLIC "/perf.data.branch_stack_hw_index", "32", NUMBERS);
    expect_the_same_in_big_endian(PUBLIC "/perf.data.raw_callgraph_branch-3.4", "64", NUMBERS);
}

TEST(public_recordings_give_their_known_counts_and_the_text_of_perf)
{
    need_public();
    char *rest = strchr(read_file(PUBLIC "/expected.tsv", NULL), '\n') + 1;
    size_t compared = 0;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        const char *path = format(PUBLIC "/%s", strsep(&line, "\t"));
        struct perflet_profile *profile;
        expect_ok(perflet_profile_open(path, NULL, &profile, &error));
        uint64_t samples = 0;
        for (size_t i = 0; perflet_profile_summary(profile, i); i++)
            samples += perflet_profile_summary(profile, i)->samples;
        expect(samples == strtoull(line, NULL, 10), "%s gives %" PRIu64, path, samples);
        perflet_profile_close(profile);
        expect_text(output_of("./perflet", "report", path), "Samples: ");
        assert_int_equal(
            count_text(shell(format("cat %s | ./perflet script -i - -F tid", path)), "\n"),
            samples);

        if (run("perf", "script", "-i", path, "-F", "tid").status == 0) {
            expect_the_text_of_perf(path, NUMBERS);
            compared++;
        }
    }
    need_program("perf");
    assert_true(compared >= 17);
    expect_the_text_of_perf(PUBLIC "/perf.data.weight_struct", "");
    expect_the_text_of_perf(PUBLIC "/perf.data.callgraph-3.8", "");
    expect_the_text_of_perf(PUBLIC "/perf.data.branch-4.14", "-F ip,brstack,dso");
}

TEST(the_core_types_of_a_hybrid_cpu_are_shown_together_and_apart)
{
    need_public();
    const char *path = PUBLIC "/perf.data.hybrid_topology";
    expect_text(output_of("./perflet", "report", path), "7 of cpu_core/cycles:ppp/ and cpu_atom/");
    expect_text(output_of("./perflet", "report", "--event", "cpu_core/cycles:ppp/", path),
                "7 of cpu_core/cycles:ppp/,");
}

TEST(mistakes_in_the_fields_are_named)
{
    need_sampling();
    record("./known", "middle", "0.02");
    struct process script = run("./perflet", "script", "-F", "comm,colour");
    expect_status(script, 2);
    expect_text(script.err, "no field 'colour'");
    script = run("./perflet", "script", "-F", "+brstack");
    expect_status(script, 1);
    expect_text(script.err, "without the field 'brstack'");
    assert_string_equal(output_of("./perflet", "script", "-F", " TID , Time "),
                        output_of("./perflet", "script", "-F", "time,tid"));
}

RUN_TESTS(CASE(fresh_recordings_have_the_samples_that_perf_shows),
          CASE(samples_and_other_records_are_chosen_as_in_perf),
          CASE(a_pipe_from_perf_is_read_as_it_comes),
          CASE(each_member_of_a_sampled_group_gets_its_own_period),
          CASE(the_fields_of_memory_and_registers_are_as_in_perf),
          CASE(tracepoints_are_printed_as_in_perf),
          CASE(unwound_stacks_have_the_addresses_and_names_that_perf_gives),
          CASE(our_own_recordings_are_printed_without_their_binaries),
          CASE(a_binary_is_known_by_the_build_id_that_perf_stored),
          CASE(the_other_byte_order_gives_the_same_records),
          CASE(public_recordings_give_their_known_counts_and_the_text_of_perf),
          CASE(the_core_types_of_a_hybrid_cpu_are_shown_together_and_apart),
          CASE(mistakes_in_the_fields_are_named))
