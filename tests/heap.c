/* record --heap, against programs that allocate known amounts. */
#include "machine.h"
#include "recording.h"
#include "viewing.h"

#include "event/command.h"
#include "profile/heap.h"

#include <signal.h>
#include <sys/stat.h>

#define MIB (1L << 20)
#define INTERVAL (512L << 10)
#define allocated() folded_with("--event=alloc")
#define live() folded_with("--event=live")

static const struct launch user = {.as_user = true};

static void need_heap(void)
{
    need_sampling_as_user();
    need_watchpoints();
    setenv("TMPDIR", format("%s", realpath(".", (char[PATH_MAX]){0})), 1);
}

#define record_heap(...) (need_heap(), record_with(&user, __VA_ARGS__))

static void expect_bytes(const char *lines, const char *pattern, long truth, long tolerance)
{
    long shown = samples_matching(lines, pattern);
    expect(labs(shown - truth) <= tolerance, "%s has %ld bytes, not %ld:\n%s", pattern, shown,
           truth, lines);
}

/* Nearly 2,000 samples, so 6 points are over five standard deviations. */
TEST(a_rhythm_does_not_bias_the_shares)
{
    record_heap("--heap", "./allocator", "rhythm");
    const char *lines = allocated();
    expect_bytes(lines, "^allocator" FROM_MAIN ";rhythm;(seventy|thirty)$", 1024000000, INTERVAL);
    expect_share(lines, ";rhythm;", ";seventy$", 0.64, 0.76);
    expect_bytes(live(), ";rhythm;", 0, 0);
}

TEST(a_burst_of_large_blocks_loses_nothing)
{
    const char *said = record_heap("--heap", "-m", "1M", "./allocator", "sizes").err;
    expect_text(said, "3.15 GB allocated");
    expect_text(said, " 0 lost");
    expect_text(said, "no sampled block is live at the end");
    expect_bytes(allocated(), ";sizes;large$", 3000 * MIB, 0);
    expect_bytes(allocated(), ";sizes;small$", MIB, INTERVAL);
    expect_bytes(live(), ";sizes;", 0, 0);
}

static void expect_family(void)
{
    static const char *const names[] = {"malloc",         "calloc",        "realloc",
                                        "reallocarray",   "aligned_alloc", "memalign",
                                        "posix_memalign", "valloc"};
    const char *all = allocated();
    const char *left = live();
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *pattern = format(FROM_MAIN ";family;by_%s(;aligned)?$", names[i]);
        expect_bytes(all, pattern, 32 * MIB, 0);
        expect_bytes(left, pattern, 16 * MIB, 0);
    }
}

TEST(the_whole_family_of_malloc_counts)
{
    record_heap("--heap", "./allocator", "family");
    expect_family();

    record_heap("--heap", "./allocator", "resizing");
    expect_bytes(allocated(), ";grow$", 6 * MIB, 0);
    expect_bytes(allocated(), ";passing$", 2 * MIB, 0);
    expect_bytes(live(), ";grow$", 4 * MIB, 0);
    expect_bytes(live(), ";kept$", MIB, 0);
    expect_bytes(live(), ";passing$", 0, 0);
}

/* A replaced operator adds 16 bytes to each block, and frames below the caller. */
static void expect_forms(bool is_replaced)
{
    static const char *const names[] = {"object", "array", "nothrow", "aligned", "aligned_array"};
    const char *all = allocated();
    const char *left = live();
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *pattern = format(";by_%s%s", names[i], is_replaced ? "(;|$)" : "$");
        expect_bytes(all, pattern, 8 * MIB, is_replaced ? 8 * 16 : 0);
        expect_bytes(left, pattern, 2 * MIB, is_replaced ? 2 * 16 : 0);
    }
}

TEST(each_form_of_new_counts_once_and_still_throws)
{
    record_heap("--heap", "./operators");
    expect_forms(false);
    record_heap("--heap", "./operators-replaced");
    expect_forms(true);
}

TEST(a_plugin_may_bring_the_only_cxx_library)
{
    need_program("/usr/bin/python3");
    struct process python =
        record_heap("--heap", "/usr/bin/python3", "-c",
                    "import ctypes; exit(ctypes.CDLL('./operators-plugin.so').run_forms())");
    expect_no_text(python.err, "is missing"); /* Debian's has a stub for malloc's address */
    expect_forms(false);
}

