#include "common/cli.h"
#include "common/times.h"
#include "fleet/store_options.h"
#include "record/record_options.h"
#include "run/targets.h"

#include <perflet/recorder.h>

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SAMPLE_DELAY 0.2 /* from taking a sample until a cut can have it */

enum {
    USUAL_FREQUENCY = 49,
    USUAL_INTERVAL = 10,
    LONGEST_INTERVAL = 600,
    FLUSH_MS = 10000,
    MOST_LABELS = 64,
};

enum {
    OPTION_TO = 256,
    OPTION_LABEL,
    OPTION_INTERVAL,
    OPTION_SPOOL,
    OPTION_MAX_SIZE,
    OPTION_KEEP,
    OPTION_CREATE,
    OPTION_OFF_CPU,
    OPTION_CALL_GRAPH,
    OPTION_DEBUG_DIR,
};

static const char help[] =
    "Usage: perflet agent [OPTIONS] [[--] COMMAND...]\n"
    "\n"
    "Samples a command, processes, a cgroup or else the whole system for as long as it runs, and\n"
    "delivers named stacks to a store. Ask the store with report, diff, annotate and labels.\n"
    "\n"
    "      --to DEST          a directory (" USUAL_STORE "), or a URL:\n"
    "                         clickhouse://[USER@]HOST[:PORT][/DATABASE][?cluster=NAME]\n"
    "                         clickhouses://... for TLS\n"
    "                         http[s]://HOST:PORT/ingest for pprof, as Pyroscope takes it\n"
    "                         http[s]://HOST:PORT/v1development/profiles for OTLP\n"
    "      --label KEY=VALUE  a label for all samples, such as service or version; repeats\n"
    "  -F, --freq HZ          samples a second (49)\n"
    "      --interval SECS    between batches (10)\n"
    "      --off-cpu          also where threads wait\n"
    "      --keep TIME        how long a directory or ClickHouse keeps samples (14d)\n"
    "      --max-size BYTES   of the directory (1G), or else of the spool (256M)\n"
    "      --spool DIR        where batches wait for a server (in ~/.local/state/perflet)\n"
    "      --create           only create the tables on this ClickHouse server\n"
    "      --call-graph MODE  as for record; and likewise -m and --debug-dir\n"
    "\n" TARGETS_HELP "\n"
    "A server's password comes from $PERFLET_PASSWORD, or from the file $PERFLET_PASSWORD_FILE.\n"
    "\n"
    "Example:\n"
    "  perflet agent --label version=1.4 -- ./server\n";

struct agent {
    const char *address;
    const char *labels[MOST_LABELS + 1];
    size_t label_count;
    double interval;
    struct perflet_exporter_options delivery;
    struct perflet_recorder_options options;
    struct targets targets;

    struct child child;
    struct perflet_exporter *exporter;
    struct perflet_recorder *recorder;
    size_t notices_said;
    struct perflet_error error;
};

static void take_option(struct agent *agent, int option)
{
    if (option == OPTION_TO)
        agent->address = optarg;
    else if (option == OPTION_LABEL && agent->label_count == MOST_LABELS)
        cli_usage("there can be at most %d labels", MOST_LABELS);
    else if (option == OPTION_LABEL)
        agent->labels[agent->label_count++] = optarg;
    else if (option == OPTION_INTERVAL)
        agent->interval = (double)cli_span("--interval", optarg);
    else if (option == OPTION_SPOOL)
        agent->delivery.spool = optarg;
    else if (option == OPTION_MAX_SIZE)
        agent->delivery.most_bytes = cli_number("--max-size", optarg, 1024, INT64_MAX);
    else if (option == OPTION_KEEP)
        agent->delivery.keep_seconds = cli_span("--keep", optarg);
    else if (option == OPTION_CREATE)
        agent->delivery.flags |= PERFLET_EXPORTER_CREATE;
    else if (option == OPTION_OFF_CPU)
        agent->options.flags |= PERFLET_RECORDER_OFF_CPU;
    else if (option == 'F')
        agent->options.frequency = record_parse_frequency(optarg);
    else if (option == 'm')
        agent->options.ring_size = record_parse_ring_size(optarg);
    else if (option == OPTION_CALL_GRAPH)
        record_parse_call_graph(optarg, &agent->options);
    else if (option == OPTION_DEBUG_DIR)
        agent->options.debug_directories = optarg;
    else
        targets_take(&agent->targets, option, optarg);
}

