/* Programs and their files come and go, and stacks keep their own names. */
#include "machine.h"
#include "recording.h"

#define PLUGIN(colour) ";run_plugin;enter;" colour ";middle;spin"

static void build_plugins(void)
{
    expect(compile("gcc", "plugin.c", "-shared", "-fPIC", "-DNAME=red", "-DFRAME_SIZE=200", "-o",
                   "red.so") &&
               compile("gcc", "plugin.c", "-shared", "-fPIC", "-DNAME=blue", "-DFRAME_SIZE=900",
                       "-o", "blue.so"),
           "gcc failed");
}

TEST(hundreds_of_brief_processes_have_whole_stacks)
{
    need_sampling();
    record("./lives", "brood", "0.005");
    expect_all(folded(), IN_SPIN, "^lives" FROM_MAIN ";brood;first_child;middle;spin");
    expect_share(folded(), "^", IN_SPIN, 0.5, 1);

    record("sh", "-c",
           "for i in $(seq 400); do ./known noreturn 0.005; ./known-static inlined 0.005; done");
    const char *lines = folded();
    expect_all(lines, "^known;.*;spin", FROM_MAIN ";noreturn;last_words;middle;spin");
    expect_all(lines, "^known-static;.*;spin",
               ";main;inlined;outer_inlined;inner_inlined;middle;spin");
    expect_share(lines, "^", "truncated", 0, 0.01);
}

TEST(a_library_in_the_place_of_another_has_its_own_names)
{
    need_sampling();
    build_plugins();
    const char *addresses = record("./lives", "plugins", "0.003").out;
    assert_int_equal(
        count_text(addresses, format("%.*s", (int)strcspn(addresses, "\n") - 3, addresses)), 100);
    const char *lines = folded_with("--exact");
    expect_all(lines, ";with_red;.*;spin", FROM_MAIN ";plugins;with_red" PLUGIN("red"));
    expect_all(lines, ";with_blue;.*;spin", FROM_MAIN ";plugins;with_blue" PLUGIN("blue"));
    expect_share(lines, IN_SPIN, "truncated", 0, 0);
}

static void prepare_orphan(void)
{
    build_plugins();
    output_of("cp", "lives", "orphan");
}

TEST(files_that_are_deleted_at_once_keep_their_names)
{
    need_sampling();
    prepare_orphan();
    record("./orphan", "orphaned");
    expect_all(folded(), IN_SPIN,
               format(FROM_MAIN ";orphaned;enter;red%s;middle;spin",
                      geteuid() ? "(.so\\+0x[0-9a-f]+)?" : ""));
}

/* Only root may open a deleted library. Its memory has tables, but only the exported names. */
TEST(files_that_were_deleted_before_the_recording_are_read_from_the_process)
{
    need_sampling_as_user();
    for (int as_user = 0; as_user < 2; as_user++) {
        skip_unless(may_read_process(as_user, true), "other processes may not be read");
        struct launch launch = {.as_user = as_user};
        prepare_orphan();
        struct process orphan = start_until_ready(&launch, WORDS("./orphan", "orphaned", "60"));
        record_and_stop(&launch, orphan, "0.1", "--");
        expect_all(folded_with("--exact"), IN_SPIN,
                   FROM_MAIN ";orphaned;enter;red(.so\\+0x[0-9a-f]+)?;middle;spin");
    }
}

TEST(a_program_that_is_rebuilt_between_runs_has_the_names_of_each)
{
    need_sampling();
    const char *ways[] = {"rm changing; cp", "cp"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        output_of("cp", "known", "changing");
        record("sh", "-c",
               format("./changing noreturn; %s lives changing; ./changing pair", ways[i]));
        output_of("cp", "shapes", "changing");
        const char *lines = folded();
        expect_all(lines, ";first_child;.*;spin", FROM_MAIN ";pair;first_child;middle;spin");
        expect_all(lines, "^changing;.*(last_words|changing\\+0x)",
                   FROM_MAIN ";noreturn;last_words;");
    }
}

