/* A live recorder: its named samples, its cuts and their merge, its snapshots, and what it keeps.
 */
#include "recording.h"

#include <perflet/recorder.h>
#include <perflet/report.h>

#include <glob.h>
#include <malloc.h>
#include <signal.h>

#define SECOND UINT64_C(1000000000)

enum {
    PAGES = 3000, /* that "churn faults" touches */
    MOST_CUTS = 4096,
};

static struct perflet_command *command;
static struct perflet_recorder *recorder;
static bool has_ended;

/* `words` is NULL for the calling thread. */
static void start_live(const char *const *words, struct perflet_recorder_options options)
{
    need_sampling();
    if (words)
        expect_ok(perflet_command_open((char *const *)words, &command, &error));
    options.size = sizeof options;
    options.command = command;
    options.events = options.events ? options.events : "cpu-clock";
    options.flags |= PERFLET_RECORDER_LIVE;
    expect_ok(perflet_recorder_open(&options, &recorder, &error));
    expect_ok(perflet_recorder_start(recorder, &error));
}
#define LIVE(words, ...) start_live(words, (struct perflet_recorder_options){__VA_ARGS__})
#define EACH_FAULT .events = "page-faults:u", .period = 1, .call_graph = PERFLET_CALL_GRAPH_FP

/* Waits that long at most. Once the command has ended, it finishes the recording. */
static bool is_running(int milliseconds)
{
    if (!has_ended && perflet_command_wait(command, milliseconds, NULL, &error) != 0) {
        has_ended = true;
        expect_ok(perflet_recorder_finish(recorder, NULL, &error));
    }
    return !has_ended;
}

static int stop_live(void **state)
{
    (void)state;
    if (command && !has_ended) {
        kill(perflet_command_pid(command), SIGKILL);
        perflet_command_wait(command, -1, NULL, NULL);
    }
    perflet_recorder_close(recorder);
    perflet_command_close(command);
    recorder = NULL;
    command = NULL;
    has_ended = false;
    return 0;
}

static char *fold(struct perflet_profile *profile)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    struct perflet_report_options options = {.size = sizeof options,
                                             .format = PERFLET_REPORT_FOLDED};
    expect_ok(perflet_report_write(profile, &options, stream, &error));
    fclose(stream);
    char *kept = format("%s", text);
    free(text);
    return kept;
}

static const struct perflet_named_sample *next_sample(void)
{
    const struct perflet_named_sample *sample;
    int result;
    while ((result = perflet_recorder_next(recorder, 20, &sample, &error)) == -EAGAIN)
        is_running(0);
    expect_ok(result);
    return result ? sample : NULL;
}

/* The index of the first place in that function, or the depth. */
static size_t find(const struct perflet_named_sample *sample, const char *function)
{
    size_t i = 0;
    while (i < sample->depth && strcmp(sample->stack[i]->frame->function, function) != 0)
        i++;
    return i;
}

TEST(each_sample_comes_once_in_order_and_while_the_command_runs)
{
    LIVE(WORDS("./churn", "faults"), EACH_FAULT);
    size_t touches = 0;
    size_t while_running = 0;
    uint64_t time = 0;
    for (const struct perflet_named_sample *sample; (sample = next_sample());) {
        assert_true(sample->record->time >= time && !sample->lost);
        time = sample->record->time;
        touches += find(sample, "touch") == 0;
        while_running += !has_ended;
    }
    assert_int_equal(touches, PAGES);
    assert_true(while_running > 0);
    assert_string_equal(perflet_recorder_event(recorder, 0)->name, "page-faults:u");

    struct perflet_profile *profile;
    assert_int_equal(perflet_recorder_cut(recorder, 0, &profile, &error), -EINVAL);
    expect_text(error.message, "being read sample by sample");
}