/* Its statistics show that it has served the program. */
TEST(jemalloc_is_measured_and_stays_in_use)
{
    skip_unless(!*run("env", "LD_PRELOAD=libjemalloc.so.2", "true").err,
                "jemalloc is not installed");
    const char *line = "LD_PRELOAD=$LD_PRELOAD:libjemalloc.so.2 MALLOC_CONF=stats_print:true $0 $1";
    const char *said = record_heap("--heap", "sh", "-c", line, "./allocator", "family").err;
    expect_text(said, "Allocated: ");
    assert_true(strtol(strstr(said, "Allocated: ") + 11, NULL, 10) >= 128 * MIB);
    expect_family();
    record_heap("--heap", "sh", "-c", line, "./operators");
    expect_forms(false);
}

TEST(what_the_user_preloads_stays)
{
    need_no_sanitizer();
    need_heap();
    const char *list = output_of("env", "LD_PRELOAD=libm.so.6", "./perflet", "record", "--heap",
                                 "-o", "/dev/null", "printenv", "LD_PRELOAD");
    expect_text(list, "/libperflet-heap-");
    expect_text(list, ".so:libm.so.6\n");
}

TEST(any_thread_may_free_a_block)
{
    record_heap("--heap=4k", "./allocator", "threads");
    expect_bytes(allocated(), ";produce;passing$", 18000L * 4096, 0);
    expect_bytes(live(), ";produce;passing$", 0, 0);
    expect_bytes(live(), ";produce;kept$", 2000L * 4096, 0);
}

TEST(forks_and_execs_have_their_own_blocks)
{
    record_heap("--heap", "./allocator", "forks");
    const char *left = live();
    expect_bytes(left, ";forks;kept$", 8 * MIB, 0);
    expect_bytes(left, ";forks;by_calloc$", 2 * MIB, 0);
    expect_bytes(allocated(), ";forks;passing$", 16 * MIB, 0);
    expect_bytes(left, ";forks;passing$", 0, 0);
    expect_bytes(left, ";resizing;grow$", 4 * MIB, 0);

    /* About 39 of 200 children are sampled, give or take 5.6; with one seed, all or none. */
    record_heap("--heap", "./allocator", "children");
    expect_bytes(allocated(), ";children;small$", 200 * (100L << 10), 30 * INTERVAL);
}

/* The first few samples come before the recorder has told the program to wait. */
TEST(callers_beyond_the_copy_of_the_stack_are_right)
{
    skip_unless(may_read_process(true, false), "other processes may not be read");
    record_heap("--heap", "-m", "1M", "./allocator", "deep");
    expect_bytes(allocated(), ";deep;deep_first;", 700 * MIB, 12 * MIB);
    expect_bytes(allocated(), ";deep;deep_second;", 300 * MIB, 12 * MIB);
}

/* The third caller has nearly all of the time, and none of the bytes. */
TEST(pythons_callers_are_those_of_the_allocation)
{
    need_program("/usr/bin/python3");
    skip_unless(may_read_process(true, false), "other processes may not be read");
    record_heap("--heap", "-m", "1M", "/usr/bin/python3", "-c",

                "def make(size): return bytes(size)\n"
                "def seventy():\n for i in range(7): make(1 << 20)\n"
                "def thirty():\n for i in range(3): make(1 << 20)\n"
                "def busy():\n for i in range(2000): make(0)\n"
                "for i in range(20): bytes(1 << 20)\n"
                "for i in range(50): seventy(); busy(); thirty(); busy()\n");
    const char *lines = folded_with("--event=alloc", "--frames=language");
    expect_bytes(lines, ";seventy;make(;|$)", 350 * MIB, MIB);
    expect_bytes(lines, ";thirty;make(;|$)", 150 * MIB, MIB);
    expect_bytes(lines, ";busy", 0, INTERVAL);
}

TEST(the_page_has_the_size_of_the_heap_and_its_peak)
{
    record_heap("--heap", "./allocator", "peak");
    report_with("-o", "perf.html");
    check_in_browser("lanes.mjs");
}

