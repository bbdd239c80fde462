#include "stores.h"

#include "profile/profile.h"

#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

char exporter_notices[4096];

struct perflet_profile *story_at(uint64_t time)
{
    static struct perflet_profile *story;
    if (!story) {
        invent_story();
        assert_int_equal(rename("perf.data", "story.data"), 0);
        expect_ok(perflet_profile_open("story.data", NULL, &story, &error));
    }
    story->wall_origin = time * SECOND;
    story->duration = 10 * SECOND;
    story->cpu_time = (struct pfl_cpu_time){SECOND + SECOND / 4, SECOND / 4, 0};
    return story;
}

static void keep_notice(const char *text, void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    (void)unused;
    pthread_mutex_lock(&lock);
    size_t used = strlen(exporter_notices);
    snprintf(exporter_notices + used, sizeof exporter_notices - used, "%s\n", text);
    pthread_mutex_unlock(&lock);
}

struct perflet_exporter *open_exporter(const char *address, struct perflet_exporter_options options)
{
    struct perflet_exporter *exporter;
    options.size = sizeof options;
    options.notice = keep_notice;
    *exporter_notices = '\0';
    setenv("XDG_STATE_HOME", format("%s/state", getcwd((char[PATH_MAX]){0}, PATH_MAX)), 1);
    expect_ok(perflet_exporter_open(address, &options, &exporter, &error));
    return exporter;
}

void export_stories(const char *address, const char *const *labels, uint64_t time, size_t count)
{
    struct perflet_exporter *exporter =
        open_exporter(address, (struct perflet_exporter_options){.labels = labels});
    for (size_t i = 0; i < count; i++)
        expect_ok(perflet_exporter_add(exporter, story_at(time + 10 * i), &error));
    expect_ok(perflet_exporter_flush(exporter, 60000, &error));
    perflet_exporter_close(exporter);
}

struct perflet_summary store_summary(const char *address, const char *const *conditions)
{
    struct perflet_store_query query = {.size = sizeof query, .conditions = conditions};
    struct perflet_profile *profile;
    int result = perflet_store_read(address, &query, NULL, &profile, &error);
    expect(result == 0 || result == -ENODATA, "%s", error.message);
    struct perflet_summary summary = {0};
    if (result == 0)
        summary = *perflet_profile_summary(profile, 0);
    perflet_profile_close(profile);
    summary.event = NULL;
    return summary;
}

static void find_odd_label(const struct perflet_store_label *label, void *found)
{
    *(int *)found += strcmp(label->key, "o'dd\\\"") == 0 && strcmp(label->value, ODD_LABEL) == 0 &&
                     label->cpu_time == SECOND;
    *(int *)found += strcmp(label->key, "comm") == 0 && strcmp(label->value, ODD_COMM) == 0;
}

/* All that a caller can see of the stacks, but for their threads and addresses. */
static char *describe_stacks(struct perflet_profile *profile)
{
    FILE *file = fopen("stacks", "w");
    assert_non_null(file);
    const struct perflet_stack *stack;
    for (size_t i = 0; (stack = perflet_profile_stack(profile, i)); i++) {
        fprintf(file, "%s %s %" PRIu64 " %" PRIu64 " %zu %d %d",
                perflet_profile_summary(profile, stack->event)->event->name, stack->comm,
                stack->samples, stack->period, stack->exact_count, stack->truncation, stack->wait);
        for (size_t level = 0; level < stack->frame_count; level++) {
            const struct perflet_frame *frame = stack->frames[level];
            fprintf(file, " %s|%s|%s|%s|%s|%u|%u|%d", frame->function, frame->signature ?: "-",
                    frame->declaration ?: "-", frame->binary, frame->file ?: "-", frame->line,
                    frame->flags, frame->inlined_into != NULL);
        }
        fputc('\0', file);
    }
    fclose(file);
    return output_of("sh", "-c", "LC_ALL=C sort -z stacks | tr '\\0' '\\n'");
}

/* Gives the story what only other recordings have. */
static void embellish(struct perflet_profile *story, bool is_on)
{
    struct perflet_frame *frame = (struct perflet_frame *)story->locations.items[0].frame;
    frame->signature = is_on ? "(int) const" : NULL;
    frame->declaration = is_on ? "app.c:7" : NULL;
    frame->flags ^= 1U << 31;
}

void expect_round_trip(const char *address)
{
    const char *const *labels = WORDS("O'dd\\\" = " ODD_LABEL);
    struct perflet_profile *story = story_at(0);
    embellish(story, true);
    const char *expected = describe_stacks(story);
    export_stories(address, labels, (uint64_t)time(NULL), 1);
    embellish(story, false);
    export_stories(address, WORDS("o'dd\\\"=" ODD_LABEL "z"), (uint64_t)time(NULL), 1);

    struct perflet_store_query query = {.size = sizeof query, .conditions = labels};
    struct perflet_profile *profile;
    expect_ok(perflet_store_read(address, &query, NULL, &profile, &error));
    expect_text(expected, ODD_NAME);
    assert_string_equal(describe_stacks(profile), expected);
    assert_int_equal(perflet_profile_summary(profile, 0)->lost, 5);
    assert_int_equal(perflet_profile_summary(profile, 0)->unsampled, SECOND / 4);
    perflet_profile_close(profile);

    int found = 0;
    expect_ok(perflet_store_labels(address, &query, find_odd_label, &found, &error));
    assert_int_equal(found, 2);
}

