/* Programs with a known call graph give that call graph. */
#include "machine.h"
#include "recording.h"

#include <sys/syscall.h>

/* Prints each frame as "FUNCTION FILE:LINE", with "-" for one of libc, which has aliases. */
static const char gdb_script[] =
    "import os\n"
    "for command in ('set backtrace past-main on', 'set backtrace past-entry on',\n"
    "                'handle SIGUSR1 nostop noprint', 'break spin', 'run'):\n"
    "    gdb.execute(command, to_string=True)\n"
    "frame = gdb.newest_frame().older()\n"
    "print('FRAMES')\n"
    "while frame:\n"
    "    place = frame.find_sal()\n"
    "    in_libc = gdb.solib_name(frame.pc()) or frame.name().startswith('__libc')\n"
    "    name = '-' if in_libc else frame.name()\n"
    "    if frame.type() == gdb.SIGTRAMP_FRAME or not place.symtab:\n"
    "        print(name)\n"
    "    elif frame.type() != gdb.TAILCALL_FRAME:\n"
    "        print('%s %s:%d' % (name, os.path.basename(place.symtab.filename), place.line))\n"
    "    frame = frame.older()\n";

/* The callers of spin in the form of that script, or NULL if it is not in the stack. */
static const char *describe_callers(const struct perflet_stack *stack)
{
    const char *text = NULL;
    for (size_t i = 0; i < stack->frame_count; i++) {
        const struct perflet_frame *frame = stack->frames[i];
        bool in_libc = strstr(frame->binary, ".so") || strncmp(frame->function, "__libc", 6) == 0;
        const char *name = in_libc ? "-" : frame->function;
        if (!text)
            text = strcmp(name, "spin") == 0 ? "" : NULL;
        else if (frame->file && strcmp(frame->function, "__restore_rt") != 0)
            text = format("%s%s %s:%u\n", text, name, basename(frame->file), frame->line);
        else
            text = format("%s%s\n", text, name);
    }
    return text;
}

static void expect_frames_of_gdb(const char *program, const char *way)
{
    write_file("frames.py", gdb_script, strlen(gdb_script));
    const char *shown =
        output_of("gdb", "-nx", "-batch", "-x", "frames.py", "--args", program, way);
    expect_text(shown, "FRAMES\n");
    shown = strstr(shown, "FRAMES\n") + strlen("FRAMES\n");

    record(program, way, "0.1");
    struct perflet_profile *profile = open_profile();
    uint64_t compared = 0;
    const struct perflet_stack *stack;
    for (size_t i = 0; (stack = perflet_profile_stack(profile, i)); i++) {
        const char *callers = describe_callers(stack);
        if (!callers)
            continue;
        expect(strcmp(callers, shown) == 0, "%s %s gives\n%sbut gdb\n%s", program, way, callers,
               shown);
        assert_int_equal(stack->truncation, PERFLET_TRUNCATION_NONE);
        assert_int_equal(stack->exact_count, stack->frame_count);
        compared += stack->samples;
    }
    assert_true(compared >= 20);
}

TEST(frames_and_lines_are_those_that_gdb_shows)
{
    static const char *const ways[] = {"middle",    "inlined",  "aligned", "callback",
                                       "signalled", "noreturn", "threads"};
    need_sampling();
    skip_unless(run("gdb", "-nx", "-batch", "-ex", "python pass").status == 0,
                "gdb with Python is not installed");
    for (size_t i = 0; i < COUNT(ways); i++)
        expect_frames_of_gdb("./known", ways[i]);
    expect_frames_of_gdb("./known-fp", "inlined");
    expect_frames_of_gdb("./known-static", "inlined");
}

TEST(a_split_of_70_to_30_reads_as_such)
{
    need_sampling();
    record("-F", "3001", "./known", "split", "1");
    const char *lines = folded_with("--weight=period");
    expect_share(lines, IN_SPIN, FROM_MAIN ";split;seventy;spin", 0.66, 0.74);
    expect_share(lines, IN_SPIN, FROM_MAIN ";split;thirty;spin", 0.26, 0.34);
}

