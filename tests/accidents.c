/* What is left when a recorder is killed, interrupted or starved, or its file is damaged. */
#include "machine.h"
#include "recording.h"

#include <perflet/reader.h>

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define IN_MIDDLE FROM_MAIN ";middle;spin"

enum {
    ROUND = 68,
    COMPRESSED = 81,
};

struct contents {
    size_t count;
    uint64_t times[4096]; /* of the samples */
    const char *notices;
};

static struct contents read_samples(const char *path)
{
    struct contents contents = {.notices = ""};
    struct perflet_reader *reader;
    const struct perflet_record *record;
    expect_ok(perflet_reader_open(path, &reader, &error));
    while (perflet_reader_next(reader, &record, &error) > 0)
        if (record->type == PERF_RECORD_SAMPLE && contents.count < COUNT(contents.times))
            contents.times[contents.count++] = record->time;
    for (size_t i = 0; perflet_reader_notice(reader, i); i++)
        contents.notices = format("%s%s\n", contents.notices, perflet_reader_notice(reader, i));
    perflet_reader_close(reader);
    return contents;
}

static pid_t number_in(const char *path)
{
    return (pid_t)strtol(read_file(path, NULL), NULL, 10);
}

/* The command says who it is, works, waits for the file "enough", and exits with 42. */
#define WORK                                                                                      \
    "sh", "-c",                                                                                   \
        "echo $$ >pid; : >ready; ./known middle 1.3; until rm enough; do sleep 0.01; done; exit " \
        "42"

static void expect_unharmed_orphan(void)
{
    int status;
    write_file("enough", "", 0);
    assert_int_equal(waitpid(number_in("pid"), &status, WUNTRACED), number_in("pid"));
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 42);
}

TEST(a_killed_recorder_loses_less_than_a_second_and_spares_the_command)
{
    static const char *const ways[] = {"-g", "-z", "--keep-stacks"};
    need_sampling();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (size_t i = 0; i < COUNT(ways); i++) {
        struct process recorder =
            start_until_ready(NULL, WORDS("./perflet", "record", ways[i], WORK));
        usleep(1250000);
        double killed = now();
        kill(recorder.pid, SIGKILL);
        expect_status(finish(recorder), -SIGKILL);
        expect_unharmed_orphan();

        struct contents contents = read_samples("perf.data");
        assert_true(contents.count > 0);
        double lost = killed - (double)contents.times[contents.count - 1] / 1e9;
        expect(lost < 1, "with %s the last %.2f s are lost", ways[i], lost);
        struct process report = run("./perflet", "report", "--format=folded");
        expect_status(report, 0);
        expect_text(report.err, "is unfinished, so its recorder was killed");
        expect_all(report.out, IN_SPIN, IN_MIDDLE);
    }
}

TEST(a_process_outlives_whatever_is_attached_to_it)
{
    static const int signals[] = {SIGKILL, SIGINT, SIGTERM};
    need_sampling();
    struct process target = start_until_ready(
        NULL, WORDS("sh", "-c", ": >ready; until [ -e enough ]; do :; done; exit 42"));
    for (size_t i = 0; i < 2 * COUNT(signals); i++) {
        const char *pid = format("%d", target.pid);
        struct process watcher = start(NULL, "./perflet", i % 2 ? "record" : "stat", "-p", pid);
        usleep(100000);
        kill(watcher.pid, signals[i / 2]);
        finish(watcher);
        expect_text(read_file(format("/proc/%s/status", pid), NULL), "TracerPid:\t0\n");
        expect_no_text(read_file(format("/proc/%s/status", pid), NULL), "stop");
    }
    write_file("enough", "", 0);
    expect_status(finish(target), 42);
}

TEST(the_command_starts_with_the_signals_limits_and_descriptors_it_would_have)
{
    const char *show = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -a; ls /proc/self/fd";
    need_sampling();
    const char *plain = output_of("sh", "-c", format("ulimit -Sn 200; sh -c \"%s\"", show));
    for (int i = 0; i < 2; i++)
        assert_string_equal(output_of("sh", "-c",
                                      format("ulimit -Sn 200; ./perflet %s sh -c \"%s\"",
                                             i ? "record" : "stat -o counts", show)),
                            plain);
}

