/*
 * Everyday command lines of perf, from its manual pages and from tutorials, with perflet in its
 * place. Where perf is installed it runs them too, which shows that the expectations are perf's.
 */
#include "machine.h"

enum {
    SAME = 1 << 0,      /* perf prints exactly the same on stdout */
    OWN_FORM = 1 << 1,  /* perf succeeds too, but words its output otherwise */
    OURS_ONLY = 1 << 2, /* perf needs what it may lack here, such as a terminal or the span of the
                           samples in the header */
    ROOT = 1 << 3,
    TRACEPOINTS = 1 << 4,
};

struct habit {
    const char *line;    /* for sh; $BUSY is a process that spins in spin() */
    const char *pattern; /* an extended regular expression for stdout and stderr */
    unsigned flags;
};

#define WORK " ./known middle 0.05"
#define FAMILY " sh -c './known middle 0.05; true'"
#define MEANWHILE " ./outlast 0.03 $BUSY" /* for the usual sleep */
#define THEN_SCRIPT " && perf script"
#define NUMBER "[0-9][0-9,.]*"

static const struct habit recording[] = {
    {"perf record" WORK THEN_SCRIPT, " spin\\+0x", 0},
    {"perf record -F 99 -g -- ./known-fp middle 0.1" THEN_SCRIPT, "^\t.* main\\+0x", 0},
    {"perf record --call-graph dwarf" WORK THEN_SCRIPT " --no-inline", "middle.*\n.* main\\+", 0},
    {"perf record --call-graph dwarf,4096 -F max" WORK THEN_SCRIPT " -G", " spin\\+0x", 0},
    {"perf record -e cpu-clock -c 1000000" WORK THEN_SCRIPT, " 1000000 cpu-clock", 0},
    {"perf record -e cycles" WORK THEN_SCRIPT, " spin\\+0x", 0},
    {"perf record -e cycles:u -g" WORK THEN_SCRIPT " -F event", "(cycles|cpu-clock)[:/]u", 0},
    {"perf record -e page-faults -c 1 -d" WORK THEN_SCRIPT " -F addr", " [1-9a-f][0-9a-f]{7,}", 0},
    {"perf record -e page-faults -c 1 -d -W --data-page-size" WORK THEN_SCRIPT
     " -F weight,data_page_size",
     " 0 N/A", 0},
    {"perf record -k mono" WORK " && perf evlist -v", "clockid: 1", 0},
    {"perf record -k 1 -T -P" WORK THEN_SCRIPT " -F time,period", "[0-9]{6}: +[0-9]+", 0},
    {"perf record -D 20 sh -c 'sleep 0.1; ./known middle 0.2'" THEN_SCRIPT, " spin\\+0x", 0},
    {"perf record -s ./known threads 0.03 && ./perflet dump", "^READ .*value=[1-9]", 0},
    {"perf record --sample-cpu" WORK THEN_SCRIPT " -F cpu", "^\\[[0-9]{3}\\]", 0},
    {"perf record --switch-events sleep 0.01" THEN_SCRIPT " --show-switch-events",
     "sleep .*PERF_RECORD_SWITCH OUT", 0},
    {"perf record -e cpu-clock --all-user ./known calls 0.05" THEN_SCRIPT " -F misc | uniq | xargs",
     "^U$", 0},
    {"perf record -e cpu-clock --all-kernel ./known calls 0.05" THEN_SCRIPT
     " -F misc | uniq | xargs",
     "^K$", ROOT},
    {"perf record -g --user-callchains" WORK " && perf evlist -v", "exclude_callchain_kernel: 1",
     0},
    {"perf record --no-inherit" FAMILY THEN_SCRIPT " -F comm | grep -c known || :", "^0$", 0},
    {"perf record -i" FAMILY THEN_SCRIPT " -F comm | grep -c known || :", "^0$", 0},
    {"perf record -o -" WORK " | perf script -i -", " spin\\+0x", 0},
    {"perf record -o - echo hello >piped && perf evlist -i piped", "^hello$", 0},
    {"perf record -z -m 64" WORK THEN_SCRIPT, " spin\\+0x", 0},
    {"perf record --compression-level=3 --aio" WORK THEN_SCRIPT, " spin\\+0x", 0},
    {"perf record -q -N -B -v -o other.data" WORK THEN_SCRIPT " -i other.data", " spin\\+0x", 0},
    {"perf record -p $BUSY" MEANWHILE THEN_SCRIPT, " spin\\+0x", 0},
    {"perf record -t $BUSY" MEANWHILE THEN_SCRIPT, " spin\\+0x", 0},
    {"perf record -F 999 -ag" WORK THEN_SCRIPT " -c known && rm perf.data", " spin\\+0x", ROOT},
    {"perf record -e sched:sched_process_exec -R" WORK THEN_SCRIPT, "filename=./known",
     TRACEPOINTS},
    {"perf record -e syscalls:sys_enter_kill --filter 'sig == 0' sh -c 'kill -CONT $$; kill -0 "
     "$$'" THEN_SCRIPT " -F trace | xargs",
     "^pid: 0x[0-9a-f]+, sig: 0x0+$", TRACEPOINTS},
};