TEST(threads_forks_and_execs_are_followed)
{
    need_sampling();
    record("sh", "-c", "./known threads; ./known forks; true");
    const char *lines = folded();
    expect_all(lines, ";worker;middle", "^known;[^;]+;[^;]+;worker;middle");
    expect_all(lines, ";forks;middle", "^known" FROM_MAIN ";forks;middle");
    expect_all(lines, ";inlined;.*middle",
               "^exe" FROM_MAIN ";inlined;outer_inlined;inner_inlined;middle");
    expect_share(lines, IN_SPIN, "truncated", 0, 0);
}

TEST(several_threads_unwind_as_one_does)
{
    need_sampling();
    record("--unwinders", "3", "-F", "9999", "--off-cpu", "sh", "-c",
           "./known threads & ./known huge & ./known forks; ./sleeper naps 0.05; wait");
    const char *lines = folded();
    expect_all(lines, ";worker;middle;spin", "^known;[^;[]+;[^;]+;worker;middle");
    expect_all(lines, ";forks;middle;spin", "^known" FROM_MAIN ";forks;middle");
    expect_all(lines, "^exe;.*;spin", FROM_MAIN ";inlined;outer_inlined;inner_inlined;middle");
    expect_share(lines, ";huge;middle;spin", FROM_MAIN ";huge;", 0.8, 1);
    assert_in_range(
        samples_matching(folded_with("--event=off-cpu"), FROM_MAIN ";naps;long_nap;.*blocked"),
        200000, 5000000);
}

/* How many threads the recorder has in the end, if it takes itself to be so busy on 16 CPUs. */
static long recorder_threads(int busy_percent)
{
    const char *count =
        output_of("env", "LD_PRELOAD=./many_cpus.so", format("BUSY=%d", busy_percent), "./perflet",
                  "record", "-F", "4999", "sh", "-c",
                  "./known threads & ./known middle 1; wait; ls /proc/$PPID/task | wc -l");
    expect_all(folded(), IN_SPIN, "^known(" FROM_MAIN "|;[^;[]+;[^;]+;worker);middle;spin");
    return strtol(count, NULL, 10);
}

TEST(several_threads_join_a_busy_one_up_to_one_for_four_cpus)
{
    need_sampling();
    skip_unless(sizeof(long) == 8, "a 32-bit libc has several functions that read clocks");
    expect(compile("gcc", "many_cpus.c", "-shared", "-fPIC", "-o", "many_cpus.so"), "gcc failed");
    assert_int_equal(recorder_threads(80) - recorder_threads(20), 3);
}

TEST(sampling_starts_at_the_first_instruction)
{
    need_sampling();
    record("-e", "page-faults:u", "-c", "1", "./known", "middle", "0");
    struct perflet_profile *profile = open_profile();
    const struct perflet_stack *first = perflet_profile_stack(profile, 0);
    expect(first, "no samples");
    assert_int_equal(first->frame_count, 1);
    assert_int_equal(first->truncation, PERFLET_TRUNCATION_NONE);
    expect_text(first->frames[0]->binary, "/ld-");
}

TEST(threads_being_created_have_whole_stacks)
{
    need_sampling();
    skip_unless(may(MAY_SAMPLE_KERNEL), "sampling the kernel is not permitted");
    /* A new thread can take its parent's timer with it, so the period is shorter than one clone. */
    record("-e", "cpu-clock", "-c", "20000", "--call-graph", "dwarf,8192", "./known", "churn");
    const char *lines = folded_with("--no-inline");
    expect_share(lines, ";kernel_clone", FROM_MAIN ";churn;pthread_create;", 0.99, 1);
    expect_share(lines, "^", "truncated", 0, 0.01);
}

