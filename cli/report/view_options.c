#include "report/view_options.h"

#include "report/sampled_events.h"

#include "common/advice.h"
#include "common/progress.h"
#include "common/times.h"
#include "report/time_range.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    TERMINAL_ROWS = 30, /* or the hottest functions would scroll away */
};

struct viewing viewing_defaults(void)
{
    return (struct viewing){
        .profile = {.size = sizeof(struct perflet_profile_options), .progress = progress_note},
        .report = {.size = sizeof(struct perflet_report_options)},
    };
}

void viewing_free(struct viewing *viewing)
{
    free((char *)viewing->report.pids);
    free((char *)viewing->report.tids);
    free((char *)viewing->report.comms);
    free((char *)viewing->report.binaries);
    free((char *)viewing->report.symbols);
    free((char *)viewing->report.keys);
}

/* Some of perf's keys only choose the order. The library reads the others. */
static void take_sort_keys(struct viewing *viewing, char *list)
{
    static const struct {
        const char *name;
        bool by_total;
    } orders[] = {{"self", false},   {"total", true},   {"overhead", false},
                  {"sample", false}, {"period", false}, {"overhead_children", true}};
    struct perflet_report_options *report = &viewing->report;
    free((char *)report->keys);
    report->keys = NULL;
    for (char *word; (word = strsep(&list, ","));) {
        size_t i = 0;
        word = cli_trim(word);
        while (i < COUNT(orders) && strcasecmp(word, orders[i].name) != 0)
            i++;
        if (i < COUNT(orders) && orders[i].by_total)
            report->flags |= PERFLET_REPORT_BY_TOTAL;
        else if (i < COUNT(orders))
            report->flags &= ~(uint32_t)PERFLET_REPORT_BY_TOTAL;
        else if (*word)
            report->keys = cli_join(report->keys, word);
        if (strcasestr(word, "cpu"))
            viewing->profile.flags |= PERFLET_PROFILE_CPUS;
    }
}

/* The formats of a profile, and then the analyses. */
static void take_format(struct viewing *viewing, const char *name)
{
    static const char *const formats[] = {
        "text",    "tree",       "folded",   "json",   "html",        "svg", "pprof",
        "firefox", "speedscope", "branches", "memory", "llvm-sample", NULL};
    int format = cli_choice("--format", name, formats);
    int analysis = format - PERFLET_REPORT_SPEEDSCOPE - 1;
    viewing->is_analysis = analysis >= 0;
    viewing->analysis = (enum perflet_analysis)(viewing->is_analysis ? analysis : 0);
    viewing->report.format = (enum perflet_report_format)(viewing->is_analysis ? 0 : format);
}

void viewing_take(struct viewing *viewing, int option, char *value)
{
    static const char *const frames[] = {"language", "all", "native", NULL};
    struct perflet_report_options *report = &viewing->report;

    store_choice_take(&viewing->store, option, value);
    viewing->format_given |= option == OPTION_FORMAT;
    viewing->limit_given |= option == OPTION_PERCENT_LIMIT;
    if (option == 'i')
        viewing->input = value;
    else if (option == 'o')
        viewing->output = value;
    else if (option == OPTION_FORMAT)
        take_format(viewing, value);
    else if (option == OPTION_EVENT)
        report->event = cli_trim(value);
    else if (option == OPTION_TIME)
        viewing->time_range = value;
    else if (option == OPTION_MIN_WAIT)
        viewing->profile.shortest_wait = cli_duration("--min-wait", value);
    else if (option == OPTION_PID)
        report->pids = cli_join(report->pids, cli_trim(value));
    else if (option == OPTION_TID)
        report->tids = cli_join(report->tids, cli_trim(value));
    else if (option == OPTION_COMM)
        report->comms = cli_join(report->comms, cli_trim(value));
    else if (option == OPTION_DSOS)
        report->binaries = cli_join(report->binaries, cli_trim(value));
    else if (option == OPTION_SYMBOLS)
        report->symbols = cli_join(report->symbols, cli_trim(value));
    else if (option == OPTION_SORT)
        take_sort_keys(viewing, value);
    else if (option == OPTION_CHILDREN)
        report->flags =
            (report->flags & ~(uint32_t)PERFLET_REPORT_SELF_ONLY) | PERFLET_REPORT_BY_TOTAL;
    else if (option == OPTION_NO_CHILDREN)
        report->flags |= PERFLET_REPORT_SELF_ONLY;
    else if (option == OPTION_SPAN)
        report->spans = value;
    else if (option == OPTION_FOCUS)
        report->focus = cli_trim(value);
    else if (option == OPTION_IGNORE)
        report->ignore = cli_trim(value);
    else if (option == OPTION_PERCENT_LIMIT)
        report->least_percent = cli_decimal("--percent-limit", value, "%", 100);
    else if (option == OPTION_NO_INLINE)
        viewing->profile.flags |= PERFLET_PROFILE_NO_INLINE;
    else if (option == OPTION_FRAMES)
        report->frames = PERFLET_FRAMES_LANGUAGE + (uint64_t)cli_choice("--frames", value, frames);
    else if (option == OPTION_EXACT)
        viewing->profile.flags |= PERFLET_PROFILE_EXACT;
    else if (option == OPTION_DEBUG_DIR)
        viewing->profile.debug_directories = value;
    else if (option == OPTION_SYMFS)
        viewing->profile.root_directory = cli_directory("--symfs", value);
    else if (option == OPTION_SOURCE_DIR)
        report->source_directories = value;
}