TEST(live_bytes_can_be_had_for_any_time)
{
    record_heap("--heap", "./allocator", "peak");
    expect_bytes(live(), ";peak;", 15 * MIB, 0);
    const char *heading = strstr(report_with("--event=live"), "Peak:");
    assert_non_null(heading);
    expect_text(heading, "62.9 MB at ");
    double peak = strtod(strstr(heading, " at ") + 4, NULL);

    const char *lines = folded_with("--event=live", format("--time=0,%.6f", peak));
    expect_bytes(lines, ";peak;passing$", 50 * MIB, 0);
    expect_bytes(lines, ";peak;kept$", 10 * MIB, 0);
    expect_bytes(lines, ";peak;small$", 0, 0);
    lines = folded_with("--event=live", format("--time=%.6f,", peak + 0.05));
    expect_bytes(lines, ";peak;small$", 5 * MIB, 0);
    expect_bytes(lines, ";peak;(kept|passing)$", 0, 0);
}

TEST(every_format_and_the_diff_speak_of_bytes)
{
    record_heap("--heap", "./allocator", "resizing");
    assert_int_equal(rename("perf.data", "before.data"), 0);
    record_heap("--heap", "-e", "cpu-clock", "./allocator", "peak");

    expect_text(report_with("--event=live", "--focus=kept"), "10.5 MB");
    expect_text(report_with("--event=alloc", "--format=tree"), "52.4 MB");
    expect_text(report_with("--event=live", "--format=svg"), "live at the end");
    expect_text(report_with("--event=live", "--format=speedscope"), "\"unit\":\"bytes\"");
    expect_text(report_with("--event=live", "--format=firefox"), "\"weightType\":\"bytes\"");
    const char *json = report_with("--event=live", "--format=json", "--focus=kept");
    expect_text(json, "\"unit\":\"bytes\",\"samples\":1,\"weight\":10485760");
    report_with("--event=alloc", "--format=pprof", "-o", "heap.pb.gz");
    output_of("sh", "-c", "gzip -dc heap.pb.gz | grep -q bytes");
    expect_text(output_of("./perflet", "diff", "--event=live", "--format=folded", "before.data",
                          "perf.data"),
                ";peak;kept 0 10485760\n");
}

TEST(perf_reads_a_recording_of_the_heap)
{
    need_program("perf");
    record_heap("--heap", "./allocator", "peak");
    const char *shown = output_of("perf", "script", "--force", "--no-inline");
    expect_text(shown, "10485760 alloc:");
    expect_text(shown, " kept+");
}

TEST(lost_frees_are_no_leak_and_a_stopped_recorder_no_deadlock)
{
    need_heap();
    unlink("perf.data");
    struct process recorder =
        start_until_ready(&user, WORDS("./perflet", "record", "--heap=4k", "./allocator", "flood"));
    kill(recorder.pid, SIGSTOP);
    write_file("go", "", 0);
    wait_for_file("done");
    kill(recorder.pid, SIGCONT);
    recorder = finish(recorder);
    expect_status(recorder, 0);
    expect_text(recorder.err, "frees were lost");
    expect_text(recorder.err, "1 samples of the heap are missing");
    expect_bytes(allocated(), ";flood;passing$", 10000L * 4096, 0);
    expect_bytes(live(), ";flood;passing$", 0, 0);
    expect_text(run("./perflet", "report", "--event=live").err, "frees were lost");
}

TEST(what_cannot_be_measured_is_refused_or_named)
{
    const char *said =
        record_heap("--heap", "sh", "-c", "./known-static; ./own_malloc; env -i /bin/true").err;
    expect_text(said, "the heap of known-static is missing: it did not load the library");
    expect_text(said, "the heap of true is missing: it did not load the library");
    expect_text(said, "the heap of own_malloc is missing: it has a malloc of its own");
    assert_int_equal(count_text(said, "is missing"), 3);

    assert_int_equal(mkdir("open", 0755), 0);
    const char *refusals[][2] = {
        {"./perflet record --heap ./known-static", "it is statically linked"},
        {"PATH=. ./perflet record --heap known-static", "it is statically linked"},
        {"./perflet record --heap -p $$", "only for a command that perflet starts"},
        {"./perflet record --heap --call-graph fp true", "auto or dwarf"},
        {"./perflet record --heap --all-kernel true", "the heap is in user space"},
        {"./perflet record --heap=0 true", "--heap takes a whole number"},
        {"mkdir -m 777 open/perflet-$(id -u); TMPDIR=$PWD/open ./perflet record --heap true",
         "only you can write to"},
        {"./perflet record -q true; ./perflet report --event live", "(record --heap)"},
    };
    for (size_t i = 0; i < COUNT(refusals); i++) {
        struct process refused = run("sh", "-c", refusals[i][0]);
        expect(refused.status > 0, "%s succeeded", refusals[i][0]);
        expect_text(refused.err, refusals[i][1]);
    }
}