TEST(kernel_frames_sit_on_top_of_the_users)
{
    need_sampling();
    skip_unless(may(MAY_SAMPLE_KERNEL), "sampling the kernel is not permitted");
    skip_unless(strtoull(output_of("grep", " _text$", "/proc/kallsyms"), NULL, 16),
                "/proc/kallsyms hides addresses");
    record("-F", "4999", "./known", "calls");
    expect_all(folded(), ";getppid;.*do_syscall_64", FROM_MAIN ";calls;getppid;entry_SYSCALL_64");
}

TEST(the_vdso_is_unwound)
{
    need_sampling();
    record("-F", "4999", "./known", "clocks");
    expect_all(folded_with("--exact"), "\\[vdso|clock_gettime;.*clock_gettime",
               FROM_MAIN ";clocks;");
}

/* A timer may never hit a stub's one instruction, but a breakpoint on it does. */
TEST(plt_stubs_are_unwound)
{
    need_sampling();
    need_x86_64();
    need_watchpoints();
    /* Unlike GNU ld, lld writes no unwind table for its stubs. */
    const char *programs[] = {"./known-fixed", "./known-lld"};
    for (size_t i = 0; i < COUNT(programs); i++) {
        skip_unless(access(programs[i], X_OK) == 0, "lld is not installed");
        const char *stub = output_of(
            "sh", "-c", format("objdump -d %s | grep '<sched_getcpu@plt>:'", programs[i]));
        record("-e", format("mem:%#llx:x:u", strtoull(stub, NULL, 16)), "-c", "1", programs[i],
               "few_stubs");
        const char *lines = folded_with("--exact");
        assert_int_equal(samples_matching(lines, FROM_MAIN ";few_stubs;sched_getcpu@plt$"), 50);
        assert_int_equal(samples_matching(lines, "^"), 50);
    }
}

TEST(a_handler_on_its_own_stack_leads_back_to_main)
{
    need_sampling();
    record("./known", "alternate");
    expect_share(folded(), IN_SPIN, FROM_MAIN ";alternate;signalled;kill;[^;]+;handler;middle;spin",
                 0.95, 1);
}

TEST(a_coroutine_has_a_root_of_its_own)
{
    need_sampling();
    need_x86_64();
    record("./lives", "coroutine");
    expect_all(folded_with("--exact"), IN_SPIN, "^lives;[^;[]+;first_child;middle;spin");
}

TEST(code_without_tables_is_unwound_and_called_inferred)
{
    need_sampling();
    record("./known-untabled", "inlined");
    expect_all(folded(), IN_SPIN, FROM_MAIN ";inlined;middle;spin");
    expect_all(folded_with("--exact"), IN_SPIN, "^known-untabled;\\[truncated\\];spin");

    need_x86_64();
    record("./assembly", "pushes");
    expect_all(folded(), ";pushes", FROM_MAIN ";middle;pushes");
    expect_all(folded_with("--exact"), ";pushes", "^assembly;\\[truncated\\];pushes");

    struct process process = record("./assembly", "framed");
    expect_all(folded(), IN_SPIN, FROM_MAIN ";middle;framed;spin");
    expect_all(folded_with("--exact"), IN_SPIN, "^assembly;\\[truncated\\];framed;spin");
    expect_text(process.err, "stacks are partly inferred");
}

TEST(a_frame_found_through_a_saved_register_is_exact)
{
    need_sampling();
    need_x86_64();
    record("./assembly", "based");
    expect_all(folded_with("--exact"), IN_SPIN, FROM_MAIN ";middle;based;spin");
}

TEST(code_with_nothing_to_go_by_is_truncated_and_not_made_up)
{
    need_sampling();
    need_x86_64();
    struct process process = record("./assembly", "lost");
    expect_all(folded(), IN_SPIN, "^assembly;\\[truncated\\];lost;spin");
    expect_text(process.err, "neither an unwind table nor a frame pointer");
}

