/* The directory store, and the questions that it answers. */
#include "stores.h"

#include "base/label_set.h"
#include "sink/process_labels.h"
#include "store/siphash.h"

#include <inttypes.h>
#include <time.h>

#define KEPT_STORE SOURCE_DIRECTORY "/tests/recordings/store-1"

TEST(all_of_a_stack_and_hostile_names_come_back)
{
    expect_round_trip("trip");
}

TEST(selections_sorting_listing_and_comparing)
{
    expect_questions_answered("questions");
}

TEST(a_store_of_the_first_format_opens_whole)
{
    assert_string_equal(
        output_of("./perflet", "report", "--format=folded", "--frames=all", "-i", KEPT_STORE),
        read_file(KEPT_STORE ".folded", &(size_t){0}));
    /* Equal stacks must keep their ids. These are ClickHouse's results. */
    assert_int_equal(pfl_siphash("", 0), UINT64_C(2202906307356721367));
    assert_int_equal(pfl_siphash("perflet agent", 13), UINT64_C(4897973210436810010));
}

/* The batch is at 2020-10-25 00:30:00 UTC, in an hour that Berlin had twice. */
TEST(times_have_many_spellings_and_no_ambiguous_one)
{
    static const struct {
        const char *since;
        int status;
    } cases[] = {
        {"2020-10-25 00:30Z", 0},
        {" 2020-10-25t00:30:01z ", 1},
        {"2020-10-25T02:30:00.000+02:00", 0},
        {"2020-10-25 02:31 +0200", 1},
        {"2020-10-25 00:30 UTC", 0},
        {"2020-10-25 01:59", 0},
        {"2020-10-25 03:00", 1},
        {"2020-10-25", 0},
        {"@1603585801", 1},
        {"2000 Weeks ago", 0},
        {"1h 30min", 1},
        {"14:05", 1},
        {"2020-10-25 02:30", 2},
        {"2020-03-29 02:30", 2},
        {"2020-02-30", 2},
        {"10/11/2020", 2},
        {"15", 2},
        {"15 months", 2},
        {"", 2},
    };
    struct perflet_exporter *exporter =
        open_exporter("old", (struct perflet_exporter_options){.keep_seconds = UINT32_MAX});
    expect_ok(perflet_exporter_add(exporter, story_at(1603585800), &error));
    expect_ok(perflet_exporter_flush(exporter, 60000, &error));
    perflet_exporter_close(exporter);
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct process process = run("env", "TZ=CET-1CEST,M3.5.0,M10.5.0/3", "./perflet", "labels",
                                     "-i", "old", "--since", cases[i].since);
        expect(process.status == cases[i].status, "'%s': %d, %s", cases[i].since, process.status,
               process.err);
    }
}

TEST(the_oldest_segments_go_by_size_and_by_age)
{
    uint64_t time_now = (uint64_t)time(NULL);
    export_stories("aged", WORDS("age=old"), time_now - 7300 - 3600, 1);
    export_stories("aged", WORDS("age=young"), time_now - 3600, 1);
    write_file("aged/notes.txt", "mine", 4);
    struct perflet_exporter *exporter = open_exporter(
        "aged", (struct perflet_exporter_options){.keep_seconds = 7200, .most_bytes = 20000});
    for (uint64_t i = 0; i < 200; i++) {
        expect_ok(perflet_exporter_add(exporter, story_at(time_now + i), &error));
        expect_ok(perflet_exporter_flush(exporter, 60000, &error));
        if (i == 0) {
            assert_int_equal(store_summary("aged", WORDS("age=old")).samples, 0);
            assert_int_equal(store_summary("aged", WORDS("age=young")).samples, 1000);
        }
    }
    perflet_exporter_close(exporter);
    assert_in_range(strtol(output_of("sh", "-c", "cat aged/*.batches | wc -c"), NULL, 10), 15000,
                    20000);
    assert_int_equal(access("aged/notes.txt", F_OK), 0);

    struct perflet_summary summary = store_summary("aged", NULL);
    assert_int_equal(summary.start + summary.duration, (time_now + 199 + 10) * SECOND);
    assert_int_equal(summary.samples, (summary.duration / SECOND - 9) * 1000);
    assert_int_equal(summary.truncated, summary.samples / 10);
}

