/* Recordings in several files: the flight recorder, and switching the output. */
#include "machine.h"
#include "recording.h"

#include "recorder/long_waits.h"

#include <glob.h>
#include <signal.h>

static glob_t saved;

/* Lists the files with a timestamp, oldest first. */
static size_t count_saved(void)
{
    globfree(&saved);
    saved = (glob_t){0};
    glob("perf.data.[0-9]*", 0, NULL, &saved);
    return saved.gl_pathc;
}

static void clean(void)
{
    output_of("sh", "-c", "rm -f perf.data* ready go; cp staller passing");
}

static struct process finish_phases(struct process recorder)
{
    write_file("go", "", 0);
    recorder = finish(recorder);
    expect_status(recorder, 0);
    return recorder;
}

static const struct perflet_summary *summary_of(const char *path)
{
    static struct perflet_profile *profile;
    perflet_profile_close(profile);
    expect_ok(perflet_profile_open(path, NULL, &profile, &error));
    return perflet_profile_summary(profile, 0);
}

TEST(a_flight_recorder_saves_only_the_last_moments_with_their_names)
{
    need_sampling_as_user();
    clean();
    struct process recorder = start_until_ready(
        &(struct launch){.as_user = true}, WORDS("./perflet", "record", "--overwrite", "--keep",
                                                 "0.4", "sh", "-c", "./passing phases; true"));
    unlink("passing");
    usleep(450000);
    assert_int_equal(access("perf.data", F_OK), -1);
    kill(recorder.pid, SIGUSR2);
    wait_until(count_saved() >= 1);
    recorder = finish_phases(recorder);
    assert_int_equal(count_saved(), 1);
    expect_text(recorder.err, format("saved %s\n", saved.gl_pathv[0]));

    const char *const files[] = {saved.gl_pathv[0], "perf.data"};
    for (size_t i = 0; i < COUNT(files); i++) {
        const char *stacks = folded_with("-i", files[i]);
        expect_no_text(stacks, ";early");
        assert_true(samples_matching(stacks, "^passing" FROM_MAIN ";late") > 0);
        assert_in_range(summary_of(files[i])->duration, 1, 400000000);
        expect_text(output_of("./perflet", "report", "--sort=cmdline", files[i]),
                    "./passing phases");
    }
}

TEST(no_sample_is_lost_or_doubled_between_files)
{
    static const char *const switches[] = {"--switch-output=100ms", "--switch-output= 64 kb "};
    need_sampling();
    for (size_t i = 0; i < COUNT(switches); i++) {
        clean();
        output_of("./perflet", "record", switches[i], i ? "-z" : "-q", "--call-graph=fp", "-m4M",
                  "-e", "page-faults", "-c", "1", "./passing", "faults");
        unlink("passing");
        assert_true(count_saved() >= 3);
        assert_int_equal(access("perf.data", F_OK), -1);
        long touches = 0;
        for (size_t file = 0; file < saved.gl_pathc; file++) {
            touches +=
                samples_matching(folded_with("-i", saved.gl_pathv[file]), "^passing.*;touch$");
            assert_int_equal(summary_of(saved.gl_pathv[file])->lost, 0);
        }
        assert_int_equal(touches, 3 * 4000);
    }
}

TEST(a_signal_switches_files_that_perf_reads_and_old_ones_go)
{
    need_sampling();
    clean();
    struct process recorder = start_until_ready(
        NULL, WORDS("./perflet", "record", "--switch-output", "--switch-max-files=2", "sh", "-c",
                    "echo $$ >pid; exec ./staller phases"));
    kill(recorder.pid, SIGUSR2);
    wait_until(count_saved() >= 1);
    const char *first = format("%s", saved.gl_pathv[0]);
    expect_text(folded_with("-i", first), ";main;early");
    output_of("./outlast", "0.05", read_file("pid", NULL));
    kill(recorder.pid, SIGUSR2);
    wait_until(count_saved() >= 2);
    recorder = finish_phases(recorder);
    assert_int_equal(count_saved(), 2);
    assert_int_equal(access(first, F_OK), -1);
    expect_text(recorder.err, format("report -i %s", saved.gl_pathv[1]));

    const char *middle = folded_with("-i", saved.gl_pathv[0]);
    expect_no_text(middle, ";early");
    expect_text(middle, ";main;late");
    need_program("perf");
    const char *theirs = output_of("perf", "script", "-f", "-i", saved.gl_pathv[0]);
    expect_text(theirs, "staller ");
    expect_text(theirs, " late+0x");
}

TEST(a_stall_saves_the_moments_around_it)
{
    need_sampling_as_user();
    clean();
    struct process recorder =
        run_with(&(struct launch){.as_user = true}, "./perflet", "record", "--overwrite",
                 "--keep=0.6", "--trigger-wait=190ms", "./staller", "stall", "1.6");
    expect_status(recorder, 0);
    expect_text(recorder.err, " waited ");
    expect_no_text(folded_with("--event=off-cpu"), ";stall;");

    /* On a busy machine, other waits may be as long. */
    size_t with_stall = 0;
    for (size_t i = 0; i < count_saved(); i++)
        with_stall += !!strstr(folded_with("--event=off-cpu", saved.gl_pathv[i]), ";main;stall;");
    assert_true(with_stall >= 1);
}