static const struct habit counting[] = {
    {"perf stat" WORK, NUMBER " msec task-clock", 0},
    {"perf stat -d" WORK, "LLC-load-misses", 0},
    {"perf stat -ddd" WORK, "dTLB-load-misses", 0},
    {"perf stat -e cycles,instructions,cache-references,cache-misses true", " cache-misses", 0},
    {"perf stat -B -e faults -e cs -v true", NUMBER " +faults", 0},
    {"perf stat -r 3 true", "elapsed +\\( \\+- +" NUMBER "% \\)", 0},
    {"perf stat -n true", NUMBER " seconds time elapsed", 0},
    {"perf stat --null -r 3 --table true", "\\([+-]0\\.[0-9]+\\)", 0},
    {"perf stat -x, -e task-clock true", "^" NUMBER ",msec,task-clock", 0},
    {"perf stat --json-output -e faults true", "\"event\" : \"faults", 0},
    {"perf stat -x, -e duration_time sleep 0.1", "^[1-9][0-9]{8,},ns,duration_time", 0},
    {"perf stat -x, -e user_time,system_time" WORK, "^[1-9][0-9]{6,},ns,user_time", 0},
    {"perf stat -x, -D 20 -e task-clock ./known middle 0.3", "^" NUMBER ",msec,task-clock", 0},
    {"perf stat --timeout 100 sleep 600", NUMBER " seconds time elapsed", 0},
    {"perf stat -x, -I 50 --interval-count 3 -e cs -p $BUSY 2>&1 | grep -c ,cs", "^3$", 0},
    {"perf stat -p $BUSY" MEANWHILE, NUMBER " msec task-clock", 0},
    {"perf stat --per-thread -p $BUSY -e task-clock" MEANWHILE, "known-[0-9]+ ", 0},
    {"perf stat -a -A -e cpu-clock true", "^CPU0 ", ROOT},
    {"perf stat -C 0 -e cpu-clock true", NUMBER " msec cpu-clock", ROOT},
    {"perf stat -x, -i -e task-clock" FAMILY, "^[0-4]?[0-9]\\.[0-9]+,msec", 0},
    {"perf stat --all-user -x, -e faults true", "^[1-9][0-9]*,,faults", 0},
    {"perf stat --no-big-num -e duration_time true", " [0-9]{4,} ns", 0},
    {"perf stat --pre 'printf a' --post 'printf c' -r 2 -o /dev/null printf b", "^abcabc$", 0},
    {"perf stat -o counts true && perf stat -o counts --append true && grep -c task-clock counts",
     "^2$", 0},
    {"perf stat --log-fd 3 true 3>counts && grep -c task-clock counts", "^1$", 0},
    {"perf stat -x, -e 'syscalls:sys_enter_getp*' ./exact", "^8000,,syscalls:sys_enter_getppid",
     TRACEPOINTS},
    {"perf stat -x, -e faults -e 'syscalls:sys_enter_kil*' --filter 'sig == 0' sh -c 'kill -0 $$; "
     "kill -CONT $$; kill -0 $$'",
     "^2,,syscalls:sys_enter_kill", TRACEPOINTS},
};

/* These read one recording of two processes. */
#define PLAIN " -F comm,pid,tid,cpu,time,ip -G"

