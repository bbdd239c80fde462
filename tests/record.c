/* `perflet record` as a command: endings, fallbacks and refusals. */
#include "recording.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static void expect_whole_recording(const char *way)
{
    struct process report = run("./perflet", "report", "--format=folded");
    expect_status(report, 0);
    expect_no_text(report.err, "perf.data");
    expect_share(report.out, ";spin", format(FROM_MAIN ";%s;middle;spin", way), 0.99, 1);
    size_t size;
    const char *bytes = read_file("perf.data", &size);
    assert_string_equal(bytes + size - 8, "PERFLET");
}

static struct process start_and_wait_until_ready(const char *const *words)
{
    return start_until_ready(&(struct launch){.own_group = true}, words);
}

TEST(the_summary_tells_what_was_recorded_and_what_to_run_next)
{
    need_sampling();
    struct process process =
        record("-o", "my run.data", "--", "sh", "-c", "./known middle; echo done");
    assert_string_equal(process.out, "done\n");
    expect_text(process.err, " 0 lost\n");
    expect_text(process.err, " exact, ");
    expect_text(process.err, " inferred, ");
    expect_text(process.err, " truncated");
    expect_text(process.err, "  spin (ways.h:");
    expect_text(process.err, "perflet report -i 'my run.data'\n");
    assert_int_equal(count_text(process.err, "cpu-clock instead of cycles"),
                     !may(MAY_SAMPLE_CYCLES));

    struct stat status;
    assert_int_equal(stat("my run.data", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_string_equal(record("-q", "true").err, "");
    expect_text(record("-o", "/dev/null", "./known", "middle").err, "  spin");
}

TEST(a_failing_or_crashing_command_leaves_a_whole_recording)
{
    need_sampling();
    struct process process = run("./perflet", "record", "sh", "-c", "./known noreturn; exit 7");
    expect_status(process, 7);
    expect_text(process.err, "exited with status 7");
    expect_whole_recording("noreturn;last_words");

    process = run("./perflet", "record", "./known", "crash");
    expect_status(process, 128 + SIGSEGV);
    expect_text(process.err, "killed by signal 11");
    expect_whole_recording("crash");
}

TEST(interrupting_leaves_a_whole_recording)
{
    static const struct {
        int signal;
        bool to_group;
    } ways[] = {{SIGINT, true}, {SIGINT, false}, {SIGTERM, false}, {SIGHUP, false}};

    need_sampling();
    for (size_t i = 0; i < COUNT(ways); i++) {
        struct process process =
            start_and_wait_until_ready(WORDS("./perflet", "record", "./known", "waits", "0.1"));
        kill(ways[i].to_group ? -process.pid : process.pid, ways[i].signal);
        process = finish(process);
        expect_status(process, 128 + ways[i].signal);
        expect_text(process.err, "wrote perf.data");
        expect_whole_recording("waits");
    }
}

/* The terminal signals the command itself, and perflet must not make that two. */
TEST(ctrl_c_on_a_terminal_reaches_the_command_once)
{
    need_sampling();
    const char *script =
        "import os, pty, sys\n"
        "command = '''import signal, time\n"
        "seen = []\n"
        "signal.signal(signal.SIGINT, lambda *_: seen.append(1))\n"
        "print('ready', flush=True)\n"
        "while not seen: pass\n"
        "time.sleep(0.2)\n"
        "print('signals:', len(seen))'''\n"
        "pid, terminal = pty.fork()\n"
        "if not pid: os.execv('./perflet', ['perflet', 'record', sys.executable, '-c', command])\n"
        "shown = b''\n"
        "while b'ready' not in shown: shown += os.read(terminal, 999)\n"
        "os.write(terminal, b'\\x03')\n"
        "while b'next, run' not in shown: shown += os.read(terminal, 999)\n"
        "print(shown.decode(), 'status', os.wait()[1])\n";
    const char *shown = output_of("/usr/bin/python3", "-c", script);
    expect_text(shown, "signals: 1");
    expect_text(shown, "status 0");
}

TEST(a_command_that_ignores_the_interrupt_is_terminated)
{
    need_sampling();
    struct process process = start_and_wait_until_ready(
        WORDS("./perflet", "record", "sh", "-c", "trap '' INT; exec ./known waits 0.1"));
    kill(process.pid, SIGINT);
    process = finish(process);
    expect_status(process, 128 + SIGTERM);
    expect_whole_recording("waits");
}

TEST(a_killed_recorder_leaves_its_samples_and_their_status)
{
    need_sampling();
    struct process process =
        start_and_wait_until_ready(WORDS("./perflet", "record", "./known", "waits", "0.2"));
    wait_until(samples_matching(folded(), ";spin") >= 100);
    kill(-process.pid, SIGKILL);
    finish(process);

    struct process report = run("./perflet", "report", "--format=folded", "--exact");
    expect_text(report.err, "unfinished");
    expect_all(report.out, ";spin", FROM_MAIN ";waits;middle;spin");
}

TEST(an_ordinary_user_gets_one_line_for_each_fallback)
{
    need_sampling_as_user();
    struct launch launch = {.as_user = true, .limit = {RLIMIT_MEMLOCK, 64 << 10}};
    struct process process = record_with(&launch, "./known", "noreturn");
    assert_int_equal(count_text(process.err, "user space only"), !may(MAY_SAMPLE_KERNEL_AS_USER));
    long allowance = strtol(read_file("/proc/sys/kernel/perf_event_mlock_kb", NULL), NULL, 10);
    if (allowance < 1024 && !may(MAY_SAMPLE_KERNEL_AS_USER))
        assert_int_equal(count_text(process.err, "more locked memory"), 1);
    expect_whole_recording("noreturn;last_words");

    record_with(&launch, "--call-graph", "fp", "./known-fp", "middle");
    expect_all(folded(), ";spin", ";main;(middle;)?spin");
}

TEST(lost_samples_are_counted_and_told)
{
    need_sampling();
    struct process process = record("-e", "cpu-clock", "-m", "4", "sh", "-c",
                                    "kill -STOP $PPID; ./known middle; kill -CONT $PPID");
    const struct perflet_summary *summary = open_summary();
    assert_true(summary->lost > 200);
    expect_text(process.err, format("%llu records were lost", (unsigned long long)summary->lost));
}

TEST(nothing_is_blamed_on_a_ring_that_had_room)
{
    need_sampling();
    struct rlimit lockable;
    getrlimit(RLIMIT_MEMLOCK, &lockable);
    skip_unless(geteuid() == 0 || lockable.rlim_cur == RLIM_INFINITY,
                "the rings may not be that large");
    struct process process = record("-e", "cpu-clock", "-F", "max", "--call-graph", "none", "-m",
                                    "32M", "./known", "middle");
    expect_no_text(process.err, "a ring was full");
}

TEST(an_earlier_recording_becomes_the_old_one)
{
    need_sampling();
    unlink("perf.data");
    write_file("perf.data", "earlier", 7);
    expect_status(run("./perflet", "record", "true"), 0);
    assert_string_equal(read_file("perf.data.old", NULL), "earlier");
}

static void expect_refusal(const struct launch *launch, const char *const *words, int status,
                           const char *message)
{
    output_of(
        "sh", "-c",
        "rm -f perf.data* ran; echo new >perf.data; echo old >perf.data.old; chmod 666 perf.data*");
    struct process process = run_joined(launch, WORDS("./perflet", "record"), words);
    expect_status(process, status);
    expect_text(process.err, message);
    expect(count_text(process.err, "\n") == 1, "not one line:\n%s", process.err);
    assert_string_equal(read_file("perf.data", NULL), "new\n");
    assert_string_equal(read_file("perf.data.old", NULL), "old\n");
    assert_string_equal(output_of("find", ".", "-name", ".perflet*", "-o", "-name", "ran"), "");
}

TEST(a_closed_directory_in_the_path_does_not_change_why_a_command_cannot_run)
{
    need_sampling();
    output_of("sh", "-c", "mkdir -m 0 closed; mkdir -m 755 open; touch open/text");
    struct launch user = {.as_user = true};
    struct process process =
        run_with(&user, "env", "PATH=closed:open:", "./perflet", "stat", "no-such-command");
    expect_status(process, 127);
    expect_text(process.err, "'no-such-command': command not found");
    process = run_with(&user, "env", "PATH=closed:open:", "./perflet", "stat", "text");
    expect_status(process, 126);
    expect_text(process.err, "'text': Permission denied");
    assert_int_equal(rmdir("closed"), 0);
}

TEST(a_command_that_cannot_run_is_one_message)
{
    need_sampling();
    expect_refusal(NULL, WORDS("no-such-command"), 127, "'no-such-command': command not found");
    expect_refusal(NULL, WORDS(""), 127, "'': command not found");
    expect_refusal(NULL, WORDS("known"), 127, "write ./known");
    expect_refusal(NULL, WORDS("./missing"), 127, "No such file");
    expect_refusal(NULL, WORDS("./mix.py"), 126, "Permission denied");
    expect_refusal(NULL, WORDS("bad\nname\033[2J"), 127, "bad\\x0aname\\x1b[2J");
    output_of("sh", "-c", "echo '#!/no/such/shell' >script; chmod +x script");
    expect_refusal(NULL, WORDS("./script"), 127, "its interpreter");
    expect_text(run("env", "PATH=.", "./perflet", "record", "script").err, "its interpreter");
}

TEST(an_unwritable_output_is_one_message)
{
    need_sampling();
    output_of(
        "sh", "-c",
        "mkdir -p closed; chmod 555 closed; mkfifo fifo; echo kept >locked; chmod 444 locked");
    struct launch user = {.as_user = true};
    expect_refusal(NULL, WORDS("-o", "missing/x", "touch", "ran"), 1, "cannot write missing/x");
    expect_refusal(&user, WORDS("-o", "closed/x", "touch", "ran"), 1, "Permission denied");
    expect_refusal(&user, WORDS("-o", "locked", "touch", "ran"), 1, "cannot replace locked");
    expect_refusal(NULL, WORDS("-o", "closed", "touch", "ran"), 1, "it is a directory");
    expect_refusal(NULL, WORDS("-o", "fifo", "touch", "ran"), 1, "not a regular file");
    expect_refusal(NULL, WORDS("-o", "", "touch", "ran"), 1, "cannot write ''");
    assert_string_equal(read_file("locked", NULL), "kept\n");
}

TEST(a_refused_system_call_is_one_message)
{
    expect_refusal(&(struct launch){.refused_call = SYS_perf_event_open}, WORDS("touch", "ran"), 1,
                   may(MAY_SAMPLE) ? "seccomp" : "cannot open");
}

TEST(a_mistake_in_the_options_is_one_message)
{
    expect_refusal(NULL, WORDS("-q"), 2, "needs a command");
    expect_refusal(NULL, WORDS("-F"), 2, "-F needs a value");
    expect_refusal(NULL, WORDS("-F", "fast", "true"), 2, "not 'fast'");
    expect_refusal(NULL, WORDS("-F", "0", "true"), 2, "not '0'");
    expect_refusal(NULL, WORDS("-F", "-5", "true"), 2, "not '-5'");
    expect_refusal(NULL, WORDS("-F", "99", "-c", "5", "true"), 2, "not both");
    expect_refusal(NULL, WORDS("--call-graph", "best", "true"), 2,
                   "auto, dwarf, fp, none, deferred or lbr");
    expect_refusal(NULL, WORDS("--colour", "true"), 2, "no option --colour");
    expect_refusal(NULL, WORDS("-e", "nothing", "true"), 1, "no event named 'nothing'");
}

TEST(options_are_read_whatever_their_case_and_spaces)
{
    need_sampling();
    record("-g", "-e", " CPU-Clock:U\r", "-F", " 2K ", "--call-graph", "DWARF, 8192\r", "-m", "1 M",
           "true");
    const struct perf_event_attr *attr = open_summary()->event->attr;
    assert_int_equal(attr->sample_freq, 2000);
    assert_int_equal(attr->type, PERF_TYPE_SOFTWARE);
    assert_true(attr->exclude_kernel);
    expect_text(record("-e", "cpu-clock", "-F", "10M", "true").err, "perf_event_max_sample_rate");
    record("-e", "cpu-clock", "-F", "Max", "true");
    assert_int_equal(
        open_summary()->event->attr->sample_freq,
        strtol(read_file("/proc/sys/kernel/perf_event_max_sample_rate", NULL), NULL, 10));
    expect_text(record("-e", "dummy", "true").err, "there are no samples");
}

TEST(a_size_limit_stops_the_recording_but_not_the_command)
{
    need_sampling();
    struct launch launch = {.limit = {RLIMIT_FSIZE, 16 << 10}};
    struct process process =
        run_with(&launch, "./perflet", "record", "sh", "-c", "./known middle 0.8; echo done");
    expect_status(process, 1);
    expect_text(process.err, "cannot write perf.data: File too large");
    assert_string_equal(process.out, "done\n");
    expect_all(folded(), ";spin", FROM_MAIN ";middle;spin");
}

RUN_TESTS(CASE(the_summary_tells_what_was_recorded_and_what_to_run_next),
          CASE(a_failing_or_crashing_command_leaves_a_whole_recording),
          CASE(interrupting_leaves_a_whole_recording),
          CASE(ctrl_c_on_a_terminal_reaches_the_command_once),
          CASE(a_command_that_ignores_the_interrupt_is_terminated),
          CASE(a_killed_recorder_leaves_its_samples_and_their_status),
          CASE(an_ordinary_user_gets_one_line_for_each_fallback),
          CASE(lost_samples_are_counted_and_told), CASE(nothing_is_blamed_on_a_ring_that_had_room),
          CASE(an_earlier_recording_becomes_the_old_one),
          CASE(a_closed_directory_in_the_path_does_not_change_why_a_command_cannot_run),
          CASE(a_command_that_cannot_run_is_one_message), CASE(an_unwritable_output_is_one_message),
          CASE(a_refused_system_call_is_one_message), CASE(a_mistake_in_the_options_is_one_message),
          CASE(options_are_read_whatever_their_case_and_spaces),
          CASE(a_size_limit_stops_the_recording_but_not_the_command))