static void parse_options(int argc, char **argv, struct agent *agent)
{
    static const struct option known[] = {
        {"to", required_argument, NULL, OPTION_TO},
        {"label", required_argument, NULL, OPTION_LABEL},
        {"freq", required_argument, NULL, 'F'},
        {"interval", required_argument, NULL, OPTION_INTERVAL},
        {"off-cpu", no_argument, NULL, OPTION_OFF_CPU},
        {"keep", required_argument, NULL, OPTION_KEEP},
        {"max-size", required_argument, NULL, OPTION_MAX_SIZE},
        {"spool", required_argument, NULL, OPTION_SPOOL},
        {"create", no_argument, NULL, OPTION_CREATE},
        {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
        {"mmap-pages", required_argument, NULL, 'm'},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
        TARGETS_OPTIONS,
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = cli_next_option(&agent_command, argc, argv,
                                               "+:hF:m:" TARGETS_LETTERS, known)) >= 0;)
        take_option(agent, option);
    if (agent->interval > LONGEST_INTERVAL)
        cli_usage("--interval takes at most %d seconds", LONGEST_INTERVAL);
    if (optind < argc && agent->delivery.flags)
        cli_usage("--create samples nothing, so it takes no command");
    if (optind == argc && !agent->targets.is_given)
        targets_take(&agent->targets, 'a', NULL);
}

static void say_notice(const char *text, void *unused)
{
    (void)unused;
    flockfile(stderr);
    cli_say("%s", text);
    funlockfile(stderr);
}

/* By cli_now(). Batches begin at multiples of the interval, so those of all machines line up. */
static double next_cut(const struct agent *agent)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double into =
        fmod((double)now.tv_sec + (double)now.tv_nsec / 1e9 - SAMPLE_DELAY, agent->interval);
    return cli_now() + agent->interval - into + 0.001;
}

static void say_recorder_notices(struct agent *agent)
{
    while (perflet_recorder_notice(agent->recorder, agent->notices_said))
        say_notice(perflet_recorder_notice(agent->recorder, agent->notices_said++), NULL);
}

static int cut(struct agent *agent)
{
    say_recorder_notices(agent);
    struct perflet_profile *profile;
    int result = perflet_recorder_cut(agent->recorder, 0, &profile, &agent->error);
    if (result == 0)
        result = perflet_exporter_add(agent->exporter, profile, &agent->error);
    perflet_profile_close(profile);
    return result;
}

/* The recorder refers to the command, so it is closed first. */
static int sample(struct agent *agent)
{
    int result = perflet_recorder_open(&agent->options, &agent->recorder, &agent->error);
    bool was_opened = result == 0;
    if (result == 0)
        result = perflet_recorder_start(agent->recorder, &agent->error);
    if (result < 0) {
        perflet_recorder_close(agent->recorder);
        return child_fail(&agent->child, was_opened, &agent->error);
    }
    targets_begin(&agent->targets, &agent->child);
    say_recorder_notices(agent);

    while (result == 0 &&
           !child_wait(&agent->child, perflet_recorder_fd(agent->recorder), next_cut(agent)))
        result = cut(agent);
    if (result == 0)
        result = perflet_recorder_finish(agent->recorder, NULL, &agent->error);
    if (result == 0)
        result = cut(agent);
    perflet_recorder_close(agent->recorder);
    if (result < 0)
        cli_fail(&agent->error);

    int flushed = perflet_exporter_flush(agent->exporter, FLUSH_MS, &agent->error);
    if (flushed < 0)
        cli_fail(&agent->error);
    else if (result == 0 && !strstr(agent->address, "://"))
        cli_say("wrote %s, which 'perflet report -i' reads", agent->address);
    int status = child_close(&agent->child); /* a command outlives a failure of its profiler */
    return status == 0 && (result < 0 || (flushed < 0 && flushed != -EAGAIN)) ? EXIT_FAILURE
                                                                              : status;
}

static bool is_safe(const char *directory)
{
    char *inside = NULL;
    if (!directory || strstr(directory, "://"))
        return true;
    bool is_fine =
        cli_check_directories(cli_need(asprintf(&inside, "%s/.", directory) < 0 ? NULL : inside));
    free(inside);
    return is_fine;
}

static int run(int argc, char **argv)
{
    struct agent agent = {
        .address = USUAL_STORE,
        .interval = USUAL_INTERVAL,
        .delivery = {.size = sizeof agent.delivery, .labels = agent.labels, .notice = say_notice},
        .options = {.size = sizeof agent.options,
                    .events = "cpu-clock:I", /* an idle CPU uses no time */
                    .frequency = USUAL_FREQUENCY,
                    .flags = PERFLET_RECORDER_LIVE | PERFLET_RECORDER_LABELS},
    };
    parse_options(argc, argv, &agent);
    agent.delivery.password = store_password();
    agent.delivery.ca_file = store_ca_file();
    if (!is_safe(agent.address) || !is_safe(agent.delivery.spool))
        return EXIT_FAILURE;

    /* The command is forked before there are threads. */
    if (child_open(&agent.child, argv + optind, &agent.error) < 0)
        return cli_fail(&agent.error);
    agent.options.command = agent.child.command;
    agent.options.target = targets_choose(&agent.targets, &agent.child);
    if (perflet_exporter_open(agent.address, &agent.delivery, &agent.exporter, &agent.error) < 0) {
        int status = child_fail(&agent.child, false, &agent.error);
        return agent.error.code == EINVAL ? EXIT_USAGE : status;
    }
    int status = agent.delivery.flags ? child_close(&agent.child) : sample(&agent);
    perflet_exporter_close(agent.exporter);
    return status;
}

const struct cli_command agent_command = {"agent", "sample without end, into a store", help, run};