static const struct habit printing[] = {
    {"perf script", "^\t +[0-9a-f]+ spin\\+0x", 0},
    {"perf script -f -F +pid", "^known +[0-9]+/[0-9]+ ", 0},
    {"perf script --header", "^# cmdline : .* record ", 0},
    {"perf script --header-only | grep -E '^# (hostname|os release|arch|nrcpus)'",
     "^# arch : ", SAME},
    {"perf script --ns" PLAIN, "\\.[0-9]{9}:", SAME},
    {"perf script --reltime" PLAIN, " 0\\.000000:", SAME},
    {"perf script --deltatime" PLAIN, " 0\\.000000:", SAME},
    {"perf script --pid $(cat pid)" PLAIN, " known-fp ", SAME},
    {"perf script --tid 1,$(cat pid)" PLAIN, " known-fp ", SAME},
    {"perf script --comms known" PLAIN, " known ", SAME},
    {"perf script -c sh,known-fp" PLAIN, " known-fp ", SAME},
    {"perf script -C $(./perflet script -F cpu | sed 's/[][]//g;q' | expr $(cat) + 0)" PLAIN, "\\[",
     SAME},
    {"perf script -S spin" PLAIN, " known ", SAME},
    {"perf script --dsos known-fp" PLAIN, " known-fp ", SAME},
    {"perf script --time 50%/2" PLAIN, " known-fp ", OURS_ONLY},
    {"perf script --time 0%-40%,90%-100%" PLAIN, " known ", OURS_ONLY},
    {"perf script --time $(./perflet script -F time | sed -n '9p;19p' | tr -d ' :' | paste "
     "-sd,)" PLAIN,
     " known ", SAME},
    {"perf script --max-stack 2 --no-inline -F ip,sym", "spin\n.* middle\n$", 0},
    {"perf script -G -F ip,srcline --full-source-path -S spin", "programs/.*\\.[ch]:[0-9]", 0},
    {"perf script --show-task-events" PLAIN, "PERF_RECORD_FORK\\([0-9]+:", SAME},
    {"perf script --show-mmap-events --show-lost-events" PLAIN,
     "PERF_RECORD_MMAP2 .* r-xp .*/known$", SAME},
    {"perf evlist", "^cpu-clock", SAME},
    {"perf evlist -F", ": sample_freq=999$", SAME},
    {"perf evlist -g -i perf.data", "^cpu-clock", SAME},
    {"perf evlist -v", "type: 1, size: ", 0},
    {"perf buildid-list | grep /known | sort", "^[0-9a-f]{40} /.*/known$", SAME},
};

static const struct habit viewing[] = {
    {"perf report --stdio", "% .* spin", 0},
    {"perf report -f -i perf.data --stdio --no-children", "% .* spin", 0},
    {"perf report --stdio --children", "% .* middle", 0},
    {"perf report -n --stdio", "% +[0-9]+ .* spin", 0},
    {"perf report --stdio -g", "middle", 0},
    {"perf report --stdio -g none", "% .* spin", 0},
    {"perf report --stdio -g graph,0.5,caller", "middle", 0},
    {"perf report --stdio --no-children -n -g folded", "main;middle;spin|spin;middle;main", 0},
    {"perf report --stdio -G", "middle", 0},
    {"perf report --stdio --sort comm,dso", "% .*known-fp +known-fp", 0},
    {"perf report --stdio --sort pid", "[0-9]+[: ].*known-fp|known-fp.*[0-9]", 0},
    {"perf report --stdio --dsos known-fp", "% .* spin", 0},
    {"perf report --stdio --comms known", "% .* spin", 0},
    {"perf report --stdio -S spin", "% .* spin|symbol: spin", 0},
    {"perf report --stdio --percent-limit 10", "% .* spin", 0},
    {"perf report --stdio --time 50%/1", "% .* spin", OURS_ONLY},
    {"perf report --header-only", "^# hostname : ", 0},
    {"perf report --header --stdio", "^# os release : ", 0},
    {"perf annotate --stdio", "spin", 0},
    {"perf annotate --stdio -s spin", "spin", 0},
    {"perf annotate --stdio -l -d known spin", "spin", 0},
    {"perf diff perf.data perf.data", "no change beyond noise", OWN_FORM},
    {"perf top --stdio -p $BUSY -d 0.5 --duration 1", "% .* spin", OURS_ONLY},
    {"perf top -F 499 -g -K -z -n -E 5 -p $BUSY -d 0.5 --duration 1", "% .* spin", OURS_ONLY},
    {"perf list sw", "page-faults", 0},
};