TEST(a_sample_tells_which_frames_are_inferred)
{
    LIVE(WORDS("./known", "huge"), .events = "cpu-clock:u");
    size_t inferred = 0;
    for (const struct perflet_named_sample *sample; (sample = next_sample());) {
        if (find(sample, "spin") != 0 || sample->truncation)
            continue;
        /* The frame of huge() is larger than any copy of the stack. */
        assert_true(find(sample, "huge") < sample->exact_depth);
        assert_true(find(sample, "main") >= sample->exact_depth);
        assert_true(find(sample, "_start") == sample->depth - 1);
        inferred++;
    }
    assert_true(inferred > 20);
}

TEST(a_sample_tells_why_its_thread_waited)
{
    LIVE(WORDS("./sleeper", "naps", "0.01"), .flags = PERFLET_RECORDER_OFF_CPU);
    uint64_t blocked = 0;
    for (const struct perflet_named_sample *sample; (sample = next_sample());) {
        const char *event = perflet_recorder_event(recorder, sample->record->event)->name;
        assert_int_equal(sample->wait != PERFLET_WAIT_NONE, !strcmp(event, PERFLET_OFF_CPU_EVENT));
        blocked += sample->wait == PERFLET_WAIT_BLOCKED ? sample->period : 0;
    }
    assert_true(blocked > SECOND / 10);
}

static size_t cut_all(struct perflet_profile *cuts[MOST_CUTS], uint32_t flags)
{
    size_t count = 0;
    for (bool is_last = false; !is_last; count++) {
        is_last = !is_running((int)random_below(150));
        assert_true(count < MOST_CUTS);
        expect_ok(perflet_recorder_cut(recorder, flags, &cuts[count], &error));
    }
    return count;
}

TEST(cuts_add_up_exactly_and_merge_into_the_whole)
{
    static struct perflet_profile *cuts[MOST_CUTS];
    LIVE(WORDS("./churn", "faults"), EACH_FAULT);
    size_t count = cut_all(cuts, PERFLET_PROFILE_TIMES);
    stop_live(NULL); /* profiles outlive their recorder */

    long touches = 0;
    size_t filled = 0;
    uint64_t samples = 0;
    uint64_t end = perflet_profile_summary(cuts[0], 0)->start;
    for (size_t i = 0; i < count; i++) {
        const struct perflet_summary *summary = perflet_profile_summary(cuts[i], 0);
        assert_int_equal(summary->start, end);
        end += summary->duration;
        samples += summary->samples;
        filled += summary->samples > 0;
        touches += samples_matching(fold(cuts[i]), ";touch$");
    }
    assert_int_equal(touches, PAGES);
    assert_true(filled > 1);

    struct perflet_profile *whole;
    expect_ok(perflet_profile_merge(cuts, count, &whole, &error));
    for (size_t i = 0; i < count; i++)
        perflet_profile_close(cuts[i]);
    const struct perflet_summary *summary = perflet_profile_summary(whole, 0);
    assert_int_equal(summary->samples, samples);
    assert_int_equal(summary->start + summary->duration, end);
    assert_int_equal(count_text(fold(whole), ";touch "), 1);
    assert_int_equal(samples_matching(fold(whole), ";touch$"), PAGES);
    perflet_profile_close(whole);
}

TEST(profiles_of_different_recordings_merge_by_event)
{
    need_sampling();
    struct perflet_profile *parts[2];
    record("-e", "cpu-clock:u", "-o", "first.data", "./known", "noreturn", "0.1");
    record("-e", "page-faults:u,cpu-clock:u", "-o", "second.data", "./known", "inlined", "0.1");
    expect_ok(perflet_profile_open("first.data", NULL, &parts[0], &error));
    expect_ok(perflet_profile_open("second.data", NULL, &parts[1], &error));

    struct perflet_profile *merged;
    assert_int_equal(perflet_profile_merge(parts, 0, &merged, &error), -EINVAL);
    expect_ok(perflet_profile_merge(parts, 2, &merged, &error));
    assert_int_equal(perflet_profile_summary(merged, 0)->period,
                     perflet_profile_summary(parts[0], 0)->period +
                         perflet_profile_summary(parts[1], 1)->period);
    assert_int_equal(perflet_profile_summary(merged, 1)->samples,
                     perflet_profile_summary(parts[1], 0)->samples);
    assert_null(perflet_profile_summary(merged, 2));
    assert_int_equal(samples_matching(fold(merged), ";last_words;"),
                     samples_matching(fold(parts[0]), ";last_words;"));
    expect_share(fold(merged), IN_SPIN, ";outer_inlined;inner_inlined;middle;spin", 0.2, 0.8);
    perflet_profile_close(merged);
    perflet_profile_close(parts[0]);
    perflet_profile_close(parts[1]);
}

