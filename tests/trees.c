/* Several processes as one target: lists, running trees, and what a measurement leaves out. */
#include "machine.h"
#include "postgresql.h"
#include "recording.h"

#include <perflet/perflet.h>

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define IN_WORKER "^lives;[^;[]+;[^;]+;worker;middle;spin"

enum {
    BROOD = 7, /* children of each of two generations; fewer births than the library has tries */
    FAMILY = 1 + BROOD + BROOD * BROOD,
    ROUNDS = 25,
};

static const struct launch as_user = {.as_user = true};
static struct process targets[2];

/* The signal ends PostgreSQL at once, with its backends. */
static int stop_targets(__attribute__((unused)) void **state)
{
    for (size_t i = COUNT(targets); i-- > 0; targets[i].pid = 0) {
        if (targets[i].pid && kill(targets[i].pid, SIGQUIT) == 0)
            finish(targets[i]);
    }
    return 0;
}

/* Every member touches the page once, after the gate has closed. */
static _Noreturn void live_in_family(int gate, volatile char *page)
{
    for (int generation = 0, born = 0; generation < 2 && born < BROOD;) {
        usleep(200 + (useconds_t)(getpid() * 37 % 600));
        bool is_child = fork() == 0;
        generation += is_child;
        born = is_child ? 0 : born + 1;
    }
    if (read(gate, &(char){0}, 1) == 0)
        *page = 1;
    while (wait(NULL) > 0)
        ;
    _exit(0);
}

static void expect_each_member_once(struct perflet_sampler *sampler, const volatile char *page)
{
    uint32_t pids[2 * FAMILY];
    size_t count = 0;
    for (const struct perflet_record *record; perflet_sampler_next(sampler, &record, NULL) > 0;) {
        if (record->type != PERF_RECORD_SAMPLE || record->sample.addr != (uintptr_t)page)
            continue;
        for (size_t i = 0; i < count; i++)
            expect(pids[i] != record->pid, "process %u is measured twice", record->pid);
        pids[count++] = record->pid;
    }
    assert_int_equal(perflet_sampler_totals(sampler)->lost, 0);
    assert_int_equal(count, FAMILY);
}

TEST(each_member_of_a_growing_tree_is_measured_exactly_once)
{
    need_sampling();
    need_no_sanitizer();
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < ROUNDS; round++) {
        int gate[2];
        assert_int_equal(pipe(gate), 0);
        pid_t root = fork();
        if (root == 0) {
            close(gate[1]);
            live_in_family(gate[0], page);
        }
        close(gate[0]);
        usleep((useconds_t)random_below(8000));

        struct perflet_target tree = {sizeof tree, PERFLET_TARGET_PROCESS, root,
                                      .flags = PERFLET_TARGET_TREE};
        struct perflet_sampler_options options = {sizeof options, &tree, .period = 1,
                                                  .fields = PERF_SAMPLE_ADDR};
        struct perflet_sampler *sampler;
        int result = perflet_sampler_open("page-faults:u", &options, &sampler, &error);
        if (result == 0)
            perflet_sampler_start(sampler);
        close(gate[1]);
        waitpid(root, NULL, 0);
        expect_ok(result);
        assert_null(perflet_sampler_notice(sampler, 0));
        expect_each_member_once(sampler, page);
        perflet_sampler_close(sampler);
    }
    munmap(page, 1);
}

static const char *start_two(const char *separator)
{
    for (size_t i = 0; i < 2; i++)
        targets[i] = start_until_ready(NULL, WORDS("./lives", "pair", "60"));
    return format("%d%s%d", targets[0].pid, separator, targets[1].pid);
}

static const char *pid_of(size_t target)
{
    return format("%d", targets[target].pid);
}

TEST(a_list_has_each_of_its_processes_or_threads)
{
    need_sampling();
    const char *list = start_two(",");
    record("-p", list, "./outlast", "0.2", pid_of(0), pid_of(1));
    for (size_t i = 0; i < 2; i++)
        expect_all(folded_with("--pid", pid_of(i)), ";worker;.*;spin", IN_WORKER);

    record("-t", list, "./outlast", "0.2", pid_of(0), pid_of(1));
    for (size_t i = 0; i < 2; i++)
        expect_all(folded_with("--pid", pid_of(i)), IN_SPIN,
                   "^lives" FROM_MAIN ";pair;first_child;middle;spin");
}

TEST(ids_may_be_repeated_and_spelled_as_tools_print_them)
{
    need_sampling();
    const char *list = start_two("\n");
    const char *out = output_of("./perflet", "stat", "-e", "task-clock", "-x,", "--per-thread",
                                "-p", format(" %s, ", list), "-p", list, "--duration", "0.05");
    assert_int_equal(count_text(out, "task-clock"), 4);
    out = output_of("./perflet", "stat", "-t", list, "--duration", "0.01");
    expect_text(out, format("threads %d, %d:", targets[0].pid, targets[1].pid));
}