/* Records a script onto a disk of a few pages, and leaves the file as perf.data. */
static struct process record_onto_small_disk(const char *option, const char *script)
{
    const char *mounting =
        "mkdir -p disk && mount -t tmpfs -o size=$(($(getconf PAGESIZE) * 8)) none disk";
    unlink("perf.data");
    return run_after_mounting(mounting,
                              format("./perflet record %s -o disk/perf.data sh -c \"$1\" %070000d; "
                                     "status=$?; cp disk/perf.data .; exit $status",
                                     option, 0),
                              script);
}

TEST(a_full_disk_leaves_a_readable_file_and_the_command_running)
{
    need_sampling();
    for (int i = 0; i < 2; i++) {
        struct process process = record_onto_small_disk(
            i ? "-z" : "-g", "./known middle 0.15; sleep 0.4; cat /dev/zero >disk/filler 2>&-; "
                             "./known middle 0.6; echo done");
        expect_status(process, 1);
        expect_text(process.err, "No space left on device; it holds what was recorded until then");
        assert_string_equal(process.out, "done\n");
        expect_text(run("./perflet", "report").err, "ran out of space");
        expect_all(folded(), IN_SPIN, IN_MIDDLE);
    }
}

/* The long command line is among the features, which come after the last record. */
TEST(a_disk_that_fills_at_the_very_end_loses_no_sample)
{
    need_sampling();
    skip_unless(getpagesize() == 4096, "the disk would be too large");
    expect_text(record_onto_small_disk("-g", "./known middle 0.1").err, "No space left");
    assert_int_equal(count_text(read_samples("perf.data").notices, "\n"), 1);
    expect_all(folded(), IN_SPIN, IN_MIDDLE);
}

static bool is_being_named(void)
{
    uint64_t data_size = 0;
    char end[8] = "";
    int fd = open("perf.data", O_RDONLY | O_CLOEXEC);
    bool is_read =
        pread(fd, &data_size, 8, 48) == 8 && pread(fd, end, 8, lseek(fd, -8, SEEK_END)) == 8;
    close(fd);
    return is_read && data_size && memcmp(end, "PERFLET", 8) != 0;
}

/* Interrupts a recorder, and lets it go on in short steps until it has begun to look up names. */
static struct process stop_while_naming(void)
{
    for (int attempt = 0;; attempt++) {
        expect(attempt < 20, "the recorder was never caught naming");
        unlink("perf.data");
        struct process recorder =
            start_until_ready(&(struct launch){.own_group = true},
                              WORDS("./perflet", "record", "./known", "waits", "0.1"));
        kill(-recorder.pid, SIGINT);
        siginfo_t info;
        while (kill(recorder.pid, SIGSTOP) == 0 &&
               waitid(P_PID, (id_t)recorder.pid, &info, WSTOPPED | WEXITED | WNOWAIT) == 0 &&
               info.si_code == CLD_STOPPED) {
            if (is_being_named())
                return recorder;
            kill(recorder.pid, SIGCONT);
            usleep(200);
        }
        finish(recorder);
    }
}

TEST(a_second_interrupt_or_a_kill_during_naming_leaves_a_valid_file)
{
    need_sampling();
    for (int kills = 0; kills < 2; kills++) {
        struct process recorder = stop_while_naming();
        kill(recorder.pid, kills ? SIGKILL : SIGINT);
        kill(recorder.pid, SIGCONT);
        expect_status(finish(recorder), kills ? -SIGKILL : 128 + SIGINT);
        assert_int_equal(is_being_named(), kills);
        assert_string_equal(read_samples("perf.data").notices, "");
        expect_all(folded(), IN_SPIN, FROM_MAIN ";waits;middle;spin");
    }
}

TEST(with_few_descriptors_it_refuses_at_once_or_gives_whole_stacks)
{
    need_no_sanitizer();
    need_sampling_as_user();
    rlim_t enough = 16 + 2 * (rlim_t)sysconf(_SC_NPROCESSORS_CONF);
    int successes = 0;
    for (rlim_t limit = 8; successes < 3; limit++) {
        expect(limit < enough + 3, "%d descriptors are not enough", (int)enough);
        output_of("rm", "-f", "perf.data", "perf.data.old");
        struct launch launch = {.as_user = true, .limit = {RLIMIT_NOFILE, limit}};
        struct process process =
            run_with(&launch, "./perflet", "record", "./known", "middle", "0.1");
        if (process.status) {
            expect_status(process, 1);
            expect_text(process.err, "open files");
            assert_true(!successes && count_text(process.err, "\n") == 1 &&
                        access("perf.data", F_OK) != 0);
            continue;
        }
        successes++;
        expect_all(folded(), IN_SPIN, IN_MIDDLE);
        if (!strstr(process.err, "Too many open files"))
            expect_text(process.err, "spin (ways.h:");
    }
}

