/* perf reads our recordings as we do, and we read its. */
#include "recording.h"

#include <perflet/reader.h>

#include <inttypes.h>

#define need_perf() (need_sampling(), need_program("perf"))

/* The text without its white space, which perf uses for alignment. */
static char *squeezed(const char *text)
{
    char *copy = format("%s", text);
    char *to = copy;
    for (; *text; text++)
        if (!strchr(" \t\n", *text))
            *to++ = *text;
    *to = '\0';
    return copy;
}

static char *describe_samples(const char *path)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct perflet_reader *reader;
    const struct perflet_record *record;
    uint64_t last_time = 0;
    expect_ok(perflet_reader_open(path, &reader, &error));
    while (perflet_reader_next(reader, &record, &error) > 0) {
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        assert_true(record->time >= last_time);
        last_time = record->time;
        fprintf(out, "%u/%u %" PRIu64 ".%09" PRIu64 ": %" PRIu64 "\n", record->pid, record->tid,
                record->time / 1000000000, record->time % 1000000000, record->sample.period);
    }
    perflet_reader_close(reader);
    fclose(out);
    char *result = squeezed(text);
    free(text);
    return result;
}

static void expect_the_samples_of_perf(const char *path)
{
    const char *theirs = squeezed(
        output_of("perf", "script", "-i", path, "--ns", "-G", "-F", "pid,tid,time,period"));
    assert_true(count_text(theirs, ":") > 100);
    assert_true(strcmp(describe_samples(path), theirs) == 0);
}

/* How many samples perf shows with each number of frames. */
static void count_depths_of_perf(long *depths, size_t most)
{
    char *rest = output_of("perf", "script", "--max-stack", "5000", "--no-inline", "-F", "tid,ip");
    size_t depth = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (*line == '\t') {
            depth++;
        } else if (depth) {
            expect(depth < most, "%zu frames", depth);
            depths[depth]++;
            depth = 0;
        }
    }
}

TEST(perf_script_gives_the_same_samples_and_whole_stacks)
{
    need_perf();
    record("sh", "-c",
           "./known threads 0.2; ./known deep 0.1; ./known signalled 0.1; ./known calls 0.1");
    expect_the_samples_of_perf("perf.data");

    static long depths[5000];
    count_depths_of_perf(depths, COUNT(depths));
    struct perflet_profile *profile;
    struct perflet_profile_options options = {sizeof options, .flags = PERFLET_PROFILE_NO_INLINE};
    expect_ok(perflet_profile_open("perf.data", &options, &profile, &error));
    const struct perflet_stack *stack;
    for (size_t i = 0; (stack = perflet_profile_stack(profile, i)); i++)
        depths[stack->frame_count] -= (long)stack->samples;
    perflet_profile_close(profile);
    for (size_t depth = 0; depth < COUNT(depths); depth++)
        assert_int_equal(depths[depth], 0);

    const char *names =
        output_of("perf", "script", "--max-stack", "5000", "--no-inline", "-F", "ip,sym");
    long through_handler = samples_matching(folded(), ";main;signalled;.*;handler(;|$)");
    assert_true(through_handler > 20);
    assert_int_equal(count_text(names, " handler\n"), through_handler);
    assert_int_equal(count_text(names, " deep\n"), samples_matching(folded(), ";deep(;|$)"));
}

TEST(perf_report_and_inject_accept_the_file)
{
    need_perf();
    record("./known", "split");
    struct process report = run("perf", "report", "--stdio", "--no-inline");
    expect_status(report, 0);
    expect_text(report.out, "seventy");
    expect_no_text(report.err, "rror");
    expect_text(output_of("perf", "buildid-list"), "/known\n");

    const char *before = folded();
    output_of("perf", "inject", "-i", "perf.data", "-o", "plain.data");
    output_of("perf", "inject", "-b", "-i", "perf.data", "-o", "with-ids.data");
    expect_the_samples_of_perf("with-ids.data");
    assert_string_equal(folded_with("plain.data"), before);
    assert_string_equal(folded_with("with-ids.data"), before);
}

TEST(a_recording_by_perf_is_unwound_when_it_is_read)
{
    need_perf();
    skip_unless(run("perf", "record", "-q", "-N", "--no-bpf-event", "-o", "theirs.data", "-F",
                    "999", "--call-graph", "dwarf", "./known", "threads")
                        .status == 0,
                "perf cannot record here");
    expect_the_samples_of_perf("theirs.data");
    expect_all(folded_with("theirs.data"), ";spin", "^known;[^;]+;[^;]+;worker;middle;spin");
}

TEST(perf_records_while_the_whole_system_is_sampled)
{
    need_program("perf");
    skip_unless(geteuid() == 0, "it needs root");
    need_sampling();
    output_of("./perflet", "record", "-a", "-F", "9", "-o", "/dev/null", "perf", "record", "-q",
              "-N", "--no-bpf-event", "-e", "cpu-clock", "-o", "theirs.data", "true");
}

RUN_TESTS(CASE(perf_records_while_the_whole_system_is_sampled),
          CASE(perf_script_gives_the_same_samples_and_whole_stacks),
          CASE(perf_report_and_inject_accept_the_file),
          CASE(a_recording_by_perf_is_unwound_when_it_is_read))