void viewing_guess_format(struct viewing *viewing)
{
    static const struct {
        const char *ending;
        enum perflet_report_format format;
    } endings[] = {
        {".html", PERFLET_REPORT_HTML},
        {".htm", PERFLET_REPORT_HTML},
        {".svg", PERFLET_REPORT_SVG},
        {".folded", PERFLET_REPORT_FOLDED},
        {".pprof", PERFLET_REPORT_PPROF},
        {".pb.gz", PERFLET_REPORT_PPROF},
        {".firefox.json", PERFLET_REPORT_FIREFOX},
        {".speedscope.json", PERFLET_REPORT_SPEEDSCOPE},
        {".json", PERFLET_REPORT_JSON},
    };
    size_t length = viewing->output ? strlen(viewing->output) : 0;
    for (size_t i = 0; !viewing->format_given && i < COUNT(endings); i++) {
        size_t ending = strlen(endings[i].ending);
        if (length >= ending && !strcasecmp(viewing->output + length - ending, endings[i].ending)) {
            viewing->report.format = endings[i].format;
            viewing->format_given = true;
        }
    }
}

void viewing_choose_input(struct viewing *viewing, int argc, char **argv)
{
    bool wants_store = !viewing->input && optind == argc && viewing->store.is_given;
    viewing->input = cli_input(wants_store ? USUAL_STORE : viewing->input, argc, argv);
}

static struct perflet_profile *read_store(const struct viewing *viewing, const char *address,
                                          const struct perflet_profile_options *options)
{
    if (viewing->time_range || viewing->report.pids || viewing->report.tids)
        cli_usage("--time, --pid and --tid are for a recording; a store takes --since, --until and "
                  "--where");
    if (viewing->report.longest || options->shortest_wait)
        cli_usage("--longest and --min-wait are for a recording; a store has only sums of waits");
    struct perflet_error error;
    struct perflet_profile *profile;
    struct perflet_store_query query = store_choice_query(&viewing->store);
    const struct perflet_report_options *report = &viewing->report;
    query.keys = report->keys;
    if (report->format == PERFLET_REPORT_TEXT && !viewing->is_analysis && !report->focus &&
        !report->ignore && !report->binaries && !report->symbols)
        query.flags = PERFLET_STORE_ONLY_KEYS;
    progress_begin("reading", "the store");
    int result = perflet_store_read(address, &query, options, &profile, &error);
    progress_end();
    if (result == -EINVAL)
        cli_usage("%s%s%s", error.message, *error.remedy ? "; " : "", error.remedy);
    if (result < 0)
        cli_fail(&error);
    return profile;
}

struct perflet_profile *viewing_read(const struct viewing *viewing, const char *path)
{
    enum perflet_report_format format = viewing->report.format;
    struct perflet_profile_options options = viewing->profile;
    const char *event = viewing->report.event;
    bool pairs_waits =
        viewing->report.longest || (event && !strcasecmp(event, PERFLET_WAKER_EVENT));
    if (format == PERFLET_REPORT_HTML || format == PERFLET_REPORT_FIREFOX ||
        format == PERFLET_REPORT_SPEEDSCOPE || pairs_waits)
        options.flags |= PERFLET_PROFILE_TIMES;
    if ((format == PERFLET_REPORT_FOLDED || format == PERFLET_REPORT_SVG) &&
        !(viewing->report.flags & PERFLET_REPORT_LINES))
        options.flags |= PERFLET_PROFILE_NO_LINES;
    if (store_is_at(path) || (viewing->store.is_given && access(path, F_OK) < 0))
        return read_store(viewing, path, &options);
    if (viewing->store.is_given)
        cli_usage(
            "--where, --since and --until are for an agent's store; a recording takes --time");

