/* Agents with two ClickHouse shards, through faults; and what other receivers are sent. */
#include "machine.h"
#include "recording.h"
#include "stores.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <signal.h>
#include <time.h>

#define TOOLS BUILD_DIRECTORY "/fleet-tools"
#define SUPPORT SOURCE_DIRECTORY "/tests/support/"

static struct shard {
    int http_port, tcp_port;
    struct process process;
} shards[2];

/* Below the ports that the kernel gives to clients, which could take it while a shard is down. */
static int free_port(void)
{
    static int port;
    port = port ? port : 20000 + getpid() % 1000 * 10;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    do
        address.sin_port = htons((uint16_t)++port);
    while (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 && errno == EADDRINUSE);
    close(fd);
    return port;
}

static struct process try_sql(size_t shard, const char *statement)
{
    return run("curl", "-sS", "--fail-with-body", "--data-binary", statement,
               format("http://127.0.0.1:%d/", shards[shard].http_port));
}

static const char *sql(size_t shard, const char *statement)
{
    struct process process = try_sql(shard, statement);
    expect(process.status == 0, "%s: %s%s", statement, process.out, process.err);
    return process.out;
}

static void start_shard(size_t i)
{
    shards[i].process =
        start(NULL, "/usr/bin/python3", SUPPORT "clickhouse.py", TOOLS, format("shard%zu", i),
              format("%d", shards[i].http_port), format("%d", shards[i].tcp_port), "cluster.xml");
    wait_until(try_sql(i, "SELECT 1").status == 0);
}

static void start_servers(void)
{
    if (shards->http_port)
        return;
    expect(access(TOOLS "/installed", F_OK) == 0, "run make test-fleet, which installs ClickHouse");
    setenv("no_proxy", "127.0.0.1", 1);
    const char *config = "";
    for (size_t i = 0; i < COUNT(shards); i++) {
        shards[i] = (struct shard){.http_port = free_port(), .tcp_port = free_port()};
        config = format("%s<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>",
                        config, shards[i].tcp_port);
    }
    config =
        format("<clickhouse><remote_servers><two>%s</two></remote_servers></clickhouse>", config);
    write_file("cluster.xml", config, strlen(config));
    for (size_t i = 0; i < COUNT(shards); i++)
        start_shard(i);
}

static const char *address_at(int port, const char *database)
{
    return format("clickhouse://127.0.0.1:%d/%s", port, database);
}

static const char *on_one_server(const char *database)
{
    start_servers();
    return address_at(shards->http_port, database);
}

/* As docs/fleet.md has it. */
static const char *on_cluster(const char *database)
{
    start_servers();
    for (size_t i = 0; i < COUNT(shards); i++)
        expect_status(run("./perflet", "agent", "--spool", format("setup%zu", i), "--create",
                          "--to",
                          format("%s?cluster=two", address_at(shards[i].http_port, database))),
                      0);
    return on_one_server(database);
}

TEST(hostile_names_and_labels_come_back)
{
    expect_round_trip(on_one_server("trip"));
    expect_round_trip(on_cluster("trip-2"));
}

TEST(a_cluster_answers_questions)
{
    expect_questions_answered(on_cluster("questions"));
    assert_string_equal(sql(1, "SELECT count(), uniqExact(id) FROM questions.stacks FINAL"),
                        "6\t6\n");

    char *manual = read_file(SOURCE_DIRECTORY "/docs/store.md", &(size_t){0});
    size_t queries = 0;
    for (char *end; (manual = strstr(manual, "```sql\n")) && (end = strstr(manual + 3, "```"));
         manual = end + 3, queries++) {
        const char *query = format("%.*s", (int)(end - manual - 7), manual + 7);
        const char *answer =
            output_of("curl", "-sS", "--fail-with-body", "--data-binary", query,
                      format("http://127.0.0.1:%d/?database=questions", shards->http_port));
        expect(*answer, "no rows from %s", query);
    }
    assert_true(queries >= 3);
}

