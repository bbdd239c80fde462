/* The agent on real programs, and its spool before a receiver that misbehaves. */
#include "machine.h"
#include "recording.h"
#include "stores.h"

#include "store/loader.h"

#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <time.h>

TEST(an_ordinary_user_gets_named_stacks_with_labels)
{
    need_sampling_as_user();
    struct process process = run_with(&(struct launch){.as_user = true}, "./perflet", "agent", "-F",
                                      "999", "--interval", "1", "--label", "version=7", "--", "sh",
                                      "-c", "./known middle 1.1 hunter2; exit 3");
    expect_status(process, 3);
    expect_all(output_of("./perflet", "report", "--since", "1h", "--where", "version=7", "--format",
                         "folded"),
               IN_SPIN, FROM_MAIN ";middle;spin");
    struct perflet_summary summary = store_summary("perflet.store", NULL);
    assert_in_range(summary.period + summary.unsampled, 1.05 * SECOND, 1.5 * SECOND);

    const char *labels = output_of("./perflet", "labels", "--where", "comm=known");
    expect_text(labels, format("exe=%s/known\n", getcwd((char[PATH_MAX]){0}, PATH_MAX)));
    expect_text(labels, format("host=%s", output_of("uname", "-n")));
    const char *id =
        output_of("sh", "-c", "readelf -n known | sed -n 's/.*Build ID: //p' | tr -d '\\n'");
    expect_text(labels, format("build_id=%s\n", id));
    expect_no_text(output_of("./perflet", "labels"), "hunter2");
    expect_text(
        output_of("sh", "-c", "./perflet report --since 1h --format pprof | gzip -d | tr -d '\\0'"),
        id);
}

TEST(the_whole_system_includes_processes_that_come_and_go)
{
    need_root();
    output_of("cp", "known", "brief");
    expect_status(run("./perflet", "agent", "--to", "system", "-a", "-F", "199", "sh", "-c",
                      "for i in $(seq 10); do ./brief middle 0.05; done"),
                  0);
    const char *own = format("exe=%s/brief", getcwd((char[PATH_MAX]){0}, PATH_MAX));
    const char *lines =
        output_of("./perflet", "report", "-i", "system", "--where", own, "--format=folded");
    output_of("rm", "-r", "system");
    assert_true(samples_matching(lines, "^brief;.*;middle;spin") > 0);
}

/* Most of the time of dd is in the kernel, which this user does not sample. */
TEST(unsampled_time_travels_with_the_samples)
{
    need_sampling_as_user();
    skip_unless(!may(MAY_SAMPLE_KERNEL_AS_USER), "ordinary users may measure the kernel");
    expect_status(run_with(&(struct launch){.as_user = true}, "./perflet", "agent", "--to",
                           "kernel", "-F", "999", "sh", "-c",
                           "./known middle 0.05; dd if=/dev/urandom of=/dev/null bs=1M count=100"),
                  0);
    struct perflet_summary summary = store_summary("kernel", NULL);
    assert_true(summary.samples && summary.unsampled > SECOND / 50);
    expect_text(output_of("./perflet", "report", "-i", "kernel"), "in user space");
}

TEST(sigterm_flushes_samples_and_waits)
{
    need_sampling();
    struct process agent = start_until_ready(
        NULL, WORDS("./perflet", "agent", "--to", "ended", "-F", "999", "--off-cpu", "sh", "-c",
                    "./known middle 0.2; sleep 0.2; touch ready; exec sleep 100"));
    kill(agent.pid, SIGTERM);
    expect_status(finish(agent), 128 + SIGTERM);
    assert_in_range(store_summary("ended", WORDS("comm=known")).period, 0.1 * SECOND, 0.4 * SECOND);
    assert_true(samples_matching(output_of("./perflet", "report", "-i", "ended", "--event",
                                           "off-cpu", "--format", "folded"),
                                 "^sleep;.*blocked") > 100000);
    const char *waits =
        output_of("./perflet", "report", "-i", "ended", "--event", "off-cpu", "--format", "json");
    expect_text(waits, "\"kind\":\"sleep\"");
    expect_no_text(waits, "\"longest\"");
}