    struct perflet_error error;
    struct perflet_profile *profile = NULL;
    progress_begin("reading", path);
    int result =
        viewing->time_range ? time_range_apply(viewing->time_range, path, &options, &error) : 0;
    if (result == 0)
        result = perflet_profile_open(path, &options, &profile, &error);
    progress_end();
    if (result == -ENOENT && path == viewing->input && store_is_at(USUAL_STORE))
        snprintf(error.remedy, sizeof error.remedy,
                 "for the agent's samples, give -i " USUAL_STORE);
    else if (result == -ENOENT)
        snprintf(error.remedy, sizeof error.remedy, "make one with 'perflet record'%s",
                 path == viewing->input ? ", or name one with -i" : "");
    if (result < 0)
        cli_fail(&error);
    return profile;
}

int viewing_refuse(const struct perflet_error *error)
{
    cli_fail(error);
    return error->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}

FILE *viewing_begin_output(struct viewing *viewing)
{
    struct perflet_report_options *report = &viewing->report;
    FILE *stream = cli_open_output(viewing->output);
    if (!stream)
        return NULL;
    bool is_terminal = isatty(fileno(stream));
    if (is_terminal && report->format == PERFLET_REPORT_PPROF)
        cli_usage("pprof's format is binary; give -o a file, such as cpu.pb.gz");

    report->width = cli_width(stream);
    report->flags |= cli_has_color(stream) ? PERFLET_REPORT_COLOR : 0;
    if (!viewing->limit_given && report->format <= PERFLET_REPORT_TREE) {
        report->least_percent = USUAL_LEAST_PERCENT;
        report->most_rows = is_terminal ? TERMINAL_ROWS : 0;
    }
    if (!is_terminal) {
        static char buffer[1 << 16];
        setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    }
    /* No progress for stdout: a program that reads the pipe may draw on the same terminal. */
    if (stream != stdout)
        progress_begin("writing", viewing->output);
    return stream;
}

int viewing_end_output(FILE *stream, int result, const struct perflet_error *error)
{
    progress_end();
    if (result == 0)
        return cli_finish(stream);
    if (stream != stdout)
        fclose(stream);
    return result == -EPIPE ? EXIT_FAILURE : viewing_refuse(error);
}

int viewing_write(struct viewing *viewing, struct perflet_profile *profile)
{
    struct perflet_error error;
    if (viewing->output && perflet_report_write(profile, &viewing->report, NULL, &error) < 0)
        return viewing_refuse(&error);
    FILE *stream = viewing_begin_output(viewing);
    if (!stream)
        return EXIT_FAILURE;
    int result = perflet_report_write(profile, &viewing->report, stream, &error);
    return viewing_end_output(stream, result, &error);
}

static void mention_other_events(const struct perflet_profile *profile)
{
    char names[256] = "";
    size_t sampled = 0;
    bool has_waits = false;
    for (size_t i = 0; perflet_profile_summary(profile, i); i++) {
        struct sampled_event event = sampled_event_at(profile, i);
        if (!event.samples)
            continue;
        has_waits |= strcmp(event.name, PERFLET_OFF_CPU_EVENT) == 0;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", sampled++ ? ", " : "",
                 event.name);
    }
    if (sampled > 1)
        cli_say("the recording has samples of %zu events; choose one with --event: %s%s", sampled,
                names, has_waits ? ", " PERFLET_WALL_EVENT : "");
}

void viewing_say_notice(const struct perflet_profile *profile, const char *text, void *unused)
{
    static char **said;
    static size_t count;
    (void)profile;
    (void)unused;
    for (size_t i = 0; i < count; i++)
        if (strcmp(said[i], text) == 0)
            return;
    said = cli_need(reallocarray(said, count + 1, sizeof *said));
    said[count++] = cli_need(strdup(text));
    progress_end();
    cli_say_notice(NULL, text);
}

int viewing_run(struct viewing *viewing)
{
    viewing->report.notice = viewing_say_notice;
    struct perflet_profile *profile = viewing_read(viewing, viewing->input);
    int status = profile ? viewing_write(viewing, profile) : EXIT_FAILURE;
    bool has_chosen =
        viewing->report.event || viewing->report.longest || viewing->profile.shortest_wait;
    if (status == 0 && !has_chosen && viewing->report.format != PERFLET_REPORT_HTML)
        mention_other_events(profile);
    perflet_profile_close(profile);
    viewing_free(viewing);
    return status;
}