TEST(mistakes_in_targets_are_named)
{
    need_sampling();
    const char *own = format("%d", getpid());
    const char *const cases[][3] = {
        {"-p", format("%s,2147483647", own), "there is no process 2147483647"},
        {"-t", format("%s,2147483647", own), "there is no thread 2147483647"},
        {"-p", format("%s,x", own), "'x'"},
        {"-p", ",", "-p"},
        {"--tree", "--", "--tree goes with -p"},
        {"--tree", format("-t%s", own), "--tree goes with -p"},
        {format("-p%s", own), format("-t%s", own), "either processes, or threads"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct process process = run("./perflet", "stat", cases[i][0], cases[i][1], "true");
        assert_int_not_equal(process.status, 0);
        expect_text(process.err, cases[i][2]);
    }
}

TEST(a_measurement_lasts_until_the_last_of_its_processes_ends)
{
    need_sampling();
    const char *line = "begun() { until [ -s counts ]; do sleep 0.01; done; }; "
                       "begun & first=$!; (begun; sleep 0.3; : >ended) & "
                       "./perflet stat -I 10 -e task-clock -p $first,$! >counts; ls ended";
    expect_text(shell(line), "ended");
}

TEST(without_inheritance_children_are_left_out)
{
    need_sampling();
    record("--no-inherit", "sh", "-c",
           "./swarm alone; i=0; while [ $((i+=1)) -lt 50000 ]; do :; done");
    assert_true(samples_matching(folded(), "^sh;") > 0);
    assert_int_equal(samples_matching(folded(), "^swarm"), 0);
}

TEST(a_command_that_leaves_processes_behind_is_reported)
{
    need_sampling();
    static const char message[] = "processes that it started ran on";
    output_of("mkfifo", "gate");
    const char *said = record("sh", "-c", "setsid sh -c ': <gate' <&- >&- 2>&- &").err;
    output_of("sh", "-c", ": >gate");
    expect_text(said, message);
    expect_no_text(record("sh", "-c", "true | cat; sleep 0.01 & wait").err, message);
    said = run("./perflet", "stat", "--duration=0.05", "sleep", "10").err;
    expect_no_text(said, message);
}

/* Returns the pids of its busy backends. */
static char *start_postgresql_under_load(void)
{
    start_postgresql(&targets[0], false);
    targets[1] = start(&as_user, "sh", "-c",
                       format("ulimit -c 0; exec %s -S -c 8 -T 100", postgresql_client("pgbench")));
    const char *list =
        format("%s -XAtc \"select pid from pg_stat_activity where query like 'SELECT abalance%%'\"",
               postgresql_client("psql"));
    char *backends;
    wait_until(count_text(backends = run_with(&as_user, "sh", "-c", list).out, "\n") == 8);
    return backends;
}

TEST(an_ordinary_user_profiles_postgresql_under_pgbench)
{
    need_sampling_as_user();
    char *backends = start_postgresql_under_load();
    const char *server = pid_of(0);

    const char *said = record_with(&as_user, "-p", server, "--duration", "0.1").err;
    expect_text(said, "running child processes, which are not measured: add --tree");
    expect_no_text(said, "setuid");

    said = record_with(&as_user, "-p", server, "--tree", "-F", "2999", "--duration", "1.5").err;
    expect_no_text(said, "not measured");
    for (char *pid = strtok(backends, "\n"); pid; pid = strtok(NULL, "\n"))
        expect_share(folded_with("--pid", pid), "^",
                     "^postgres;_start;.*;PostmasterMain;.*PostgresMain", 0.99, 1);

    said = run_with(&as_user, "./perflet", "stat", "-p", server, "--tree", "-e", "task-clock",
                    "-x,", "--duration", "0.2")
               .out;
    assert_true(strtod(said, NULL) > 1);
}

#define WITH_TARGETS(test) cmocka_unit_test_teardown(test, stop_targets)
RUN_TESTS(CASE(each_member_of_a_growing_tree_is_measured_exactly_once),
          WITH_TARGETS(a_list_has_each_of_its_processes_or_threads),
          WITH_TARGETS(ids_may_be_repeated_and_spelled_as_tools_print_them),
          CASE(mistakes_in_targets_are_named),
          CASE(a_measurement_lasts_until_the_last_of_its_processes_ends),
          CASE(without_inheritance_children_are_left_out),
          CASE(a_command_that_leaves_processes_behind_is_reported),
          WITH_TARGETS(an_ordinary_user_profiles_postgresql_under_pgbench))