static uint64_t size_at(const struct pfl_heap *heap, uint64_t time)
{
    uint64_t bytes = 0;
    pfl_vector_each (block, &heap->blocks)
        bytes += block->born <= time && time < block->ended ? block->bytes : 0;
    return bytes;
}

TEST(the_size_over_time_is_the_sum_of_the_blocks)
{
    for (int round = 0; round < 300; round++) {
        struct pfl_heap heap = {0};
        for (uint64_t left = random_below(30); left; left--) {
            uint64_t born = random_below(40);
            struct pfl_block block = {born, random_below(4) ? born + random_below(20) : UINT64_MAX,
                                      1 + random_below(1000), false};
            assert_true(pfl_vector_push(&heap.blocks, block));
        }
        uint64_t from = random_below(30);
        uint64_t until = random_below(2) ? from + random_below(30) : UINT64_MAX;
        pfl_heap_sizes sizes = {0};
        assert_true(pfl_heap_trace(&heap, from, until, &sizes));
        for (uint64_t time = from; time <= until && time < 70; time++)
            assert_int_equal(sizes.items[pfl_vector_count_up_to(&sizes, time) - 1].bytes,
                             size_at(&heap, time));
        pfl_vector_free(&sizes);
        pfl_vector_free(&heap.blocks);
    }
}

TEST(a_waiting_command_takes_variables)
{
    char *words[] = {"sh", "-c", "test \"$HOME/$NEW/${EMPTY-unset}\" = 'here/a=b/'", NULL};
    struct perflet_command *command;
    expect_ok(perflet_command_open(words, &command, &error));
    expect_ok(pfl_command_setenv(command, "NEW", "first", &error));
    expect_ok(pfl_command_setenv(command, "NEW", "a=b", &error));
    expect_ok(pfl_command_setenv(command, "HOME", "here", &error));
    expect_ok(pfl_command_setenv(command, "EMPTY", "", &error));
    assert_int_equal(pfl_command_setenv(command, "A=B", "", NULL), -EINVAL);
    assert_int_equal(pfl_command_setenv(command, "LONG", format("%17000s", ""), NULL), -E2BIG);
    int status = -1;
    expect_ok(perflet_command_start(command, &error));
    expect_ok(perflet_command_wait(command, -1, &status, &error));
    assert_int_equal(status, 0);
    assert_int_equal(pfl_command_setenv(command, "LATE", "", NULL), -EALREADY);
    perflet_command_close(command);
}

RUN_TESTS(CASE(the_size_over_time_is_the_sum_of_the_blocks),
          CASE(a_waiting_command_takes_variables), CASE(a_rhythm_does_not_bias_the_shares),
          CASE(a_burst_of_large_blocks_loses_nothing), CASE(the_whole_family_of_malloc_counts),
          CASE(each_form_of_new_counts_once_and_still_throws),
          CASE(a_plugin_may_bring_the_only_cxx_library),
          CASE(jemalloc_is_measured_and_stays_in_use), CASE(what_the_user_preloads_stays),
          CASE(any_thread_may_free_a_block), CASE(forks_and_execs_have_their_own_blocks),
          CASE(callers_beyond_the_copy_of_the_stack_are_right),
          CASE(pythons_callers_are_those_of_the_allocation),
          CASE(the_page_has_the_size_of_the_heap_and_its_peak),
          CASE(live_bytes_can_be_had_for_any_time), CASE(every_format_and_the_diff_speak_of_bytes),
          CASE(perf_reads_a_recording_of_the_heap),
          CASE(lost_frees_are_no_leak_and_a_stopped_recorder_no_deadlock),
          CASE(what_cannot_be_measured_is_refused_or_named))