TEST(a_full_disk_delays_batches_and_loses_none)
{
    need_sampling();
    struct process process = run_after_mounting(
        "mkdir -p small && mount -t tmpfs -o size=1m none small",
        "cat /dev/zero >small/filler; ./perflet agent --to small/store -F 999 --interval 1 sh -c '"
        "./known middle 0.3; until grep -q \"No space left\" said; do sleep 0.05; done; "
        "rm small/filler' 2>said && cp -r small/store saved",
        "");
    expect_status(process, 0);
    struct perflet_summary summary = store_summary("saved", WORDS("comm=known"));
    assert_in_range(summary.period, 0.2 * SECOND, 0.5 * SECOND);
}

static const char *url_of(const struct receiver *receiver, const char *path)
{
    return format("http://127.0.0.1:%d/%s", receiver->port, path);
}

TEST(batches_survive_sigkill_and_a_server_that_hangs)
{
    need_sampling();
    struct receiver receiver = start_receiver("hanging", "hang", NULL);
    const char *url = url_of(&receiver, "ingest");
    struct process agent =
        start(&(struct launch){.own_group = true}, "./perflet", "agent", "--to", url, "--spool",
              "spool", "--interval", "1", "-F", "999", "./known", "middle", "100");
    wait_until(count_files("spool/*.batch") >= 2 && access("hanging/requests", F_OK) == 0);
    kill(-agent.pid, SIGKILL);
    finish(agent);

    set_mode(&receiver, "503 not yet");
    struct process later = run("./perflet", "agent", "--to", url, "--spool", "spool", "true");
    expect_status(later, 0);
    expect_text(later.err, "batches are left in spool");
    expect_text(later.err, "status 503: not yet");
    set_mode(&receiver, "200");
    expect_status(run("./perflet", "agent", "--to", url, "--spool", "spool", "true"), 0);
    assert_int_equal(count_files("spool/*.batch"), 0);
    expect_text(output_of("sh", "-c", "cat hanging/*.body | gzip -d | tr -d '\\0'"), "middle");
    assert_string_equal(
        output_of("sh", "-c", "grep -h ^Idempotency hanging/*.head | sort | uniq -d"), "");
    stop(receiver.process);
}

/* What its batches hold, and what they count as discarded. */
static uint64_t weigh_spool(const char *pattern, uint32_t *oldest)
{
    glob_t found;
    uint64_t samples = 0;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = found.gl_pathc; i--;) {
        size_t size;
        const char *bytes = read_file(found.gl_pathv[i], &size);
        struct pfl_cursor in = pfl_cursor_over(bytes, size);
        struct pfl_cursor packed;
        struct pfl_store_batch batch = {0};
        struct perflet_profile *profile;
        assert_int_equal(pfl_store_batch_next(&in, &batch, &packed), 0);
        assert_int_equal(pfl_store_batch_unpack(&batch, packed), 0);
        assert_int_equal(pfl_store_batch_load(&batch, &profile), 0);
        pfl_vector_each (summary, &profile->summaries)
            samples += summary->samples;
        samples += profile->summaries.items[0].dropped;
        *oldest = batch.time;
        perflet_profile_close(profile);
        pfl_store_batch_free(&batch);
    }
    globfree(&found);
    return samples;
}

