/* `perflet top` in tmux and without a terminal. */
#include "recording.h"
#include "viewing.h"

#include <sched.h>
#include <signal.h>

#define PATIENCE 30

#define tmux(...) run("tmux", "-S", "tmux.socket", "-f", "/dev/null", __VA_ARGS__)
#define need_tmux() skip_unless(run("tmux", "-V").status == 0, "tmux is not installed")

static int close_terminal(__attribute__((unused)) void **state)
{
    tmux("kill-server");
    unlink("tmux.socket");
    return 0;
}

/* Afterwards the terminal shows the exit status, and whether its settings are back. */
static void open_terminal(const char *command)
{
    struct process server = tmux("new-session", "-d", "-x", "100", "-y", "30",
                                 format("trap : INT; mode=$(stty -g); %s; echo status $?; "
                                        "[ $mode = $(stty -g) ] && echo restored; sleep %d",
                                        command, PATIENCE));
    expect_status(server, 0);
}

static char *wait_for_screen(const char *pattern)
{
    char *screen;
    for (double end = now() + PATIENCE;
         !has_match(screen = tmux("capture-pane", "-p").out, pattern); usleep(50000))
        expect(now() < end, "no /%s/ in:\n%s", pattern, screen);
    return screen;
}

TEST(keys_lead_to_callers_and_callees_and_out)
{
    need_sampling();
    need_tmux();
    open_terminal("./perflet top -d 0.2 -- sh -c 'echo its $((6 * 7)); exec ./known split 60'");
    expect_no_text(wait_for_screen("Function\n +(9[0-9]|100)\\..* known +spin "), "its 42");
    tmux("send-keys", "Enter");
    wait_for_screen("then its callers\n.* spin\n +(6[5-9]|7[0-4])\\..* seventy\n");
    wait_for_screen("^ +(2[5-9]|3[0-4])\\..* thirty$");

    /* By total, the six from _start to spin tie or nearly so, in any order. seventy is seventh. */
    tmux("send-keys", "Left", "s", "j", "j", "j", "j", "j", "Down", "Down", "Up", "e");
    wait_for_screen("then its callees\n.* seventy\n.* spin$");
    tmux("send-keys", "Escape");
    tmux("resize-window", "-x", "44", "-y", "10");
    wait_for_screen("^ +Self +Total  Function\n(.*\n){1,5}q quit");
    tmux("resize-window", "-x", "100", "-y", "50");
    tmux("send-keys", "q");
    const char *end = wait_for_screen("status 0\nrestored");
    expect_text(end, "its 42\nSamples: ");
    expect_text(end, "spin");
}

TEST(it_follows_a_process_and_leaves_it_running)
{
    need_sampling();
    need_tmux();
    output_of("cp", "known", "a\033[2Jb");
    struct process known = start(NULL, "./a\033[2Jb", "middle", "60");
    open_terminal(format("./perflet top -d 0.2 -p %d", known.pid));
    wait_for_screen("a\\\\x1b\\[2Jb +spin ");
    tmux("send-keys", "C-c");
    wait_for_screen("status 0\nrestored");
    kill(known.pid, SIGUSR1);
    assert_int_equal(finish(known).status, -SIGUSR1);
}

TEST(without_a_terminal_it_prints_tables)
{
    need_sampling();
    struct process top = run("./perflet", "top", "-d", "0.3", "--focus", "thirty", "sh", "-c",
                             "./known split 1; exit 7");
    expect_status(top, 7);
    assert_true(count_text(top.out, " thirty") >= 4);
    expect_text(top.out, "  spin (");
    expect_no_text(top.out, "seventy");
    expect_no_text(top.out, "\033");

    top = run("./perflet", "top", "--focus", "(", "touch", "ran");
    expect_status(top, 2);
    assert_int_equal(access("ran", F_OK), -1);
    expect_text(run("./perflet", "top", "-s", "cmdline", "true").err, "keeps no command lines");
    assert_int_equal(run("./perflet", "top", "./missing").status, 127);
    top = run("sh", "-c", "./perflet top -e cpu-clock -d 0.1 ./known middle 600 | head -1");
    expect_text(top.out, "Samples: ");
    expect_no_text(top.err, "write");
}

TEST(perfs_options_shape_the_tables)
{
    need_sampling();
    const char *top = on_terminal(
        100, "./perflet top --stdio -d 9 -K -E 1 -c 1000000 -e cpu-clock --call-graph dwarf "
             "--no-children --sort comm,sym ./known split 0.3");
    expect_no_text(top, "\033");
    expect_text(top, "outside the kernel");
    expect_text(top, "   Self   Samples  Command  Function\n");
    assert_int_equal(count_text(top, "  known    "), 1);
    expect_text(top, "  known    spin\n");

    need_program("taskset");
    char *cpu = format("%d", sched_getcpu());
    top = output_of("taskset", "-c", cpu, "./perflet", "top", "-d", "9", "--sort", "cpu,comm",
                    "./known", "middle", "0.2");
    expect_text(top, format(" %-3s  known\n", cpu));
}

TEST(with_no_target_it_watches_the_system)
{
    skip_unless(run("./perflet", "stat", "-a", "-e", "cpu-clock", "true").status == 0,
                "measuring all CPUs is not permitted");
    const char *name = format("own%d", getpid());
    output_of("cp", "known", name);
    struct process known = start(NULL, format("./%s", name), "middle", "60");
    struct process top = run("./perflet", "top", "--comm", name, "--duration", "1");
    stop(known);
    expect_status(top, 0);
    expect_text(top.out, "  spin (");
}

TEST(jit_code_that_comes_later_gets_its_name)
{
    need_sampling();
    need_program("node");
    const char *top = output_of(
        "./perflet", "top", "-d", "0.2", "--window", "0.5", "-s", "total", "--percent-limit", "20",
        "node", "--perf-basic-prof", "--no-opt", "--interpreted-frames-native-stack", "-e",
        "process.on('exit', () => fs.writeFileSync('pid', `${process.pid}`));"
        "for (const name of ['early', 'late']) eval(`(function ${name}() {"
        " const used = () => process.cpuUsage().user + process.cpuUsage().system;"
        " for (const end = used() + 8e5; used() < end;); })()`)");
    unlink(format("/tmp/perf-%s.map", read_file("pid", NULL)));
    const char *early = strstr(top, "early");
    expect(early && strstr(early, "late"), "no early and then late in:\n%s", top);
}

RUN_TESTS(cmocka_unit_test_teardown(keys_lead_to_callers_and_callees_and_out, close_terminal),
          cmocka_unit_test_teardown(it_follows_a_process_and_leaves_it_running, close_terminal),
          CASE(without_a_terminal_it_prints_tables), CASE(perfs_options_shape_the_tables),
          CASE(with_no_target_it_watches_the_system), CASE(jit_code_that_comes_later_gets_its_name))