TEST(cuts_name_each_jit_function_for_its_time)
{
    static struct perflet_profile *cuts[MOST_CUTS];
    need_x86_64();
    LIVE(WORDS("sh", "-c", "exec ./jit dumped >/dev/null"), .events = "cpu-clock:u");
    size_t count = cut_all(cuts, 0);
    struct perflet_profile *whole;
    expect_ok(perflet_profile_merge(cuts, count, &whole, &error));
    expect_all(fold(whole), ";early;.*;spin", ";early;first one;middle;spin");
    expect_all(fold(whole), ";late;.*;spin", ";late;second one;middle;spin");
    perflet_profile_close(whole);
    while (count)
        perflet_profile_close(cuts[--count]);
}

static char *snapshot(uint64_t window, uint32_t flags)
{
    struct perflet_profile *profile;
    expect_ok(perflet_recorder_snapshot(recorder, window, flags, &profile, &error));
    return fold(profile);
}

TEST(a_snapshot_forgets_what_is_older_than_its_window)
{
    LIVE(NULL, .frequency = 999);
    burn(0.2);
    expect_ok(perflet_recorder_finish(recorder, NULL, &error));
    expect_text(snapshot(100 * SECOND, 0), ";burn");
    expect_text(snapshot(100 * SECOND, 0), ";burn");
    assert_string_equal(snapshot(1, 0), "");
    assert_string_equal(snapshot(100 * SECOND, 0), "");
}

TEST(a_snapshot_covers_its_whole_window)
{
    LIVE(WORDS("./known", "middle", "60"), .frequency = 999);
    struct perflet_profile *profile;
    do {
        usleep(100000);
        expect_ok(perflet_recorder_snapshot(recorder, SECOND / 10, 0, &profile, &error));
    } while (!perflet_profile_summary(profile, 0)->samples ||
             perflet_profile_summary(profile, 0)->duration < SECOND / 10);
    assert_int_equal(perflet_profile_summary(profile, 0)->duration, SECOND / 10);
}

TEST(exact_in_one_snapshot_does_not_stick_to_the_next)
{
    LIVE(WORDS("./known", "huge"), .events = "cpu-clock:u");
    while (is_running(-1))
        ;
    expect_all(snapshot(100 * SECOND, PERFLET_PROFILE_EXACT), IN_SPIN, "truncated");
    expect_share(snapshot(100 * SECOND, 0), IN_SPIN, FROM_MAIN ";huge;middle;spin", 0.95, 1);
}