TEST(frames_past_the_window_are_inferred)
{
    need_sampling();
    record("./known", "huge");
    expect_share(folded(), IN_SPIN, FROM_MAIN ";huge;middle;spin", 0.99, 1);
    expect_all(folded(), IN_SPIN, "(" FROM_MAIN "|truncated\\]);huge;middle;spin");
    expect_all(folded_with("--exact"), IN_SPIN, "^known;\\[truncated\\];huge;middle;spin");
    const struct perflet_summary *summary = open_summary();
    assert_true(summary->inferred > summary->samples * 9 / 10);
}

TEST(deep_recursion_has_every_frame)
{
    static const struct {
        const char *way;
        size_t depth;
    } ways[] = {{"deep", 2000}, {"deeper", 5000}};

    need_sampling();
    for (size_t i = 0; i < COUNT(ways); i++) {
        record("./known", ways[i].way);
        char *rest = folded();
        expect_share(rest, IN_SPIN, FROM_MAIN ";deep(er)?;(descend;)+middle;spin", 0.95, 1);
        expect_all(rest, IN_SPIN,
                   "^known(" FROM_MAIN ";deep(er)?|;\\[truncated\\]);(descend;)+middle;spin");
        for (const char *line; (line = strsep(&rest, "\n"));)
            if (strstr(line, ";main;") && strstr(line, ";middle"))
                assert_int_equal(count_text(line, "descend"), ways[i].depth);
    }
}

TEST(a_flood_of_deep_stacks_is_compressed_and_read_in_order)
{
    need_sampling();
    record("-F", "5000", "./distinct", "deep", "3000");
    char *rest = folded();
    expect_share(rest, ";recurse", FROM_MAIN ";recurse", 0.95, 1);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, ";main;") && strstr(line, ";clock"))
            assert_int_equal(count_text(line, "recurse"), 3001);

    size_t size;
    read_file("perf.data", &size);
    assert_true(size < open_summary()->samples * 3000 * 8 / 2);
    shell("./perflet script -G -F time >times; sort -nc times");
    need_program("perf");
    assert_int_equal(count_text(output_of("perf", "script", "-G", "-F", "time"), ":"),
                     open_summary()->samples);
}

TEST(a_live_stack_that_has_moved_on_gives_no_false_callers)
{
    need_sampling();
    record("-F", "2999", "./known", "restless", "1");
    const char *lines = folded();
    expect_share(lines, ";briefly_huge;spin",
                 "(" FROM_MAIN ";restless;left|truncated\\]);briefly_huge;spin", 0.995, 1);
    expect_share(lines, ";briefly_huge;spin", ";left;", 0.9, 1); /* earlier stacks fill the gaps */
}

TEST(a_direct_call_at_first_does_not_hide_later_calls_through_a_pointer)
{
    need_sampling();
    record("-F", "2999", "./known", "pointed");
    const char *lines = folded();
    expect_share(lines, ";middle;spin", FROM_MAIN ";pointed;by_pointer;two_ways_in;middle", 0.99,
                 1);
    expect_share(lines, ";two_ways_in;spin", FROM_MAIN ";pointed;directly;two_ways_in;spin", 0.95,
                 1);
}

TEST(a_function_that_is_twice_in_the_kernels_chain_keeps_both_frames)
{
    need_sampling();
    record("./known-fp", "twice");
    const char *lines = folded();
    expect_share(lines, IN_SPIN, FROM_MAIN ";twice;visit;between;visit;middle;spin", 0.99, 1);
    need_x86_64();
    expect_all(folded_with("--exact"), IN_SPIN, ";main;twice;visit;between;visit;middle;");
}

TEST(random_programs_have_only_stacks_that_can_occur)
{
    need_sampling();
    need_x86_64();
    need_program("clang++");
    need_program("ld.lld");
    struct process process =
        run("python3", SOURCE_DIRECTORY "/fuzz/programs/check.py", "./perflet", "1", "8");
    expect(process.status == 0, "%s%s", process.out, process.err);
}