/* Moving the minutes' samples to one stack shows when they are used. */
TEST(minutes_stand_for_samples_only_while_their_total_is_right)
{
    const char *address = on_one_server("minutes");
    export_stories(address, NULL, (uint64_t)time(NULL) / 60 * 60 - 610, 8);
    assert_int_equal(store_summary(address, NULL).truncated, 800);
    const char *cut = sql(0, "SELECT id FROM minutes.stacks WHERE truncation LIMIT 1");
    sql(0, format("INSERT INTO minutes.minutes SELECT minute, series, %s, count, amount, expiry "
                  "FROM minutes.minutes UNION ALL SELECT minute, series, stack, toUInt64(-count), "
                  "toUInt64(-amount), expiry FROM minutes.minutes",
                  cut));
    assert_int_equal(store_summary(address, NULL).truncated, 100 + 6 * 1000 + 100);
    assert_int_equal(store_summary(address, WORDS("host!=a")).truncated, 800);

    sql(0, "INSERT INTO minutes.minutes SELECT minute, series, stack, 1, 1, expiry FROM "
           "minutes.minutes");
    assert_int_equal(store_summary(address, NULL).truncated, 800);
    assert_int_equal(store_summary(address, NULL).samples, 8000);
}

TEST(tables_of_another_format_are_left_alone)
{
    const char *address = on_one_server("later");
    sql(0, "CREATE DATABASE later");
    sql(0, "CREATE TABLE later.samples (a UInt8) ENGINE = Memory COMMENT 'perflet 2'");
    expect_text(run("./perflet", "report", "-i", address).err, "from a later perflet");
    struct perflet_exporter *exporter =
        open_exporter(address, (struct perflet_exporter_options){0});
    expect_ok(perflet_exporter_add(exporter, story_at((uint64_t)time(NULL)), &error));
    assert_int_equal(perflet_exporter_flush(exporter, 60000, &error), -EPROTO);
    sql(0, "DROP DATABASE later");
    expect_ok(perflet_exporter_flush(exporter, 60000, &error));
    perflet_exporter_close(exporter);
    assert_int_equal(store_summary(address, NULL).samples, 1000);
    expect_text(run("./perflet", "report", "-i", on_one_server("none")).err,
                "no agent has written");
    expect_text(
        run("./perflet", "report", "-i", format("clickhouse://nobody@%s", address + 13)).err,
        "Authentication failed");
}

TEST(samples_expire_before_their_stacks)
{
    const char *address = on_one_server("aged");
    export_stories(address, WORDS("age=old"), (uint64_t)time(NULL) - 15 * UINT64_C(86400), 1);
    assert_string_equal(sql(0, "SELECT count() FROM aged.stacks"), "6\n");
    export_stories(address, WORDS("age=young"), (uint64_t)time(NULL) - 13 * UINT64_C(86400), 1);
    sql(0, "OPTIMIZE TABLE aged.samples FINAL");
    assert_int_equal(store_summary(address, WORDS("age=old")).samples, 0);
    assert_int_equal(store_summary(address, WORDS("age=young")).truncated, 100);
}

static size_t lines_of(const char *path)
{
    return access(path, F_OK) == 0 ? count_text(read_file(path, &(size_t){0}), "\n") : 0;
}

/* Without the server's memory of tokens, as after an outage that is longer than that. */
TEST(a_reply_lost_after_the_insert_doubles_nothing)
{
    const char *address = on_cluster("lost");
    for (size_t i = 0; i < COUNT(shards); i++)
        sql(i, "ALTER TABLE lost.samples_local MODIFY SETTING non_replicated_deduplication_window "
               "= 0");
    struct receiver proxy =
        start_receiver("losing", format("lose %d", shards->http_port), make_certificate());
    struct perflet_exporter *exporter =
        open_exporter(format("clickhouses://127.0.0.1:%d/lost", proxy.port),
                      (struct perflet_exporter_options){.ca_file = "own.pem"});
    for (uint64_t i = 0; i < 4; i++)
        expect_ok(perflet_exporter_add(exporter, story_at((uint64_t)time(NULL) - i), &error));
    wait_until(perflet_exporter_flush(exporter, 60000, &error) == 0);
    perflet_exporter_close(exporter);
    stop(proxy.process);
    assert_int_equal(lines_of("losing/lost"), 4);
    assert_int_equal(store_summary(address, NULL).samples, 4000);
}

