/* The agent's cost on a busy machine, what it stores, and a question about 1,000 hosts. */
#include "bench.h"

#include <limits.h>
#include <signal.h>

#define TOOLS BUILD_DIRECTORY "/fleet-tools"
#define PORT "28123"
#define SERVER "clickhouse://127.0.0.1:" PORT

/* Each process lives for 10 to 300 ms. */
#define CHURN                                                                               \
    "while :; do /usr/bin/python3 mix.py 1; ./known inlined 0.1; ./known threads 0.1; "     \
    "sqlite3 :memory: 'WITH c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c LIMIT 500000) " \
    "SELECT sum(x) FROM c'; ls -l /usr/bin | sort | gzip; done >/dev/null"

static double sql(const char *database, const char *statement)
{
    return strtod(succeeded(run("curl", "-sS", "--fail-with-body", "--data-binary", statement,
                                format("http://127.0.0.1:" PORT "/?database=%s", database)))
                      .out,
                  NULL);
}

static struct process start_server(void)
{
    if (access(TOOLS "/installed", F_OK) < 0)
        errx(1, "run scripts/fleet-tools %s", TOOLS);
    setenv("no_proxy", "127.0.0.1", 1);
    setenv("XDG_STATE_HOME", format("%s/state", getcwd((char[PATH_MAX]){0}, PATH_MAX)), 1);
    struct process server =
        start(NULL, "/usr/bin/python3", SOURCE_DIRECTORY "/tests/support/clickhouse.py", TOOLS,
              format("clickhouse-%d", getpid()), PORT, "29000");
    for (int tries = 0; run("curl", "-sf", "http://127.0.0.1:" PORT "/ping").status != 0; tries++)
        if (tries == 600 || usleep(100000) < 0)
            errx(1, "ClickHouse did not start on port " PORT);
    return server;
}

static void end(struct process process)
{
    kill(process.pid, SIGKILL);
    finish(process);
}

static double cpu_seconds(pid_t pid)
{
    return number_from(
        format("awk '{print ($14 + $15) / %ld}' /proc/%d/stat", sysconf(_SC_CLK_TCK), pid));
}

static double megabytes(pid_t pid, const char *field)
{
    return number_from(format("sed -n 's/^%s://p' /proc/%d/status", field, pid)) * 1024 / 1e6;
}

/*
 * Under a loop for each CPU; as root it samples the whole system. Returns the CPU seconds of all.
 * The loops, and the agent with them, end even if the benchmark is killed.
 */
static double watch_agent(const char *address, int minutes, int minutes_apart)
{
    const char *load = format("for i in $(seq $(nproc)); do (%s) & done; wait", CHURN);
    struct process agent =
        start(NULL, "./perflet", "agent", "--to", address, geteuid() == 0 ? "-a" : "-F49",
              "timeout", format("%d", 60 * minutes + 20), "sh", "-c", load);
    double used = 0;
    double all = 0;
    for (int minute = minutes_apart; minute <= minutes; minute += minutes_apart) {
        const char *busy = "awk '/^cpu /{print ($2 + $3 + $4 + $7 + $8) / 100}' /proc/stat";
        double before = number_from(busy);
        sleep(60 * (unsigned)minutes_apart);
        double load_time = number_from(busy) - before;
        double own = cpu_seconds(agent.pid) - used;
        printf("  minute %2d: %.2f%% of a CPU for each of %.1f busy CPUs; %.0f MB, at most %.0f\n",
               minute, 100 * own / load_time, load_time / 60 / minutes_apart,
               megabytes(agent.pid, "VmRSS"), megabytes(agent.pid, "VmHWM"));
        used += own;
        all += load_time;
    }
    kill(agent.pid, SIGTERM);
    finish(agent);
    printf("  in all: %.2f%%\n", 100 * used / all);
    return all;
}

/* Copies of the segments stand for those of other machines. */
static void ask_directories(void)
{
    number_from("for copies in 100 1000; do mkdir $copies; for file in store/*; do "
                "for i in $(seq $copies); do ln $file $copies/$(basename ${file%-*})-$i.batches; "
                "done; done; done");
    struct runner runners[] = {{.name = "100 hosts", .line = "./perflet report -i 100"},
                               {.name = "1,000 hosts", .line = "./perflet report -i 1000"}};
    race("A table of those minutes, from a directory", runners, COUNT(runners));
}

void bench_agent(void)
{
    grow("Processes that come and go",
         WORDS("./perflet", "agent", "--off-cpu", "--interval", "1", "--to", "crowded"), "commands",
         100);
    printf("To a directory:\n");
    double seconds = watch_agent("store", 2, 1);
    printf("  %.0f MB stored for a day of one busy CPU, at this rate\n",
           number_from("cat store/* | wc -c") / 1e6 * 86400 / seconds);
    ask_directories();
    struct process server = start_server();
    printf("To ClickHouse, which runs on this machine too:\n");
    seconds = watch_agent(SERVER "/agent", 2, 1);
    static const char *const tables[] = {"samples", "minutes", "stacks", "frames"};
    for (size_t i = 0; i < COUNT(tables); i++) {
        sql("agent", format("OPTIMIZE TABLE %s FINAL", tables[i]));
        printf("  %s: %.1f MB likewise\n", tables[i],
               sql("agent", format("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND "
                                   "database = 'agent' AND table = '%s'",
                                   tables[i])) /
                   1e6 * 86400 / seconds);
    }
    end(server);
}

void bench_agent_hour(void)
{
    double seconds = watch_agent("hour", 60, 5);
    printf("  %.0f MB stored for a day of one busy CPU\n",
           number_from("cat hour/* | wc -c") / 1e6 * 86400 / seconds);
}

void bench_fleet(void)
{
    struct process server = start_server();
    succeeded(run("./perflet", "agent", "--create", "--to", SERVER "/fleet"));
    char *script = read_file(SOURCE_DIRECTORY "/bench/fleet.sql", &(size_t){0});
    for (char *statement; (statement = strsep(&script, ";")) && script;)
        sql("fleet", statement);

    const char *report = "./perflet report -i " SERVER "/fleet --since 3h";
    struct runner runners[] = {
        {.name = "a page of all", .line = format("%s -o all.html", report)},
        {.name = "a table of all", .line = report},
        {.name = "a page of 100 hosts",
         .line =
             format("%s --where service=service-1 --where service=service-2 -o one.html", report)},
        {.name = "a page of a host", .line = format("%s --where host=host-1 -o one.html", report)},
        {.name = "a table by host", .line = format("%s --sort host", report)},
    };
    race("An hour of 1,000 hosts", runners, COUNT(runners));
    printf("  the page of all has %.1f MB\n", number_from("wc -c <all.html") / 1e6);
    agree("samples, and those that were inserted",
          number_from(format("%s | sed -n 's/^Samples: //p'", report)), 490.0 * 360 * 1000, 0);
    end(server);
}