TEST(callers_that_take_turns_get_their_true_shares)
{
    need_sampling();
    const char *rates[] = {"30", "1000", "10000"};
    for (size_t i = 0; i < COUNT(rates); i++) {
        expect_text(record("-F", "7001", "./switcher", rates[i], "1.5").err, "changes callers");
        const char *lines = folded();
        double truth = (double)samples_matching(lines, ";spin_left") /
                       (double)samples_matching(lines, ";spin_");
        expect_share(lines, ";main;.*;spin_", ";left;huge;", truth - 0.02, truth + 0.02);
        expect_share(lines, ";spin_", FROM_MAIN ";(left;huge;spin_left|right;huge;spin_right)",
                     0.95, 1);
    }
}

TEST(an_untouched_buffer_stops_the_copy_only_at_first)
{
    need_sampling();
    record("./known", "untouched", "0.5");
    expect_share(folded(), IN_SPIN, FROM_MAIN ";untouched;middle;spin", 0.9, 1);
    expect_share(folded_with("--exact"), IN_SPIN, FROM_MAIN ";untouched;middle;spin", 0.5, 1);
}

TEST(without_the_live_read_deep_stacks_are_truncated_with_the_reason)
{
    need_sampling();
    struct process process =
        record_with(&(struct launch){.refused_call = SYS_process_vm_readv}, "./known", "huge");
    expect_all(folded(), IN_SPIN, "^known;\\[truncated\\];huge;middle;spin");
    expect_text(process.err, "not permitted");
}

TEST(the_kernels_chain_is_used_and_judged_by_the_tables)
{
    need_sampling();
    record("--call-graph", "fp", "./known-fp", "inlined");
    expect_all(folded(), IN_SPIN, ";main;inlined;outer_inlined;inner_inlined;(middle;)?spin");

    /* Here the kernel finds no callers, or wrong ones. None may pass as exact. */
    record("--call-graph", "fp", "./known", "inlined");
    expect_all(folded_with("--exact"), IN_SPIN, "^known;\\[truncated\\];spin");

    record("--call-graph", "none", "./known", "middle");
    expect_all(folded(), IN_SPIN, "^known;\\[truncated\\];spin$");
}

RUN_TESTS(CASE(frames_and_lines_are_those_that_gdb_shows), CASE(a_split_of_70_to_30_reads_as_such),
          CASE(threads_forks_and_execs_are_followed), CASE(several_threads_unwind_as_one_does),
          CASE(several_threads_join_a_busy_one_up_to_one_for_four_cpus),
          CASE(sampling_starts_at_the_first_instruction),
          CASE(threads_being_created_have_whole_stacks),
          CASE(kernel_frames_sit_on_top_of_the_users), CASE(the_vdso_is_unwound),
          CASE(plt_stubs_are_unwound), CASE(a_handler_on_its_own_stack_leads_back_to_main),
          CASE(a_coroutine_has_a_root_of_its_own),
          CASE(code_without_tables_is_unwound_and_called_inferred),
          CASE(a_frame_found_through_a_saved_register_is_exact),
          CASE(code_with_nothing_to_go_by_is_truncated_and_not_made_up),
          CASE(frames_past_the_window_are_inferred), CASE(deep_recursion_has_every_frame),
          CASE(a_flood_of_deep_stacks_is_compressed_and_read_in_order),
          CASE(a_live_stack_that_has_moved_on_gives_no_false_callers),
          CASE(a_direct_call_at_first_does_not_hide_later_calls_through_a_pointer),
          CASE(a_function_that_is_twice_in_the_kernels_chain_keeps_both_frames),
          CASE(random_programs_have_only_stacks_that_can_occur),
          CASE(callers_that_take_turns_get_their_true_shares),
          CASE(an_untouched_buffer_stops_the_copy_only_at_first),
          CASE(without_the_live_read_deep_stacks_are_truncated_with_the_reason),
          CASE(the_kernels_chain_is_used_and_judged_by_the_tables))