TEST(damage_costs_one_batch_and_is_told)
{
    size_t size;
    export_stories("damaged", NULL, (uint64_t)time(NULL), 3);
    const char *path = output_of("sh", "-c", "printf %s damaged/*");
    char *bytes = read_file(path, &size);
    for (int round = 0; round < 300; round++) {
        size_t at = (size_t)random_below(size);
        char change = (char)(1 + random_below(255));
        bytes[at] = (char)(bytes[at] ^ change);
        write_file(path, bytes, size);
        bytes[at] = (char)(bytes[at] ^ change);
        struct perflet_profile *profile;
        expect_ok(perflet_store_read("damaged", NULL, NULL, &profile, &error));
        assert_int_equal(perflet_profile_summary(profile, 0)->samples, 2000);
        expect_text(perflet_profile_notice(profile, 0), "is damaged or unfinished");
        perflet_profile_close(profile);
    }
    write_file(path, bytes, size - 1);
    assert_int_equal(store_summary("damaged", NULL).samples, 2000);
}

TEST(units_and_containers_come_from_the_cgroup)
{
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
    static const char *const cases[][3] = {
        {"0::/\n", "", ""},
        {"0::/system.slice/nginx.service\n", "nginx.service", ""},
        {"0::/system.slice/db.service/worker\n", "db.service", ""},
        {"0::/user.slice/user@1.service/app.slice/term.scope\n", "term.scope", ""},
        {"0::/system.slice/docker-" ID ".scope\n", "", ID},
        {"0::/kubepods.slice/kubepods-poda1.slice/cri-containerd-" ID ".scope\n", "", ID},
        {"4:cpu:/docker/" ID "\n3:pids:/other.service\n1:name=systemd:/a.service\n", "a.service",
         ID},
        {"0::/" ID "0\n", "", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct pfl_buffer set = {0};
        pfl_cgroup_put_labels(format("%s", cases[i][0]), &set);
        pfl_buffer_put(&set, NULL, 1);
        assert_string_equal(pfl_label_set_get((const char *)set.bytes, "unit"), cases[i][1]);
        assert_string_equal(pfl_label_set_get((const char *)set.bytes, "container"), cases[i][2]);
        pfl_buffer_free(&set);
    }
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"agent --label version true", "KEY=VALUE"},
        {"agent --label a=1 --label A=2 true", "given twice"},
        {"agent --label pid=1 true", "another meaning"},
        {"agent --spool s true", "only a server needs a spool"},
        {"agent --interval 0.5 true", "whole seconds"},
        {"agent --to ftp://127.0.0.1 true", "not with 'ftp'"},
        {"agent --to http://127.0.0.1:1 true", "/ingest"},
        {"agent --to clickhouse:///db true", "no host"},
        {"agent --to \"clickhouse://127.0.0.1:1/a'b\" true", "only letters"},
        {"agent --to clickhouse://me:hun/ter2@127.0.0.1:1 true", "no password"},
        {"report -i 'clickhouse://127.0.0.1:1?password=hun/ter2'", "no password"},
        {"report -i http://127.0.0.1:1/ingest", "only a directory or ClickHouse"},
        {"report -i story.data --since 1h", "a recording takes --time"},
        {"report -i . --time 1,2", "a store takes --since"},
        {"report -i . --sort pid", "a store keeps no pid"},
        {"report -i . --where version", "KEY=VALUE"},
        {"report -i . --since 1h --until 2h", "must end after"},
        {"diff -i .", "two selections"},
    };
    story_at(0);
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct process process = run("sh", "-c", format("./perflet %s", cases[i][0]));
        expect(process.status == 2 && strstr(process.err, cases[i][1]), "%s: %d, %s", cases[i][0],
               process.status, process.err);
        expect_no_text(process.err, "ter2");
    }
}

RUN_TESTS(CASE(all_of_a_stack_and_hostile_names_come_back),
          CASE(selections_sorting_listing_and_comparing),
          CASE(a_store_of_the_first_format_opens_whole),
          CASE(times_have_many_spellings_and_no_ambiguous_one),
          CASE(the_oldest_segments_go_by_size_and_by_age), CASE(damage_costs_one_batch_and_is_told),
          CASE(units_and_containers_come_from_the_cgroup), CASE(mistakes_are_named))