static size_t heap_size(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* With the command stopped, so that no samples are on their way. */
static size_t heap_after_snapshots(int count)
{
    struct perflet_profile *profile;
    kill(perflet_command_pid(command), SIGCONT);
    for (int i = 0; i < count; i++) {
        usleep(100000);
        expect_ok(perflet_recorder_snapshot(recorder, SECOND / 2, 0, &profile, &error));
        assert_in_range(perflet_profile_summary(profile, 0)->samples, 0, 3000);
    }
    kill(perflet_command_pid(command), SIGSTOP);
    do {
        usleep(100000);
        expect_ok(perflet_recorder_snapshot(recorder, SECOND / 2, 0, &profile, &error));
    } while (perflet_profile_summary(profile, 0)->samples);
    return heap_size();
}

TEST(snapshots_keep_memory_steady)
{
    need_no_sanitizer();
    LIVE(WORDS("./known", "deep", "60"), .events = "cpu-clock:u", .frequency = 4999);
    size_t before = heap_after_snapshots(10);
    size_t after = heap_after_snapshots(20);
    expect(after < before + (4 << 20), "from %zu to %zu bytes", before, after);
}

static size_t count_descriptors(void)
{
    glob_t found;
    assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* Takes cuts up to the end, and counts the samples that have the function. */
static uint64_t drain(const char *function)
{
    uint64_t samples = 0;
    for (bool is_last = false; !is_last;) {
        struct perflet_profile *cut;
        is_last = !is_running(100);
        expect_ok(perflet_recorder_cut(recorder, 0, &cut, &error));
        const struct perflet_stack *stack;
        for (size_t i = 0; (stack = perflet_profile_stack(cut, i)); i++)
            for (size_t at = 0; at < stack->frame_count; at++)
                samples += strcmp(stack->frames[at]->function, function) ? 0 : stack->samples;
        perflet_profile_close(cut);
    }
    return samples;
}

TEST(dead_jit_processes_keep_no_descriptors)
{
    need_x86_64();
    LIVE(WORDS("sh", "-c", "for i in $(seq 300); do ./jit dumped 0.002; done >/dev/null"),
         .events = "cpu-clock:u");
    size_t before = count_descriptors();
    assert_true(drain("second one") > 100);
    assert_in_range(count_descriptors(), 0, before + 8);
}

TEST(thousands_of_different_programs_leave_little_behind)
{
    need_no_sanitizer();
    LIVE(WORDS("./churn", "programs"), .events = "cpu-clock:u", .frequency = 4999);
    size_t descriptors = count_descriptors();
    size_t mappings = count_text(read_file("/proc/self/maps", NULL), "\n");
    assert_true(drain("briefly") > 500);
    assert_in_range(count_descriptors(), 0, descriptors);

    /* Each of the 2,000 that is still held has a mapping. */
    assert_in_range(count_text(read_file("/proc/self/maps", NULL), "\n"), 0, mappings + 800);
    size_t with_recorder = heap_size();
    stop_live(NULL);
    expect(with_recorder < heap_size() + (64 << 20), "it held %zu bytes",
           with_recorder - heap_size());
}

TEST(forks_share_the_mappings_of_their_parent)
{
    need_no_sanitizer();
    need_sampling();
    skip_unless(strtol(read_file("/proc/sys/vm/max_map_count", NULL), NULL, 10) > 31000,
                "a process may not have that many mappings");
    struct process process = record("-e", "cpu-clock:u", "-m", "8M", "./churn", "mappings");
    /* A copy for each child would take 96 MB. */
    assert_in_range(process.peak_kib, 0, 70 << 10);
    assert_in_range(run("./perflet", "report").peak_kib, 0, 40 << 10);
    expect_all(folded(), IN_SPIN, FROM_MAIN ";mappings;middle;spin");
}

#define LIVE_CASE(name) cmocka_unit_test_teardown(name, stop_live)

RUN_TESTS(CASE(forks_share_the_mappings_of_their_parent),
          LIVE_CASE(each_sample_comes_once_in_order_and_while_the_command_runs),
          LIVE_CASE(a_sample_tells_which_frames_are_inferred),
          LIVE_CASE(a_sample_tells_why_its_thread_waited),
          LIVE_CASE(cuts_add_up_exactly_and_merge_into_the_whole),
          CASE(profiles_of_different_recordings_merge_by_event),
          LIVE_CASE(cuts_name_each_jit_function_for_its_time),
          LIVE_CASE(a_snapshot_forgets_what_is_older_than_its_window),
          LIVE_CASE(a_snapshot_covers_its_whole_window),
          LIVE_CASE(exact_in_one_snapshot_does_not_stick_to_the_next),
          LIVE_CASE(snapshots_keep_memory_steady),
          LIVE_CASE(dead_jit_processes_keep_no_descriptors),
          LIVE_CASE(thousands_of_different_programs_leave_little_behind))
