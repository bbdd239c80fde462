/* Each Python in build/python-VERSION, and inferred stacks beside those that BPF makes exact. */
#include "machine.h"
#include "python_checks.h"

#include "base/map.h"

#include <glob.h>

#define STANDARD_LIBRARY SOURCE_DIRECTORY "/../shared/workloads/stdlib.py"

static void for_each_python(const char *test, void (*check)(const char *python))
{
    glob_t found;
    skip_test_unless(may(MAY_SAMPLE) && may_read_process(without_bpf()->as_user, false), test,
                     "sampling or reading other processes is not permitted");
    skip_test_unless(glob(BUILD_DIRECTORY "/python-*/bin/python3", 0, NULL, &found) == 0, test,
                     "no other Python is installed; `make test-languages` does that");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        print_message("%s\n", found.gl_pathv[i]);
        check(found.gl_pathv[i]);
    }
    globfree(&found);
}

static void check_headers(const char *python)
{
    check_layout("layouts_are_those_of_the_headers", python);
}

TEST(layouts_are_those_of_the_headers)
{
    for_each_python(__func__, check_headers);
}

static void check_habits(const char *python)
{
    check_shares(without_bpf(), python);
    check_routines(without_bpf(), python);
    check_callback(without_bpf(), python);
    check_generators(without_bpf(), python);
    check_threads(without_bpf(), python);
    check_recursion(without_bpf(), python);
}

TEST(each_version_has_the_known_stacks)
{
    for_each_python(__func__, check_habits);
}

static void check_copies(const char *python)
{
    if (has_exact_python(python))
        check_exact(python);
}

TEST(with_bpf_each_version_is_exact)
{
    skip_unless(has_exact_python("/usr/bin/python3"), "BPF is not permitted");
    for_each_python(__func__, check_copies);
}

static void check_trampolines(const char *python)
{
    if (run(python, "-c", "import sys; sys.activate_stack_trampoline('perf')").status != 0)
        return;
    struct process recorder = record(python, "-X", "perf", PROGRAMS "hot.py");
    unlink(format("/tmp/perf-%ld.map", strtol(recorder.out, NULL, 10)));
    const char *lines = folded();
    expect_share(lines, ";spin", ";main[^;]*;.*;middle;.*;spin", 0.95, 1);
    expect_share(lines, ";spin", "py::", 0, 0);
}

TEST(a_perf_map_does_not_double_the_frames)
{
    for_each_python(__func__, check_trampolines);
}

/* From each Python function's declaration to the samples that have it. */
struct totals {
    struct pfl_map samples, names;
    const struct perflet_summary *summary;
};

static struct totals totals_of(const char *path)
{
    struct perflet_profile *profile;
    expect_ok(perflet_profile_open(path, NULL, &profile, &error));
    struct totals totals = {.summary = perflet_profile_summary(profile, 0)};
    const struct perflet_stack *stack;
    for (size_t i = 0; (stack = perflet_profile_stack(profile, i)); i++) {
        struct pfl_map counted = {0};
        for (size_t depth = 0; depth < stack->frame_count; depth++) {
            const struct perflet_frame *frame = stack->frames[depth];
            if (!(frame->flags & PERFLET_FRAME_LANGUAGE))
                continue;
            uint64_t key = pfl_hash_bytes(frame->declaration, strlen(frame->declaration)) +
                           pfl_hash_bytes(frame->function, strlen(frame->function));
            if (pfl_map_get(&counted, key))
                continue;
            pfl_map_set(&counted, key, 1);
            pfl_map_set(&totals.samples, key, pfl_map_get(&totals.samples, key) + stack->samples);
            pfl_map_set_pointer(&totals.names, key, frame->function);
        }
        pfl_map_free(&counted);
    }
    return totals;
}

static double percent(const struct totals *totals, uint64_t key)
{
    return 100.0 * (double)pfl_map_get(&totals->samples, key) / (double)totals->summary->samples;
}

/* Returns the largest excess of one of `some`, in points. */
static double expect_close(const struct totals *some, const struct totals *others)
{
    double largest = 0;
    for (size_t i = 0; i < some->samples.capacity; i++) {
        uint64_t key = some->samples.slots[i].key;
        double difference = percent(some, key) - percent(others, key);
        expect(difference < 2, "%s has %.1f%% and %.1f%%",
               (const char *)pfl_map_get_pointer(&some->names, key), percent(some, key),
               percent(others, key));
        largest = difference > largest ? difference : largest;
    }
    return largest;
}

/* Two recorders attach to one process, which then does its work. */
TEST(inferred_totals_are_within_two_points_of_the_exact_ones)
{
    skip_unless(has_exact_python("/usr/bin/python3"), "BPF is not permitted");
    skip_unless(access(STANDARD_LIBRARY, R_OK) == 0, "../shared/workloads is not there");
    const char *script = "import os, sys, time; sys.argv[1:] = ['0']\n"
                         "code = compile(open('" STANDARD_LIBRARY "').read(), 'work', 'exec')\n"
                         "exec(code); sys.argv[1] = '50'; open('ready', 'w')\n"
                         "while not all(map(os.path.exists, ['exact', 'inferred'])):\n"
                         "    time.sleep(0.01)\n"
                         "time.sleep(0.3); exec(code); os._exit(0)";
    struct process program = start_until_ready(NULL, WORDS("/usr/bin/python3", "-c", script));
    const char *pid = format("%d", program.pid);
    struct launch refusing = {.refused_call = without_bpf()->refused_call};
    struct process first = start(NULL, "./perflet", "record", "-o", "exact", "-F3000", "-p", pid);
    struct process second = run_with(&refusing, "./perflet", "record", "-o", "inferred", "-p", pid);
    first = finish(first);
    finish(program);
    expect_status(first, 0);
    expect_status(second, 0);

    struct totals exact = totals_of("exact");
    struct totals inferred = totals_of("inferred");
    expect(exact.summary->exact * 100 >= exact.summary->samples * 99, "%s", first.err);
    expect(inferred.summary->inferred * 100 >= inferred.summary->samples * 95, "%s", second.err);
    print_message(
        "Of %lu stacks, %lu are cut. Totals are up to %.1f points too low, %.1f too high.\n",
        (long)inferred.summary->samples, (long)inferred.summary->truncated,
        expect_close(&exact, &inferred), expect_close(&inferred, &exact));
}

RUN_TESTS(CASE(layouts_are_those_of_the_headers), CASE(each_version_has_the_known_stacks),
          CASE(with_bpf_each_version_is_exact), CASE(a_perf_map_does_not_double_the_frames),
          CASE(inferred_totals_are_within_two_points_of_the_exact_ones))
