/* Unmodified programs of the distribution give whole stacks, to an ordinary user. */
#include "workloads.h"
#include "recording.h"
#include "watch.h"

enum {
    MOST_RECORDER_KIB = 64 * 1000 * 1000 / 1024,
};

/* Judged by the frames, not by the status that the unwinder gave itself. */
static bool reaches_root(const struct perflet_stack *stack)
{
    const struct perflet_frame *root = stack->frames[stack->frame_count - 1];
    const char *second =
        stack->frame_count > 1 ? stack->frames[stack->frame_count - 2]->function : "";
    bool is_unnamed = root->flags & PERFLET_FRAME_UNNAMED; /* without libc's debug file */

    if (strstr(root->binary, "/ld-linux"))
        return is_unnamed || strstr(root->function, "_start");
    if (strstr(root->binary, "/libc.so"))
        return is_unnamed || strstr(root->function, "clone");
    if (root->flags & PERFLET_FRAME_KERNEL) /* in an exec, before the first instruction */
        return true;
    return strcmp(second, "__libc_start_main") == 0;
}

static const struct perflet_summary *expect_whole_stacks_with(const char *test, const char *option,
                                                              const char *const *command)
{
    skip_test_unless(may(MAY_SAMPLE), test, "perf_event_open is not permitted");
    skip_test_unless(access("assembly", X_OK) == 0, test, "only x86-64 code is unwound");
    struct launch launch = {.as_user = may(MAY_SAMPLE_AS_USER)};
    skip_test_unless(run_with(&launch, command[0], "--version").status == 0, test,
                     format("%s is not installed", command[0]));
    struct watched watched = watch(&launch, WORDS("./perflet", "record", option), command);
    struct process process = watched.recorder;
    expect_status(process, 0);

    struct perflet_profile *profile = open_profile();
    const struct perflet_summary *summary = perflet_profile_summary(profile, 0);
    uint64_t whole = 0;
    uint64_t unread = 0;
    const struct perflet_stack *stack;
    for (size_t i = 0; (stack = perflet_profile_stack(profile, i)); i++) {
        expect(stack->truncation || reaches_root(stack), "a stack is called whole but ends in %s",
               stack->frames[stack->frame_count - 1]->function);
        whole += stack->truncation ? 0 : stack->samples;
        unread += stack->truncation == PERFLET_TRUNCATION_RUNTIME ? stack->samples : 0;
    }
    /* How many of Python's frames are gone when they are read depends on the load: see python.c. */
    expect(whole > 200 && whole * 100 >= (summary->samples - unread) * 99, "%s", process.err);
    assert_int_equal(summary->lost, 0);
    assert_in_range(watched.peak_kib, 1, MOST_RECORDER_KIB);
    return summary;
}

#define expect_whole_stacks(command) expect_whole_stacks_with(__func__, "--", command)

static void expect_python(const char *test, const char *option)
{
    const struct perflet_summary *summary =
        expect_whole_stacks_with(test, option, WORDS("/usr/bin/python3", "mix.py", "20"));
    size_t size;
    read_file("perf.data", &size);
    assert_in_range(size / summary->samples, 1, 599);
}

TEST(python_has_whole_stacks_in_a_small_file)
{
    expect_python(__func__, "--");
    expect_share(folded(), "^python3;_start", ";Py_BytesMain;.*;<module>", 0.9, 1);
    expect_python(__func__, "--frames=native");
    expect_share(folded(), "^python3", ";Py_BytesMain;.*;_PyEval_EvalFrameDefault", 0.9, 1);
}

TEST(sqlite_has_whole_stacks)
{
    expect_whole_stacks(SQLITE_WORKLOAD);
    expect_share(folded(), "^sqlite3", ";sqlite3_step;(.*;)?sqlite3VdbeExec", 0.9, 1);
}

TEST(clang_has_whole_stacks)
{
    expect_whole_stacks(CLANG_WORKLOAD);
    expect_share(folded(), "^clang", ";main;.*;clang::CompilerInstance::ExecuteAction;", 0.8, 1);
}

TEST(xz_with_two_threads_has_whole_stacks)
{
    output_of("sh", "-c", "seq 1200000 >numbers");
    expect_whole_stacks(WORDS("xz", "-T2", "-2", "--block-size=2MiB", "-c", "numbers"));
    expect_share(folded(), "^xz", ";main;", 0, 0.2);
}

TEST(parallel_sort_has_whole_stacks)
{
    output_of("sh", "-c", "seq 800000 | shuf >shuffled");
    expect_whole_stacks(WORDS("sort", "--parallel=2", "-n", "-o", "/dev/null", "shuffled"));
}

TEST(perl_has_whole_stacks)
{
    expect_whole_stacks(WORDS("perl", "-e",
                              "my %h; $h{$_} = sprintf '%x', $_ for 1 .. 4e5; "
                              "print scalar grep /a.*b/, sort values %h"));
}

TEST(gcc_and_its_children_have_whole_stacks)
{
    const char *source = "#include <regex>\n"
                         "int f(std::map<std::string, int> m) { return m[\"a\"]; }\n";
    write_file("light.cpp", source, strlen(source));
    expect_whole_stacks(WORDS("g++", "-O2", "-g", "-c", "light.cpp", "-o", "/dev/null"));
    assert_true(samples_matching(folded(), "^as;") > 0);
}

TEST(nothing_is_lost_while_the_cpus_are_busy)
{
    need_sampling();
    record_with(&(struct launch){.as_user = may(MAY_SAMPLE_AS_USER)}, "-e", "cpu-clock", "./known",
                "threads", "2");
    const struct perflet_summary *summary = open_summary();
    assert_int_equal(summary->lost, 0);
    assert_true(summary->samples > 2 * 2 * 999 * 8 / 10);
}

RUN_TESTS(CASE(python_has_whole_stacks_in_a_small_file), CASE(sqlite_has_whole_stacks),
          CASE(clang_has_whole_stacks), CASE(xz_with_two_threads_has_whole_stacks),
          CASE(parallel_sort_has_whole_stacks), CASE(perl_has_whole_stacks),
          CASE(gcc_and_its_children_have_whole_stacks),
          CASE(nothing_is_lost_while_the_cpus_are_busy))
