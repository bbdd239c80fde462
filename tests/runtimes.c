/* Go, and code that is compiled while it runs. */
#include "recording.h"

/* Each of these programs prints its pid. */
static struct process remove_map(struct process process)
{
    unlink(format("/tmp/perf-%ld.map", strtol(process.out, NULL, 10)));
    return process;
}

TEST(go_has_names_and_inlined_calls_even_when_stripped)
{
    need_sampling();
    skip_unless(run("go", "version").status == 0, "go is not installed");
    char here[PATH_MAX];
    setenv("GOCACHE", format("%s/go-cache", getcwd(here, sizeof here)), 1);
    setenv("GOTOOLCHAIN", "local", 1);
    const char *flags[] = {"-ldflags=", "-ldflags=-s -w"};
    for (size_t i = 0; i < COUNT(flags); i++) {
        output_of("go", "build", flags[i], "-o", "garden", PROGRAMS "garden.go");
        expect_text(record("./garden").err, "main.spin (garden.go:");
        const char *lines = folded_with("--exact");
        const char *tail = "main.\\(\\*bed\\).middle;main.inlined;main.spin";
        expect_all(lines, "main.helper.*;main.spin",
                   format("^garden;runtime.goexit;(main.main.[a-z0-9]+;)?main.helper;%s", tail));
        expect_all(lines, "runtime.main.*;main.spin",
                   format("^garden;runtime.goexit;runtime.main;main.main;%s", tail));
        expect_share(lines, "main.spin", "truncated", 0, 0.01);
    }
}

static void expect_two_functions_at_one_address(const char *way, double least)
{
    remove_map(record("./jit", way));
    output_of("sh", "-c", "rm -f jit-*.dump");
    const char *lines = folded();
    expect_share(lines, ";early;.*;spin", format(FROM_MAIN ";%s;early;first one;middle;spin", way),
                 least, 1);
    expect_share(lines, ";late;.*;spin", format(FROM_MAIN ";%s;late;second one;middle;spin", way),
                 least, 1);
    expect_share(lines, IN_SPIN, "truncated", 0, 0);
}

TEST(a_perf_map_names_each_function_for_its_time)
{
    need_sampling();
    need_x86_64();
    expect_two_functions_at_one_address("mapped", 0.9); /* a map does not say when */
}

TEST(a_jitdump_names_each_function_for_its_time)
{
    need_sampling();
    need_x86_64();
    expect_two_functions_at_one_address("dumped", 1);
}

TEST(jit_code_without_names_is_crossed_and_gets_a_hint)
{
    need_sampling();
    need_x86_64();
    record("./jit", "nameless");
    expect_all(folded(), IN_SPIN, FROM_MAIN ";nameless;early;\\[anon\\]\\+0x[0-9a-f]+;middle;spin");
}

TEST(a_perf_map_of_a_third_user_is_refused)
{
    need_sampling();
    need_x86_64();
    skip_unless(geteuid() == 0, "it needs root");
    struct process process = remove_map(
        record("sh", "-c", "./jit mapped >pid; chown 4242 /tmp/perf-$(cat pid).map; cat pid"));
    expect_text(process.err, "belongs neither to you nor to the process's user");
    expect_no_text(folded(), "first one");
}

TEST(node_shows_javascript_among_its_own_frames)
{
    need_sampling();
    need_program("node");
    const char *ways[] = {"--perf-basic-prof", "--perf-prof"};
    remove_map(record("--frames=native", "node", ways[0], PROGRAMS "hot.js"));
    expect_share(folded(), "^", "truncated", 0, 0.02);
    for (size_t i = 0; i < COUNT(ways); i++) {
        remove_map(record("--frames=native", "node", ways[i], "--interpreted-frames-native-stack",
                          "--no-turbo-inlining", PROGRAMS "hot.js"));
        const char *lines = folded();
        expect_share(
            lines, ":[*^~+]spin ",
            "^[^;]+;_start;.*node::Start.*:[*^~+]main [^;]*hot.js[^;]*;[^;]*ArrayPrototypeSort;"
            ".*:[*^~+]middle [^;]*;[^;]*:[*^~+]spin ",
            0.98, 1);
        expect_share(lines, "^", "truncated", 0, 0.05);
    }
}

TEST(a_jvm_with_frame_pointers_shows_its_methods)
{
    need_sampling();
    need_program("javac");
    output_of("javac", "-d", ".", PROGRAMS "Hot.java");
    skip_unless(run("java", "-XX:+UnlockDiagnosticVMOptions", "-XX:-DumpPerfMapAtExit", "-version")
                        .status == 0,
                "Java before 16 writes no perf map");
    remove_map(record("--frames=native", "java", "-Xbatch", "-XX:+PreserveFramePointer",
                      "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-Inline",
                      "-XX:-UsePerfData", "Hot"));
    const char *lines = folded();
    expect_share(lines, "Hot.spin",
                 "^[^;]+;[^;]*clone[^;]*;start_thread;.*;[^;]*Hot.middle[^;]*;[^;]*Hot.spin", 0.9,
                 1);
    expect_share(lines, "^", "truncated", 0, 0.05);
}

TEST(python_shows_its_functions_among_the_c_frames)
{
    need_sampling();
    const char *pythons[] = {"python3", "python3.12", "python3.13",
                             BUILD_DIRECTORY "/python/bin/python3"};
    const char *python = NULL;
    for (size_t i = 0; !python && i < COUNT(pythons); i++)
        if (run(pythons[i], "-c", "import sys; sys.activate_stack_trampoline").status == 0)
            python = pythons[i];
    skip_unless(python, "Python 3.12 or later is not installed");

    remove_map(record("--frames=native", python, "-X", "perf", PROGRAMS "hot.py"));
    const char *lines = folded();
    expect_share(lines, "py::spin",
                 ";_start;.*;py::<module>:.*;py::main:[^;]*hot.py;.*_PyEval_EvalFrame.*;py::middle:"
                 ".*;py::spin:",
                 0.99, 1);
    expect_share(lines, "^", "truncated", 0, 0.02);
}

RUN_TESTS(CASE(go_has_names_and_inlined_calls_even_when_stripped),
          CASE(a_perf_map_names_each_function_for_its_time),
          CASE(a_jitdump_names_each_function_for_its_time),
          CASE(jit_code_without_names_is_crossed_and_gets_a_hint),
          CASE(a_perf_map_of_a_third_user_is_refused),
          CASE(node_shows_javascript_among_its_own_frames),
          CASE(a_jvm_with_frame_pointers_shows_its_methods),
          CASE(python_shows_its_functions_among_the_c_frames))
