/* Runs on Debian's own kernel for x86-64, as it boots: before Linux 6.19, and at paranoid level 3.
 */
#include "recording.h"

#include <sys/utsname.h>

TEST(deferred_chains_fall_back_to_plain_ones)
{
    struct utsname system;
    uname(&system);
    skip_unless(strverscmp(system.release, "6.19") < 0, "this kernel can defer call chains");
    struct process process = record("--call-graph", "deferred", "./known-table", "calls", "0.1");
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

RUN_TESTS(CASE(paranoid_level_3_is_explained), CASE(deferred_chains_fall_back_to_plain_ones))
