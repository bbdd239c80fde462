#include "common/cli.h"
#include "common/field_writer.h"
#include "run/event_options.h"

#include <perflet/counters.h>

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    KIND_VENDOR = PERFLET_EVENT_TRACEPOINT + 1,
    /* Closing a tracepoint takes the kernel tens of milliseconds, and there are thousands. */
    MOST_TRACEPOINTS_TRIED = 10,
    OPTION_ALL = 256,
    OPTION_DETAILS,
};

static const char help[] =
    "Usage: perflet list [OPTIONS] [KIND | PATTERN]...\n"
    "\n"
    "Lists the events that you can open on this machine. A kind is hardware, cache, software, "
    "pmu,\n"
    "tracepoint or vendor; a pattern is part of a name, or has wildcards.\n"
    "\n"
    "      --all              also those that do not open, with the reason\n"
    "      --details EVENTS   print the attributes that these names stand for\n"
    "\n"
    "Events at an address are not listed:\n"
    "  mem:0xADDRESS[/LENGTH][:rwx]   uprobe:PATH:FUNCTION   kprobe:FUNCTION   rHEX\n"
    "\n"
    "Example:\n"
    "  perflet list 'sched:*'\n";

static const char *const kinds[][2] = {
    {"hardware", "hw"}, {"cache", "hwcache"}, {"software", "sw"},
    {"pmu", "pmu"},     {"tracepoint", "tp"}, {"vendor", "pfm"},
};

struct listing {
    char **patterns;
    bool shows_all;
    size_t shown, hidden, tracepoints;
    bool tracepoint_opened;
    struct perflet_error first_refusal;
};

static bool is_wanted(const struct listing *listing, const char *name, int kind)
{
    for (char **given = listing->patterns; *given; given++) {
        const char *pattern = cli_trim(*given);
        bool is_kind = false;
        for (size_t i = 0; i < COUNT(kinds); i++) {
            bool names_it =
                strcasecmp(pattern, kinds[i][0]) == 0 || strcasecmp(pattern, kinds[i][1]) == 0;
            if (names_it && (int)i == kind)
                return true;
            is_kind |= names_it;
        }
        if (!is_kind && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0))
            return true;
    }
    return !*listing->patterns;
}

/* A remark on how the event opens, or NULL if it does not. */
static const char *try_event(const char *name, struct perflet_error *error)
{
    struct perflet_target cpus = {.size = sizeof cpus, .kind = PERFLET_TARGET_CPUS};
    struct perflet_counters_options options = {.size = sizeof options,
                                               .event_options = &usual_event_options};
    struct perflet_counters *counters;
    if (perflet_counters_open(name, &options, &counters, error) < 0) {
        options.target = &cpus;
        if (perflet_counters_open(name, &options, &counters, NULL) < 0)
            return NULL;
    }
    uint32_t flags = perflet_counters_get(counters, 0)->flags;
    perflet_counters_close(counters);
    if (options.target)
        return ", whole CPUs only";
    if (flags & PERFLET_COUNT_EXCLUDED)
        return ", but it happens only in the kernel, which you may not measure";
    return flags & PERFLET_COUNT_USER_ONLY ? ", user space only" : "";
}

static void show(struct listing *listing, const char *name, int kind, const char *description)
{
    if (!is_wanted(listing, name, kind))
        return;
    struct perflet_error error = listing->first_refusal;
    bool is_tracepoint = kind == PERFLET_EVENT_TRACEPOINT;
    bool is_assumed = is_tracepoint && listing->tracepoint_opened &&
                      listing->tracepoints++ >= MOST_TRACEPOINTS_TRIED;
    const char *remark = is_assumed ? "" : try_event(name, &error);
    listing->tracepoint_opened |= is_tracepoint && remark && !*remark;
    if (!remark && !listing->hidden++)
        listing->first_refusal = error;
    if (!remark && !listing->shows_all)
        return;

    listing->shown++;
    printf("%-48s [%s%s]", name, kinds[kind][0], remark ? remark : "");
    if (!remark || description)
        printf(" %s", remark ? description : error.message);
    putchar('\n');
}

static void show_known(const char *name, enum perflet_event_kind kind, void *listing)
{
    show(listing, name, (int)kind, NULL);
}

static void show_vendors(const char *name, const char *description, void *listing)
{
    show(listing, name, KIND_VENDOR, description);
}

static int show_details(const char *names)
{
    struct perflet_error error;
    struct perflet_events *events;
    if (perflet_events_parse(names, &usual_event_options, &events, &error) < 0)
        return cli_fail(&error);
    for (size_t i = 0; perflet_events_get(events, i); i++)
        field_event(&(struct field_writer){0}, perflet_events_get(events, i));
    perflet_events_close(events);
    return cli_finish(stdout);
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"all", no_argument, NULL, OPTION_ALL},
        {"details", required_argument, NULL, OPTION_DETAILS},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct listing listing = {0};
    for (int option; (option = cli_next_option(&list_command, argc, argv, ":h", known)) >= 0;) {
        if (option == OPTION_DETAILS)
            return show_details(optarg);
        listing.shows_all = true;
    }
    listing.patterns = argv + optind;

    struct perflet_error error;
    if (perflet_event_names(NULL, show_known, &listing, &error) < 0)
        return cli_fail(&error);
    perflet_vendor_event_names(show_vendors, &listing, NULL);
    int status = cli_finish(stdout);
    if (listing.hidden && !listing.shows_all)
        cli_say("%zu more do not open (see --all), for example: %s", listing.hidden,
                listing.first_refusal.message);
    else if (!listing.shown)
        cli_say("no event matches; 'perflet doctor' tells what this machine lacks");
    return status;
}

const struct cli_command list_command = {"list", "list the events that open here", help, run};
