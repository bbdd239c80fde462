/* JavaScript's frames in each Node that is installed as build/node-VERSION, and in a real program.
 */
#include "../support/javascript.h"

#include <glob.h>

#define TSC SOURCE_DIRECTORY "/viewer/node_modules/typescript/lib/tsc.js"

static void with_each_node(const char *test, void (*check)(const char *node))
{
    glob_t found;
    skip_test_unless(may(MAY_SAMPLE), test, "perf_event_open is not permitted");
    skip_test_unless(glob(BUILD_DIRECTORY "/node-*/bin/node", 0, NULL, &found) == 0, test,
                     "there is no build/node-VERSION; see make test-languages");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        print_message("%s\n", found.gl_pathv[i]);
        skip_test_unless(is_known_node(found.gl_pathv[i]), test, "that Node is not read");
        check(found.gl_pathv[i]);
    }
    globfree(&found);
}

static void check_known_programs(const char *node)
{
    check_tiers(node);
    check_moving_code(node);
    check_fast_turns(node, NULL);
    check_foreign_frames(node);
    if (geteuid() == 0)
        check_attaching(node, NULL);
    if (may(MAY_SAMPLE_KERNEL))
        check_waits(node);
}

TEST(known_programs_have_their_true_stacks)
{
    with_each_node(__func__, check_known_programs);
}

/* V8's profiler counts wall time, so the script must wait for no disk and no compiler thread. */
static void check_tsc(const char *node)
{
    output_of(node, TSC, "--listFilesOnly", "--project", SOURCE_DIRECTORY "/viewer");
    record("-F", "2999", node, "--single-threaded", "--cpu-prof", "--cpu-prof-interval=333",
           "--cpu-prof-name=tsc.cpuprofile", TSC, "--skipLibCheck", "--project",
           SOURCE_DIRECTORY "/viewer");
    const char *lines = folded();
    expect_named_and_whole(lines);
    write_file("tsc.folded", lines, strlen(lines));
    const char *errors = output_of(node, PROGRAMS "cpu_prof.js", "tsc.cpuprofile", "tsc.folded",
                                   "performCompilation");
    print_message("%s", errors);
    expect(strtod(errors, NULL) < 6 && strtod(strchr(errors, '\n'), NULL) < 3, "%s", errors);
}

TEST(tsc_agrees_with_v8s_own_profiler)
{
    skip_unless(access(TSC, R_OK) == 0, "tsc is not installed; see scripts/node-tools");
    with_each_node(__func__, check_tsc);
}

TEST(a_stripped_node_has_its_functions)
{
    need_sampling();
    need_node("node");
    need_program("strip");
    output_of("sh", "-c", "strip -o stripped \"$(node -p process.execPath)\"");
    skip_unless(run("./stripped", "--version").status == 0, "a copy of Node does not run");
    record("-F", "4999", "./stripped", ROOMY_HEAP, copy_of_calls(), "tangle", "900");
    expect_named_and_whole(folded());
    expect_legal_tangle();
    expect_share(folded_with("--frames=language"), ";tangle;", "\\(builtin\\)", 0, 0);
}

RUN_TESTS(CASE(known_programs_have_their_true_stacks), CASE(tsc_agrees_with_v8s_own_profiler),
          CASE(a_stripped_node_has_its_functions))