/* As when a first try is still under way: neither agent finds the batch there. */
TEST(the_token_drops_an_insert_that_comes_twice)
{
    const char *address = on_cluster("twice");
    struct receiver recorder = start_receiver("recording", "200", NULL);
    export_stories(address_at(recorder.port, "twice"), NULL, (uint64_t)time(NULL), 1);
    stop(recorder.process);
    const char *replay = "for head in $(grep -l INSERT recording/*.head); do "
                         "curl -sSf -H 'Content-Encoding: gzip' --data-binary @${head%head}body "
                         "\"http://127.0.0.1:$0$(head -1 $head)\"; done";
    for (size_t i = 0; i < 4; i++)
        output_of("sh", "-ec", replay, format("%d", shards[i % 2].http_port));
    assert_int_equal(store_summary(address, NULL).samples, 1000);
    assert_string_equal(sql(0, "SELECT sum(count) FROM twice.minutes"), "1001\n");
}

/* Works in bursts until the file `done` appears, tells its CPU time, and stays. */
#define WORKLOAD                                                                      \
    "until [ -e $0.done ]; do ./known middle 0.1; sleep 0.2; done; times >$0.times; " \
    "[ $0 != killed ] || exec sleep 100"

static struct process start_agent(const char *name, int port, const char *spool)
{
    return start(&(struct launch){.own_group = true}, "./perflet", "agent", "--to",
                 address_at(port, "faults"), "--spool", spool, "--label", format("host=%s", name),
                 "--interval", "1", "-F", "997", "bash", "-c", WORKLOAD, name);
}

static void expect_cpu_time(const char *address, const char *name)
{
    double used =
        strtod(output_of("awk", "-F[ms ]", "{s += 60 * ($1 + $4) + $2 + $5} END {print s}",
                         format("%s.times", name)),
               NULL);
    struct perflet_summary summary = store_summary(address, WORDS(format("host=%s", name)));
    double stored = (double)(summary.period + summary.unsampled) / 1e9;
    printf("%s used %.3f s; the store has %.3f s\n", name, used, stored);
    expect(stored > used * 0.95 && stored < used * 1.1 && summary.unsampled < summary.period / 2,
           "%s: %f s, not %f s", name, stored, used);
    assert_int_equal(summary.lost + summary.dropped, 0);

    /* Each batch begins where the last one ended, and is there once. */
    assert_string_equal(sql(1, format("SELECT sum(duration) = max(time + duration) - min(time), "
                                      "count() = uniqExact(batch) FROM faults.samples "
                                      "WHERE event = 'cpu-time' AND labels['host'] = '%s'",
                                      name)),
                        "1\t1\n");
}

/* The time of the last batch in a spool. */
static long newest_in(const char *spool)
{
    return strtol(output_of("sh", "-c", "ls $0 | tail -1", spool), NULL, 10);
}

/*
 * This build of ClickHouse can abort when a server that has connected to it is killed. So this test
 * comes first, and asks the second shard nothing before it kills that.
 */
TEST(totals_equal_the_cpu_time_through_faults)
{
    static const char *const names[] = {"plain", "unanswered", "killed"};
    need_sampling();
    const char *address = on_cluster("faults");
    struct receiver proxy = start_receiver("proxy", format("lose %d", shards->http_port), NULL);
    struct process agents[] = {start_agent("plain", shards->http_port, "plain.spool"),
                               start_agent("unanswered", proxy.port, "unanswered.spool"),
                               start_agent("killed", shards->http_port, "killed.spool")};
    wait_until(lines_of("proxy/lost") >= 2 && store_summary(address, WORDS("host=killed")).samples);
    set_mode(&proxy, format("pass %d", shards->http_port));

    stop(shards[1].process);
    struct process asking = run("./perflet", "report", "-i", address);
    expect_status(asking, 1);
    assert_string_equal(asking.out, "");
    wait_until(count_files("killed.spool/*.batch") >= 2);
    write_file("killed.done", "", 0);
    wait_until(access("killed.times", F_OK) == 0);
    long idle_since = (long)time(NULL);
    wait_until(newest_in("killed.spool") > idle_since + 1);
    kill(-agents[2].pid, SIGKILL);
    finish(agents[2]);

    start_shard(1);
    write_file("plain.done", "", 0);
    write_file("unanswered.done", "", 0);
    expect_text(finish(agents[0]).err, "batches wait in plain.spool");
    finish(agents[1]);
    stop(proxy.process);
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *spool = format("%s.spool", names[i]);
        wait_until(run("./perflet", "agent", "--to", address, "--spool", spool, "true").status ==
                       0 &&
                   !count_files(format("%s/*.batch", spool)));
        expect_cpu_time(address, names[i]);
    }
    for (size_t i = 0; i < COUNT(shards); i++)
        assert_string_equal(sql(i, "SELECT count() > 0 FROM faults.samples_local"), "1\n");
}