TEST(a_process_whose_main_thread_has_ended_is_recorded)
{
    need_sampling();
    build_plugins();
    record("./lives", "headless");
    expect_all(folded(), IN_SPIN, "^lives;[^;[]+;[^;]+;survivor" PLUGIN("red"));

    struct process headless = start_until_ready(NULL, WORDS("./lives", "headless", "60"));
    record_and_stop(NULL, headless, "0.1", "--");
    expect_all(folded(), IN_SPIN, "^lives;[^;[]+;[^;]+;survivor" PLUGIN("red"));
}

#define UNSHARE \
    "unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"
#define need_namespaces() \
    skip_unless(run(UNSHARE, "true").status == 0, "namespaces are not permitted")

TEST(a_program_in_other_namespaces_has_its_names)
{
    need_sampling();
    need_namespaces();
    /* Here the path leads to another program. */
    output_of("sh", "-c", "mkdir -p inside; cp shapes inside/program");
    record(UNSHARE, "sh", "-c",
           "mount -t tmpfs none inside; cp known inside/program; inside/program noreturn");
    expect_all(folded(), IN_SPIN, "^program" FROM_MAIN ";noreturn;last_words;middle;spin");

    record(UNSHARE, "./known", "huge");
    expect_share(folded(), IN_SPIN, FROM_MAIN ";huge;middle;spin", 0.95, 1);

    need_x86_64();
    output_of("cp", "jit", "inside/jit");
    record(UNSHARE, "sh", "-c", "cd inside; mount -t tmpfs none /tmp; ./jit mapped");
    expect_share(folded(), ";early;.*;spin", ";early;first one;middle;spin", 0.9, 1);
}

TEST(a_pid_that_is_used_again_has_its_new_names)
{
    need_sampling();
    need_namespaces();
    struct process process = run(UNSHARE, "./perflet", "record", "./lives", "reuse");
    skip_unless(process.status != 3, "a pid cannot be chosen");
    expect_status(process, 0);
    assert_string_equal(process.out, "100\n100\n");
    const char *lines = folded();
    expect_all(lines, "^known;.*;spin", FROM_MAIN ";noreturn;last_words;middle;spin");
    expect_all(lines, "^known-static;.*;spin",
               ";main;inlined;outer_inlined;inner_inlined;middle;spin");
}

TEST(deferred_chains_are_joined_across_cpus_and_up_to_the_exit)
{
    need_sampling();
    skip_unless(may(MAY_SAMPLE_KERNEL), "sampling the kernel is not permitted");
    expect(compile("gcc", "lives.c", "-fno-omit-frame-pointer", "-o", "framed"), "gcc failed");
    skip_unless(may(MAY_DEFER_CHAINS), "the kernel does not defer call chains");
    expect_no_text(record("--call-graph", "deferred", "-F", "4999", "./framed", "wanders").err,
                   "not deferred");
    const char *lines = folded();
    expect_share(lines, ";read_zero", ";main;wanders;(long_call;)?(__)?read;", 0.99, 1);
    expect_share(lines, "^", ";read_zero", 0.5, 1);
    expect_no_text(output_of("./perflet", "dump"), "CALLCHAIN_DEFERRED");

    record("--call-graph", "deferred", "./framed", "cut_short");
    expect_all(folded(), ";get_random_bytes_user", ";doomed;(endless_call;)?(__)?readv;");
}

RUN_TESTS(CASE(hundreds_of_brief_processes_have_whole_stacks),
          CASE(a_library_in_the_place_of_another_has_its_own_names),
          CASE(files_that_are_deleted_at_once_keep_their_names),
          CASE(files_that_were_deleted_before_the_recording_are_read_from_the_process),
          CASE(a_program_that_is_rebuilt_between_runs_has_the_names_of_each),
          CASE(a_process_whose_main_thread_has_ended_is_recorded),
          CASE(a_program_in_other_namespaces_has_its_names),
          CASE(a_pid_that_is_used_again_has_its_new_names),
          CASE(deferred_chains_are_joined_across_cpus_and_up_to_the_exit))
