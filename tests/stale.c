/* When records are lost, unseen or misleading, stacks are right or are marked. */
#include "machine.h"
#include "recording.h"

#include <signal.h>

#define PLUGIN(colour) ";enter;" colour ";middle;spin"

static void prepare(void)
{
    need_sampling();
    output_of("rm", "-f", "perf.data", "stopped", "changed", "continued");
    if (access("red.so", F_OK) == 0)
        return;
    expect(compile("gcc", "plugin.c", "-shared", "-fPIC", "-DNAME=red", "-o", "red.so") &&
               compile("gcc", "plugin.c", "-shared", "-fPIC", "-DNAME=blue", "-o", "blue.so"),
           "gcc failed");
    output_of("cp", "changing", "successor");
}

/* Its timer wakes it within the sleep, but on a busy machine it may get to run only later. */
static void let_it_catch_up(struct process recorder)
{
    usleep(100000);
    wait_until(is_asleep(recorder.pid));
}

/* The recorder is stopped while the program fills its ring and then does what `way` names. */
static struct process record_across_gap(const char *way, const char *mode, const char *option)
{
    prepare();
    struct process recorder =
        start_until_ready(NULL, WORDS("./perflet", "record", "-m", "2M", "--call-graph", mode,
                                      option, "./changing", way));
    let_it_catch_up(recorder);
    kill(recorder.pid, SIGSTOP);
    wait_until(is_asleep(recorder.pid));
    write_file("stopped", "", 0);
    wait_for_file("changed");
    kill(recorder.pid, SIGCONT);
    let_it_catch_up(recorder);
    write_file("continued", "", 0);
    recorder = finish(recorder);
    expect_status(recorder, 0);
    expect_text(recorder.err, "records were lost");
    return recorder;
}

#define across_gap(way) record_across_gap(way, "auto", "-ecpu-clock:u")

static void expect_each_library_its_own(void)
{
    const char *lines = folded_with("--exact");
    assert_int_equal(samples_matching(lines, "with_blue.*;red|with_red.*;blue"), 0);
    expect_all(lines, ";with_red;.*;spin", PLUGIN("red"));
    expect_all(lines, ";with_blue;.*;spin", PLUGIN("blue"));
    expect_share(lines, IN_SPIN, ";with_blue;", 0.3, 0.6);
}

TEST(a_library_that_was_swapped_in_a_gap_has_its_own_names)
{
    across_gap("lost_library");
    expect_each_library_its_own();
}

TEST(so_has_one_that_a_thread_outside_the_target_swapped)
{
    prepare();
    struct process program = start_until_ready(NULL, WORDS("./changing", "other_thread"));
    record("-e", "cpu-clock:u", "-t", read_file("tid", NULL));
    finish(program);
    expect_each_library_its_own();
}

TEST(a_lost_name_fork_or_exec_is_made_up)
{
    across_gap("lost_name");
    expect_share(folded(), IN_SPIN, "^renamed" FROM_MAIN ";lost_name;middle;spin", 0.9, 1);
    across_gap("lost_fork");
    expect_share(folded(), IN_SPIN, "^changing" FROM_MAIN ";lost_fork;middle;spin", 0.9, 1);
    across_gap("lost_exec");
    expect_all(folded_with("--exact"), IN_SPIN, "^successor" FROM_MAIN ";after_exec;middle;spin");
}

TEST(what_cannot_be_confirmed_is_not_exact)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    skip_unless(CPU_COUNT(&allowed) > 1, "it needs a second CPU, whose ring has room");
    struct process recorder = record_across_gap("lost_and_gone", "fp", "-ecpu-clock:u");
    expect_text(recorder.err, "could not be confirmed");
    assert_true(samples_matching(folded(), IN_SPIN) > 20);
    assert_int_equal(samples_matching(folded_with("--exact"), IN_SPIN), 0);
}

TEST(waiting_time_survives_a_full_ring)
{
    skip_unless(may_read_process(false, false), "other processes may not be read");
    struct process recorder = record_across_gap("lost_switches", "auto", "--off-cpu");
    expect_no_text(recorder.err, "less often");
    double truth = strtod(recorder.out, NULL);
    const char *lines = folded_with("--event=off-cpu");
    double shown = (double)samples_matching(lines, "^waiter;");
    expect(shown > 0.95 * truth && shown < 1.05 * truth, "%.0f us of %.0f:\n%s", shown, truth,
           lines);

    /* Each of the 300 sleeps 1.5 s there, and none of that may go to the wait before it. */
    assert_in_range(samples_matching(lines, ";first_wait;"), 1, (long)truth - 300 * 1500000L);
    assert_true(samples_matching(lines, ";second_wait;") > 0);
}

TEST(code_that_was_moved_to_other_pages_keeps_its_names)
{
    prepare();
    const char *ways[] = {"remapped", "from_memory_file"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        record("-e", "cpu-clock:u", "./changing", ways[i]);
        expect_share(folded(), "^", format(FROM_MAIN ";%s;middle;spin", ways[i]), 0.9, 1);
    }
    skip_unless(may_read_process(false, true), "other processes may not be read");
    record("-e", "cpu-clock:u", "./changing", "copied_late");
    expect_share(folded(), IN_SPIN, ";with_red" PLUGIN("red"), 0.95, 1);

    struct process program = start_until_ready(NULL, WORDS("./changing", "remapped", "60"));
    record_and_stop(NULL, program, "0.3", "-e", "cpu-clock:u");
    expect_share(folded(), "^", FROM_MAIN ";remapped;middle;spin", 0.9, 1);
}

TEST(other_code_in_the_place_of_a_library_does_not_get_its_names)
{
    need_x86_64();
    prepare();
    record("-e", "cpu-clock:u", "./changing", "replaced");
    expect_all(folded(), IN_SPIN, ";with_red;\\[anon\\]\\+0x[0-9a-f]+;middle;spin");
}

RUN_TESTS(CASE(a_library_that_was_swapped_in_a_gap_has_its_own_names),
          CASE(so_has_one_that_a_thread_outside_the_target_swapped),
          CASE(a_lost_name_fork_or_exec_is_made_up), CASE(what_cannot_be_confirmed_is_not_exact),
          CASE(waiting_time_survives_a_full_ring),
          CASE(code_that_was_moved_to_other_pages_keeps_its_names),
          CASE(other_code_in_the_place_of_a_library_does_not_get_its_names))