/* These options spare perf most of its time: a second's wait, names in the kernel, inlined frames.
 */
#define REAL_PERF                                                                  \
    "verb=$1; shift; case $verb in record) set -- -B -N --no-bpf-event \"$@\" ;; " \
    "script|report) set -- --no-inline --kallsyms /dev/null \"$@\" ;; esac; "      \
    "command perf --buildid-dir cache $verb"

static struct process run_as(const char *program, const char *line)
{
    return run("sh", "-c", format("perf() { %s \"$@\"; }; %s", program, line));
}

static bool succeeds(struct process process, const char *pattern)
{
    return process.status == 0 &&
           (has_match(process.out, pattern) || has_match(process.err, pattern));
}

/* Other releases word many things otherwise, and this one fails where it may not see the kernel. */
static bool has_known_perf(void)
{
    return may(MAY_SAMPLE_KERNEL) && has_program("perf") &&
           strstr(output_of("perf", "--version"), " 6.1.");
}

/* Prints what went wrong, if anything did. */
static bool works(const struct habit *habit, bool with_perf)
{
    struct process ours = run_as("./perflet", habit->line);
    if (!succeeds(ours, habit->pattern)) {
        print_message("perflet fails: %s\n%.400s%.400s\n", habit->line, ours.out, ours.err);
        return false;
    }
    if (!with_perf || (habit->flags & OURS_ONLY))
        return true;
    struct process theirs = run_as(REAL_PERF, habit->line);
    bool agrees = succeeds(theirs, habit->flags & OWN_FORM ? "" : habit->pattern) &&
                  (!(habit->flags & SAME) || strcmp(ours.out, theirs.out) == 0);
    if (!agrees)
        print_message("perf differs: %s\n%.400s%.400s\n", habit->line, theirs.out, theirs.err);
    return agrees;
}

static void expect_habits(const struct habit *habits, size_t count)
{
    need_sampling();
    bool with_perf = has_known_perf();
    unsigned lacking = (geteuid() == 0 && may(MAY_SAMPLE_KERNEL) ? 0 : ROOT) |
                       (has_tracepoints() ? 0 : TRACEPOINTS);
    size_t tried = 0;
    size_t working = 0;
    for (const struct habit *habit = habits; habit < habits + count; habit++) {
        if (habit->flags & lacking)
            continue;
        bool needs_target = strstr(habit->line, "$BUSY");
        struct process busy =
            needs_target ? start(NULL, "./known", "middle", "60") : (struct process){0};
        if (needs_target)
            wait_until(strstr(read_file(format("/proc/%d/comm", busy.pid), NULL), "known"));
        setenv("BUSY", format("%d", busy.pid), 1);
        tried++;
        working += works(habit, with_perf);
        if (needs_target)
            stop(busy);
    }
    print_message("%zu of %zu lines work%s\n", working, tried, with_perf ? " as in perf" : "");
    assert_int_equal(working, tried);
    skip_unless(tried == count, "some lines need root or tracepoints; the others work");
}

static void record_two_processes(void)
{
    need_sampling();
    output_of("./perflet", "record", "-e", "cpu-clock:u", "sh", "-c",
              "./known middle 0.1; echo $$ >pid; exec ./known-fp middle 0.1");
}

TEST(record_lines_work)
{
    expect_habits(recording, COUNT(recording));
}

TEST(stat_lines_work)
{
    expect_habits(counting, COUNT(counting));
}

TEST(script_evlist_and_buildid_list_lines_work)
{
    record_two_processes();
    expect_habits(printing, COUNT(printing));
}

TEST(report_annotate_and_top_lines_work)
{
    record_two_processes();
    expect_habits(viewing, COUNT(viewing));
}

RUN_TESTS(CASE(record_lines_work), CASE(stat_lines_work),
          CASE(script_evlist_and_buildid_list_lines_work), CASE(report_annotate_and_top_lines_work))
