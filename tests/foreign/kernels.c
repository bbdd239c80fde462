/* Runs on each of Debian's kernels for x86-64, which are before Linux 6.19 and at paranoid level 3.
 */
#include "recording.h"

#include <signal.h>
#include <sys/utsname.h>

TEST(deferred_chains_fall_back_to_plain_ones)
{
    struct utsname system;
    uname(&system);
    skip_unless(strverscmp(system.release, "6.19") < 0, "this kernel can defer call chains");
    struct process process = record("--call-graph", "deferred", "./known", "calls", "0.1");
    expect_text(process.err, "6.19");
    expect_all(folded(), ";getppid;.*do_syscall_64", ";getppid;entry_SYSCALL_64");
}

TEST(paranoid_level_3_is_explained)
{
    assert_string_equal(read_file("/proc/sys/kernel/perf_event_paranoid", NULL), "3\n");
    static const char *const commands[] = {"record", "stat"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        struct process process =
            run_with(&(struct launch){.as_user = true}, "./perflet", commands[i], "true");
        expect_status(process, 1);
        expect_text(process.err, "kernel.perf_event_paranoid is 3");
        expect_text(process.err, "kernel.perf_event_paranoid=2");
        assert_int_equal(count_text(process.err, "\n"), 1);
    }
}

#define WORK "./known", "middle", "0.05"
#define WHOLE FROM_MAIN ";middle;spin"

static void expect_whole_stacks(const char *mode)
{
    const char *lines = folded();
    expect(samples_matching(lines, IN_SPIN) > 20, "%s gave:\n%s", mode, lines);
    expect_all(lines, IN_SPIN, WHOLE);
}

TEST(each_mode_of_record_gives_whole_stacks)
{
    const char *const *const modes[] = {
        WORDS("-a", WORK),
        WORDS("--call-graph=dwarf", "-z", "--switch-events", "-s", WORK),
        WORDS("--keep-stacks", "--all-user", "--user-regs", WORK),
        WORDS("--off-cpu", WORK),
        WORDS("--overwrite", WORK),
    };
    for (size_t i = 0; i < COUNT(modes); i++) {
        record_words(NULL, modes[i]);
        expect_whole_stacks(modes[i][0]);
    }
    record("--heap=4K", "./perflet", "list", "software");
    assert_true(samples_matching(folded(), "^perflet;.*;__libc_start_main;") > 0);
    record("--call-graph=fp", "./known-fp", "middle", "0.05");
    expect_all(folded(), IN_SPIN, ";main;(middle;)?spin");
    record("--call-graph=none", WORK);
    assert_true(samples_matching(folded(), IN_SPIN) > 20);
    output_of("sh", "-c", "./perflet record -o - ./known middle 0.05 >perf.data");
    expect_whole_stacks("a pipe");
    record_with(&(struct launch){.as_user = true}, WORK);
    expect_whole_stacks("an ordinary user");
}

TEST(a_running_process_is_recorded)
{
    struct process target = start(NULL, "./known", "middle", "60");
    record("-p", format("%d", target.pid), "--duration=0.1");
    kill(target.pid, SIGKILL);
    finish(target);
    expect_whole_stacks("-p");
}

/* Under this much stack, the kernel fills the record up. */
TEST(the_fields_after_a_full_stack_copy_are_whole)
{
    record("-I", "./known", "huge", "0.05");
    assert_true(samples_matching(folded(), IN_SPIN) > 20);
    record("-d", "-W", "--phys-data", "./known", "huge", "0.05");
    assert_true(samples_matching(folded(), IN_SPIN) > 20);
}

TEST(counts_in_samples_work_or_the_kernels_age_is_blamed)
{
    struct utsname system;
    uname(&system);
    struct process process = run("./perflet", "record", "-e", "{cpu-clock,faults}:S", WORK);
    if (strverscmp(system.release, "6.12") < 0)
        expect_text(process.err, "needs Linux 6.12");
    else
        expect_status(process, 0);
    record("-i", "-e", "{cpu-clock,faults}:S", WORK);
    expect_whole_stacks(":S");
}

TEST(stat_counts_a_command_and_the_system)
{
    const char *lines = output_of("./perflet", "stat", "-x,", "-e", "task-clock", WORK);
    assert_in_range(strtol(lines, NULL, 10), 50, 100);
    lines = output_of("./perflet", "stat", "-ax,", "-e", "cpu-clock", WORK);
    assert_true(strtol(lines, NULL, 10) >= 50);
}

/* Which inode a mapping on overlayfs has depends on the kernel, and on whether it was copied up. */
TEST(programs_on_overlayfs_are_unwound_and_named)
{
    output_of("sh", "-ec",
              "mkdir lower top merged; mount -t tmpfs tmpfs lower; mount -t tmpfs tmpfs top;"
              "mkdir top/upper top/work; cp known known-without-id lower;"
              "cp known-without-id lower/copied-up;"
              "mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work x merged;"
              "touch merged/copied-up");
    for (const char *const *name = WORDS("known", "known-without-id", "copied-up"); *name; name++) {
        expect_no_text(record(format("merged/%s", *name), "middle", "0.05").err, "no names");
        expect_whole_stacks(*name);
    }
    output_of("umount", "merged", "lower", "top");
}

TEST(the_self_test_passes)
{
    struct process process =
        run_with(&(struct launch){.as_user = true}, "./perflet", "doctor", "--self-test");
    expect(process.status == 0 && strstr(process.out, "\n3 right, 0 wrong"), "%s", process.out);
}

RUN_TESTS(CASE(the_self_test_passes), CASE(deferred_chains_fall_back_to_plain_ones),
          CASE(paranoid_level_3_is_explained), CASE(each_mode_of_record_gives_whole_stacks),
          CASE(a_running_process_is_recorded), CASE(the_fields_after_a_full_stack_copy_are_whole),
          CASE(counts_in_samples_work_or_the_kernels_age_is_blamed),
          CASE(stat_counts_a_command_and_the_system),
          CASE(programs_on_overlayfs_are_unwound_and_named))