static struct pfl_long_wait feed(struct pfl_long_waits *waits, uint32_t tid, uint64_t start,
                                 uint64_t end, struct pfl_status status)
{
    struct perflet_record record = {.type = PERF_RECORD_SAMPLE, .tid = tid, .time = end};
    struct pfl_sample sample = {.period = end - start, .status = status};
    struct pfl_long_wait over;
    assert_int_equal(pfl_long_waits_take(waits, &record, &sample, &over), 0);
    return over;
}

TEST(only_a_single_long_wait_that_has_ended_triggers)
{
    const struct pfl_status running = {0};
    const struct pfl_status blocked = {.wait = PERFLET_WAIT_BLOCKED};
    const struct pfl_status many = {.wait = PERFLET_WAIT_BLOCKED, .more_waits = 9};
    struct pfl_long_waits waits = {.least = 100};
    for (uint64_t time = 1000; time < 9000; time += 1000) /* an idle thread */
        assert_int_equal(feed(&waits, 1, time, time + 1000, blocked).end, 0);

    assert_int_equal(feed(&waits, 2, 1000, 1099, blocked).end, 0);
    assert_int_equal(feed(&waits, 2, 1100, 1500, many).end, 0);
    assert_int_equal(feed(&waits, 2, 1510, 1570, blocked).end, 0); /* one wait in two pieces */
    assert_int_equal(feed(&waits, 2, 1570, 1610, blocked).end, 0);
    struct pfl_long_wait over = feed(&waits, 2, 1610, 1620, running);
    assert_int_equal(over.start, 1510);
    assert_int_equal(over.end, 1610);
    assert_int_equal(feed(&waits, 2, 1620, 1630, running).end, 0);
    pfl_long_waits_free(&waits);
}

TEST(later_files_name_generated_code)
{
    need_sampling();
    need_program("node");
    clean();
    output_of("./perflet", "record", "--switch-output=200ms", "--frames=native", "node",
              "--perf-basic-prof", "--no-logfile-per-isolate", "--logfile=/dev/null", "-e",
              "function hotter(n) { let x = 1; while (n--) x = x * 3 % 1001; return x }"
              "while (process.cpuUsage().user < 5e5) hotter(1e6);"
              "require('fs').writeFileSync('pid', '' + process.pid)");
    unlink(format("/tmp/perf-%s.map", read_file("pid", NULL)));
    long samples = 0;
    for (size_t i = 1; i < count_saved(); i++)
        samples += samples_matching(folded_with("-i", saved.gl_pathv[i]), "hotter");
    assert_true(samples > 20);
}

TEST(each_file_defines_the_frames_of_languages)
{
    need_sampling();
    need_program("/usr/bin/python3");
    skip_unless(may_read_process(false, false), "a child's memory cannot be read");
    clean();
    output_of("./perflet", "record", "--switch-output=100ms", "/usr/bin/python3", "-c",
              "import time\n"
              "def hotter():\n"
              "    while time.process_time() < 0.5: sum(range(9999))\n"
              "hotter()");
    size_t files = 0;
    for (size_t i = 0; i < count_saved(); i++) {
        const char *stacks = folded_with("-i", saved.gl_pathv[i]);
        expect_no_text(stacks, "[python]+");
        files += !!strstr(stacks, ";hotter");
    }
    assert_true(files >= 3);
}

TEST(a_file_that_cannot_be_saved_is_an_error)
{
    need_sampling();
    clean();
    output_of("mkdir", "-p", "gone");
    struct process recorder = start_until_ready(
        NULL, WORDS("./perflet", "record", "--overwrite", "-o", "gone/x", "./staller", "phases"));
    wait_until(rmdir("gone") == 0);
    kill(recorder.pid, SIGUSR2);
    write_file("go", "", 0);
    recorder = finish(recorder);
    expect_status(recorder, 1);
    expect_text(recorder.err, "cannot write gone/x");
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"--keep 5", "--keep goes with --overwrite"},
        {"--overwrite --keep 0", "--keep takes"},
        {"--overwrite --keep=soon", "--keep takes"},
        {"--trigger-wait 1s", "--trigger-wait goes with --overwrite"},
        {"--overwrite --trigger-wait 100", "with its unit"},
        {"--overwrite --keep 1 --trigger-wait 2s", "give a longer --keep"},
        {"--switch-output=100", "--switch-output takes"},
        {"--switch-output=1ms", "--switch-output takes"},
        {"--switch-max-files 3", "goes with --switch-output"},
        {"--switch-output -o /dev/null", "needs a name"},
        {"--switch-output -i -e '{cpu-clock,page-faults}:S'", "cannot be split"},
    };
    need_sampling();
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct process process = run("sh", "-c", format("./perflet record %s true", cases[i][0]));
        assert_int_not_equal(process.status, 0);
        expect_text(process.err, cases[i][1]);
    }
    record("--keep", "./known", "middle", "0.02"); /* as in 0.1, short for --keep-stacks */
    expect_text(output_of("./perflet", "evlist", "-v"), "sample_stack_user: ");
}

RUN_TESTS(CASE(a_flight_recorder_saves_only_the_last_moments_with_their_names),
          CASE(no_sample_is_lost_or_doubled_between_files),
          CASE(a_signal_switches_files_that_perf_reads_and_old_ones_go),
          CASE(a_stall_saves_the_moments_around_it),
          CASE(only_a_single_long_wait_that_has_ended_triggers),
          CASE(later_files_name_generated_code), CASE(each_file_defines_the_frames_of_languages),
          CASE(a_file_that_cannot_be_saved_is_an_error), CASE(mistakes_are_named))