TEST(a_full_spool_discards_the_oldest_and_counts_them)
{
    struct receiver receiver = start_receiver("down", "500", NULL);
    struct perflet_exporter *exporter =
        open_exporter(url_of(&receiver, "ingest"),
                      (struct perflet_exporter_options){.spool = "full", .most_bytes = 8000});
    for (uint64_t i = 1; i <= 50; i++)
        expect_ok(perflet_exporter_add(exporter, story_at(10 * i), &error));
    assert_int_equal(perflet_exporter_flush(exporter, 60000, &error), -EAGAIN);
    expect_ok(perflet_exporter_add(exporter, story_at(510), &error));
    perflet_exporter_close(exporter);
    stop(receiver.process);

    /* The one that is being tried cannot be discarded meanwhile. */
    uint32_t oldest = 0;
    assert_int_equal(weigh_spool("full/*.batch", &oldest), 51 * 1001);
    assert_in_range(count_files("full/*.batch"), 4, 20);
    assert_in_range(count_files("full/0000000[0-2]*"), 0, 1);
    expect_text(exporter_notices, "the spool is full");
}

TEST(a_refused_batch_is_counted_and_blocks_no_other)
{
    struct receiver receiver = start_receiver("picky", "400 too old", NULL);
    struct perflet_exporter *exporter =
        open_exporter(url_of(&receiver, "v1development/profiles"),
                      (struct perflet_exporter_options){.spool = "refused"});
    expect_ok(perflet_exporter_add(exporter, story_at(10), &error));
    assert_int_equal(perflet_exporter_flush(exporter, 60000, &error), -EBADMSG);
    expect_text(error.message, "too old");
    set_mode(&receiver, "200 \\x0a\\x06\\x08\\x01\\x12\\x02no");
    expect_ok(perflet_exporter_add(exporter, story_at(20), &error));
    assert_int_equal(perflet_exporter_flush(exporter, 60000, &error), -EBADMSG);
    expect_text(error.message, "rejected profiles: no");
    set_mode(&receiver, "503");
    expect_ok(perflet_exporter_add(exporter, story_at(30), &error));
    perflet_exporter_close(exporter);
    stop(receiver.process);
    uint32_t oldest = 0;
    assert_int_equal(weigh_spool("refused/*.batch", &oldest), 3 * 1001);
    assert_int_equal(oldest, 30);
}

TEST(certificates_are_verified_and_passwords_stay_secret)
{
    need_sampling();
    const char *certificate = make_certificate();
    struct receiver receiver = start_receiver("secure", "401 wrong: hunter2", certificate);
    const char *line = format("./perflet agent --to https://me@127.0.0.1:%d/ingest --spool secret "
                              "-F 999 sh -c 'env; ./known middle 0.05' 2>&1",
                              receiver.port);
    struct process process =
        run("env", "-u", "SSL_CERT_FILE", "PERFLET_PASSWORD=hunter2", "sh", "-c", line);
    expect_status(process, 1);
    expect_text(process.out, "certificate");
    expect_no_text(process.out, "hunter2");
    assert_int_equal(count_files("secure/requests"), 0);

    write_file("password", "hunter2\r\n", 9);
    line = format("SSL_CERT_FILE=%s PERFLET_PASSWORD_FILE=password %s", certificate, line);
    process = run("sh", "-c", line);
    expect_status(process, 1);
    expect_text(process.out, "status 401");
    expect_no_text(process.out, "hunter2");
    set_mode(&receiver, "200");
    expect_status(run("sh", "-c", line), 0);
    expect_text(read_file("secure/2.head", &(size_t){0}), "Authorization: Basic bWU6aHVudGVyMg==");
    stop(receiver.process);
}

RUN_TESTS(CASE(an_ordinary_user_gets_named_stacks_with_labels),
          CASE(the_whole_system_includes_processes_that_come_and_go),
          CASE(unsampled_time_travels_with_the_samples), CASE(sigterm_flushes_samples_and_waits),
          CASE(a_full_disk_delays_batches_and_loses_none),
          CASE(batches_survive_sigkill_and_a_server_that_hangs),
          CASE(a_full_spool_discards_the_oldest_and_counts_them),
          CASE(a_refused_batch_is_counted_and_blocks_no_other),
          CASE(certificates_are_verified_and_passwords_stay_secret))