static struct process ask(const char *address, const char *command, const char *options)
{
    return run("sh", "-c", format("./perflet %s -i \"$0\" %s", command, options), address);
}

static void expect_selections(const char *address, uint64_t start)
{
    const struct {
        const char *options;
        int samples;
    } cases[] = {
        {"", 6000},
        {"--where version=1", 3000},
        {"--where ' VERSION = 2 '", 2000},
        {"--where version=", 1000},
        {"--where 'version!=1' --where 'version!=2'", 1000},
        {"--where version=1 --where version=2", 5000},
        {"--where host=a --where version=2 --where host=b", 2000},
        {"--where comm=worker --where host=a", 300},
        {"--since 30m", 3000},
        {"--until 30m", 3000},
        {format("--since @%" PRIu64 " --until @%" PRIu64, start + 10, start + 20), 1000},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_text(ask(address, "report", cases[i].options).out,
                    format("Samples: %d of cpu-clock (%.2f s)", cases[i].samples,
                           cases[i].samples / 1000.0));
    expect_text(ask(address, "report", "--where versio=1").err,
                "no sample has a label 'versio'; there are comm, host, version");
    expect_text(ask(address, "report", "--where host=A").err, "values are a, b, c");
    expect_text(ask(address, "report", "--until 2d").err, "no samples in that range of time");
    expect_status(ask(address, "report", "--until 2d"), 1);
}

void expect_questions_answered(const char *address)
{
    uint64_t start = (uint64_t)time(NULL) / 60 * 60 - 3600;
    export_stories(address, WORDS("host=a", "version=1"), start, 3);
    export_stories(address, WORDS("host=b", "version=2"), start + 3000, 2);
    export_stories(address, WORDS("host=c"), start + 3000, 1);
    expect_selections(address, start);

    expect_text(ask(address, "report", "--sort Version,host").out,
                "   Self   Samples  version  host\n"
                " 50.00%      3000  1        a\n"
                " 33.33%      2000  2        b\n"
                " 16.67%      1000  [none]   c\n");
    expect_text(ask(address, "report", "--sort hots").err, "'hots' is no sort key, and no label");
    expect_text(ask(address, "report", "--format folded").out,
                "app;_start;main;parse;hash 2400000\n");
    expect_text(ask(address, "report", "--event wall").out, "9.00 s wall (6.00 s on the CPU");
    assert_string_equal(ask(address, "labels", "version").out,
                        "      3.00 s  version=1\n      2.00 s  version=2\n");
    expect_text(ask(address, "diff", "--format folded version=2 'host=a, until=30m'").out,
                "parse;hash 800000 1200000\n");
    assert_string_equal(ask(address, "annotate", "--where host=c parse | tail -n +4").out,
                        run("sh", "-c", "./perflet annotate -i story.data parse | tail -n +3").out);

    /* Steps of 20 s: the two first batches are one, and the last is 50 minutes later. */
    const char *times = ask(address, "report", "--comm app --focus hash --format firefox").out;
    assert_string_equal(
        query_json(format("%s", output_of("sh", "-c", "echo \"$0\" | tr -d '\\n'", times)),
                   "[int(t) for t in rows[0]['threads'][0]['samples']['time']]"),
        "[10000, 30000, 3010000]");
}

size_t count_files(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

void set_mode(const struct receiver *receiver, const char *mode)
{
    write_file("mode", mode, strlen(mode));
    assert_int_equal(rename("mode", format("%s/mode", receiver->directory)), 0);
}

struct receiver start_receiver(const char *directory, const char *mode, const char *certificate)
{
    struct receiver receiver = {.directory = directory};
    setenv("no_proxy", "127.0.0.1", 1);
    assert_int_equal(mkdir(directory, 0755), 0);
    set_mode(&receiver, mode);
    receiver.process = start(NULL, "/usr/bin/python3",
                             SOURCE_DIRECTORY "/tests/support/receiver.py", directory, certificate);
    const char *path = format("%s/port", directory);
    wait_until(access(path, F_OK) == 0);
    receiver.port = (int)strtol(read_file(path, &(size_t){0}), NULL, 10);
    return receiver;
}

const char *make_certificate(void)
{
    skip_unless(run("openssl", "version").status == 0, "openssl is not installed");
    output_of("sh", "-c",
              "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
              "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out own.pem && "
              "cat key.pem >>own.pem");
    return "own.pem";
}