/* The spool's disk is full throughout, and at first the server refuses too. */
TEST(totals_equal_the_cpu_time_through_a_full_disk)
{
    need_sampling();
    const char *address = on_cluster("faults");
    struct receiver proxy = start_receiver("refusing", "503", NULL);
    const char *line = format(
        "cat /dev/zero >small/filler; ./perflet agent --to %s --spool small/spool --label "
        "host=full "
        "--interval 1 -F 997 bash -c '" WORKLOAD "' full 2>said & "
        "until grep -q 'No space left' said && grep -q 503 said; do sleep 0.1; done; sleep 2; "
        "echo -n 'pass %d' >mode; mv mode refusing; touch full.done; wait $!",
        address_at(proxy.port, "faults"), shards->http_port);
    struct process process =
        run_after_mounting("mkdir -p small && mount -t tmpfs -o size=1m none small", line, "");
    stop(proxy.process);
    expect(process.status == 0, "%s", read_file("said", &(size_t){0}));
    expect_cpu_time(address, "full");
}

TEST(pprof_is_what_go_reads)
{
    skip_unless(run("go", "version").status == 0, "go is not installed");
    struct receiver receiver = start_receiver("pprof", "200", NULL);
    export_stories(format("http://127.0.0.1:%d/ingest", receiver.port),
                   WORDS("service=my shop{", "odd=a,b}"), 1800000000, 1);
    stop(receiver.process);
    expect_text(read_file("pprof/0.head", &(size_t){0}),
                "/ingest?name=my_shop_&from=1800000000&until=1800000010&format=pprof");
    const char *raw = output_of("env", "TZ=UTC", "go", "tool", "pprof", "-raw", "pprof/0.body");
    expect_text(raw, "Time: 2027-01-15 08:00:00");
    expect_text(raw, "samples/count cpu/nanoseconds");
    expect_text(raw, " 400  400000000: ");
    expect_text(raw, "odd:[a,b}] service:[my shop{]");
    expect_text(raw, "250.0 ms unsampled");
    expect_text(raw, ODD_SHOWN);
    expect_text(output_of("go", "tool", "pprof", "-raw", "pprof/1.body"), "off_cpu/nanoseconds");
}

TEST(otlp_fits_its_schema)
{
    skip_unless(access(TOOLS "/otlp/bin", F_OK) == 0, "OpenTelemetry's schemas are not installed");
    struct receiver receiver = start_receiver("otlp", "200", NULL);
    export_stories(format("http://127.0.0.1:%d/v1development/profiles", receiver.port),
                   WORDS("host=a", "service=shop", "odd=\xff"), 1800000000, 1);
    stop(receiver.process);
    expect_text(read_file("otlp/0.head", &(size_t){0}), "Content-Type: application/x-protobuf");
    const char *read = output_of(TOOLS "/otlp/bin/python", SUPPORT "read_otlp.py", "otlp/0.body");
    expect_text(read, "resource host.name=a service.name=shop odd=\\xff\n"
                      "profile cpu nanoseconds 1800000000000000000 10000000000 "
                      "perflet.unsampled_nanoseconds=250000000 perflet.lost=5\n");
    expect_text(
        read, "hash:40 parse:31 main:2 _start:1 400000000  thread.name=app perflet.stack=exact\n");
    expect_text(read, "perflet.stack=inferred");
    expect_text(read, ODD_SHOWN);
    expect_text(read, "profile off_cpu nanoseconds");
    expect_text(read, " 500000000  thread.name=worker perflet.stack=exact perflet.wait=blocked\n");
}

RUN_TESTS(CASE(totals_equal_the_cpu_time_through_faults), CASE(hostile_names_and_labels_come_back),
          CASE(a_cluster_answers_questions),
          CASE(minutes_stand_for_samples_only_while_their_total_is_right),
          CASE(tables_of_another_format_are_left_alone), CASE(samples_expire_before_their_stacks),
          CASE(a_reply_lost_after_the_insert_doubles_nothing),
          CASE(the_token_drops_an_insert_that_comes_twice),
          CASE(totals_equal_the_cpu_time_through_a_full_disk), CASE(pprof_is_what_go_reads),
          CASE(otlp_fits_its_schema))