/* The offset of the first record of a type at or after `from`. */
static size_t find_record(const char *bytes, uint32_t type, size_t from)
{
    uint64_t at;
    struct perf_event_header header;
    for (memcpy(&at, bytes + 40, 8);; at += header.size) {
        memcpy(&header, bytes + at, sizeof header);
        if (at >= from && header.type == type)
            return (size_t)at;
    }
}

static size_t samples_between(const char *bytes, size_t from, size_t until)
{
    size_t count = 0;
    for (struct perf_event_header header; from < until; from += header.size) {
        memcpy(&header, bytes + from, sizeof header);
        count += header.type == PERF_RECORD_SAMPLE;
    }
    return count;
}

TEST(damage_in_the_middle_costs_only_the_rest_of_its_round)
{
    need_sampling();
    record("./known", "middle", "0.7");
    size_t all = read_samples("perf.data").count;
    size_t size;
    const char *whole = read_file("perf.data", &size);
    size_t damage = find_record(whole, PERF_RECORD_SAMPLE, find_record(whole, ROUND, 8000));
    size_t resumed = find_record(whole, ROUND, damage + 100);
    char *bytes = read_file("perf.data", NULL);
    const char *said = format("is damaged at offset %zu; the records up to offset %zu are left out",
                              damage, resumed);
    for (int fill = 0; fill <= 0xff; fill += 0xff) {
        memset(bytes + damage, fill, 100);
        write_file("perf.data", bytes, size);
        assert_int_equal(read_samples("perf.data").count,
                         all - samples_between(whole, damage, resumed));
        expect_text(run("sh", "-c", "cat perf.data | ./perflet script -i -").err, said);
        expect_text(run("./perflet", "report").err, said);
        expect_all(folded(), IN_SPIN, IN_MIDDLE);
    }

    write_file("perf.data", whole, resumed + 3);
    assert_int_equal(read_samples("perf.data").count,
                     samples_between(whole, find_record(whole, PERF_RECORD_SAMPLE, 0), resumed));
    expect_text(run("./perflet", "report").err,
                format("ends inside the record at offset %zu", resumed));
}

TEST(damage_in_a_compressed_file_leaves_what_came_before)
{
    need_sampling();
    record("-z", "./known", "middle", "0.7");
    struct contents whole = read_samples("perf.data");
    size_t size;
    char *bytes = read_file("perf.data", &size);
    size_t damage =
        find_record(bytes, COMPRESSED, find_record(bytes, ROUND, find_record(bytes, ROUND, 0) + 1));
    memset(bytes + damage + 8, 0xff, 8);
    write_file("perf.data", bytes, size);
    struct contents rest = read_samples("perf.data");
    expect_text(rest.notices, format("is damaged in the compressed record at offset %zu;", damage));
    assert_true(rest.count > 0 && rest.count < whole.count);
    assert_memory_equal(rest.times, whole.times, rest.count * sizeof *rest.times);
}

RUN_TESTS(CASE(a_killed_recorder_loses_less_than_a_second_and_spares_the_command),
          CASE(a_process_outlives_whatever_is_attached_to_it),
          CASE(the_command_starts_with_the_signals_limits_and_descriptors_it_would_have),
          CASE(a_full_disk_leaves_a_readable_file_and_the_command_running),
          CASE(a_disk_that_fills_at_the_very_end_loses_no_sample),
          CASE(a_second_interrupt_or_a_kill_during_naming_leaves_a_valid_file),
          CASE(with_few_descriptors_it_refuses_at_once_or_gives_whole_stacks),
          CASE(damage_in_the_middle_costs_only_the_rest_of_its_round),
          CASE(damage_in_a_compressed_file_leaves_what_came_before))
