/* Files that are not what they seem: links where output goes, FIFOs, and binaries that shrink. */
#include "invented.h"
#include "piped.h"
#include "recording.h"

#include <sys/stat.h>

enum {
    STRANGER = 12345,
};

#define need_stranger() skip_unless(geteuid() == 0, "it needs root, to make another user's files")

/* A hang becomes status 124. */
#define perflet(...) run("timeout", "30", "./perflet", __VA_ARGS__)

static void plant(const char *name, const char *target)
{
    unlink(name);
    assert_int_equal(symlink(target, name), 0);
    assert_int_equal(lchown(name, geteuid() ? geteuid() : STRANGER, (gid_t)-1), 0);
}

static void expect_victims_untouched(void)
{
    assert_string_equal(shell("cat victim; ls -A vault"), "precious\n");
}

static void make_victims(void)
{
    shell("rm -rf victim vault perf.data*; echo precious >victim; mkdir vault");
}

TEST(a_recording_replaces_a_link_instead_of_following_it)
{
    static const char *const targets[] = {"victim", "vault/new"};
    need_sampling();
    for (size_t i = 0; i < COUNT(targets); i++) {
        make_victims();
        plant("perf.data", targets[i]);
        plant("perf.data.old", targets[i]);
        for (int round = 0; round < 2; round++)
            expect_status(perflet("record", "true"), 0);
        expect_victims_untouched();
        assert_string_equal(shell("stat -c '%F %a' perf.data perf.data.old"),
                            "regular file 600\nregular file 600\n");
    }
}

TEST(a_link_that_cannot_be_replaced_is_refused_before_the_command_runs)
{
    need_stranger();
    need_sampling_as_user();
    shell("mkdir -m 1777 sticky");
    plant("sticky/perf.data", "new");
    struct process process = run_with(&(struct launch){.as_user = true}, "./perflet", "record",
                                      "-o", "sticky/perf.data", "touch", "ran");
    expect_status(process, 1);
    expect_text(process.err, "it belongs to another user");
    assert_string_equal(shell("ls -A sticky; test ! -e ran"), "perf.data\n");
}

static void expect_refused(struct process process)
{
    expect_status(process, 1);
    expect_text(process.err, "that another user made");
    expect_victims_untouched();
}

TEST(no_output_follows_a_link_of_another_user)
{
    static const char *const outputs[] = {"to-file", "to-nothing", "to-folder/out", "ours", "fifo"};
    need_stranger();
    need_sampling();
    make_victims();
    invent_story();
    plant("to-file", "victim");
    plant("to-nothing", "vault/new");
    plant("to-folder", "vault");
    shell(format("ln -s \"$PWD/to-file\" ours; mkfifo fifo; chown %d fifo", STRANGER));
    for (size_t i = 0; i < COUNT(outputs); i++) {
        expect_refused(perflet("report", "-o", outputs[i]));
        expect_refused(perflet("annotate", "parse", "-o", outputs[i]));
        expect_refused(perflet("diff", "perf.data", "perf.data", "-o", outputs[i]));
        expect_refused(perflet("stat", "-o", outputs[i], "true"));
    }
    expect_refused(perflet("record", "-o", "to-folder/out", "true"));
    setenv("BROWSER", "true", 1);
    plant("perf.html", "victim");
    expect_refused(perflet("record", "--open", "./known", "middle", "0.02"));

    shell(format("mkdir theirs; chown %d theirs", STRANGER));
    plant("to-theirs", "theirs");
    expect_status(perflet("report", "-o", "to-theirs/out"), 0);
}

TEST(output_follows_the_users_own_links_but_no_hard_link)
{
    make_victims();
    invent_story();
    const char *report = perflet("report").out;
    shell("mkdir -p a/b; ln -s a/b folder; ln -s ../../real a/b/link; seq 9999 >real; ln -s loop "
          "loop");
    expect_status(perflet("report", "-o", "folder/link"), 0);
    assert_string_equal(read_file("real", NULL), report);
    assert_string_equal(perflet("report", "-o", "/dev/stdout").out, report);
    assert_string_equal(shell("./perflet report -o /dev/fd/3 3>&1 | cat"), report);
    expect_status(perflet("report", "-o", "/dev/null"), 0);
    expect_text(perflet("report", "-o", "loop").err, "Too many levels");

    shell("ln victim hard");
    expect_status(perflet("report", "-o", "hard"), 0);
    assert_string_equal(read_file("hard", NULL), report);
    expect_victims_untouched();
}

TEST(a_fifo_or_device_named_as_a_binary_is_not_opened)
{
    shell("mkfifo code");
    const char *paths[] = {shell("printf %s \"$PWD/code\""), "/dev/zero", "/dev/tty",
                           "/dev/random"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct piped piped = piped_begin((union perflet_attr){0});
        struct perflet_record mapping = {PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, .pid = 7,
                                         .tid = 7};
        mapping.mmap =
            (struct perflet_mmap){7, 7, 0x1000, 0x1000, .filename = format("/.%s", paths[i])};
        piped_add(&piped, &mapping);
        piped_add_sample(&piped, 1, 0x1010);
        piped_finish(&piped, "perf.data");
        struct process report = perflet("report");
        expect_status(report, 0);
        expect_text(format("%s%s", report.out, report.err), "regular file");
        expect_status(perflet("script"), 0);
        expect_status(perflet("symbolize", "-e", paths[i], "0x10"), 1);
        expect_status(perflet("stat", "-e", format("uprobe:%s:main", paths[i]), "true"), 1);
    }
}

TEST(a_fifo_in_place_of_debug_information_or_source_is_not_opened)
{
    static const char *const builds[] = {
        "gcc $flags known.c -o built; objcopy --only-keep-debug built part; strip -g built; "
        "objcopy --add-gnu-debuglink=part built; rm part; mkfifo part",
        "gcc $flags -gsplit-dwarf -c known.c; gcc known.o -pthread -o built; rm known.dwo; "
        "mkfifo known.dwo",
        "gcc $flags known.c -o built; printf 'common\\0abcd' >link; mkfifo common; "
        "objcopy --add-section .gnu_debugaltlink=link built; rm ways.h; mkfifo ways.h",
    };
    need_sampling();
    shell("cp " PROGRAMS "known.c " PROGRAMS "*.h .");
    for (size_t i = 0; i < COUNT(builds); i++) {
        shell(format("flags='-O2 -g -pthread -D_GNU_SOURCE'; %s", builds[i]));
        expect_status(perflet("record", "./built", "middle", "0.1"), 0);
        expect_all(folded(), IN_SPIN, FROM_MAIN ";middle;spin");
    }
    expect_text(perflet("annotate", "spin").out, "this file was not found");
    expect_status(perflet("report", "-o", "page.html"), 0);
}

TEST(a_fifo_or_link_in_place_of_a_perf_map_is_refused)
{
    need_sampling();
    need_x86_64();
    for (int i = 0; i < 2; i++) {
        struct process process = perflet("record", "sh", "-c",
                                         format("%s /tmp/perf-$$.map; exec ./jit nameless 0.1",
                                                i ? "mkfifo" : "ln -s /dev/zero"));
        unlink(format("/tmp/perf-%ld.map", strtol(process.out, NULL, 10)));
        expect_status(process, 0);
        expect_text(process.err, i ? "it is no regular file" : "it is a symbolic link");
    }
}

TEST(a_library_that_shrinks_while_it_is_recorded_gives_no_wrong_stack)
{
    need_sampling();
    assert_true(
        compile("gcc", "shrinker.c", "-DLIBRARY", "-shared", "-fPIC", "-o", "libshrinking.so"));
    assert_true(compile("gcc", "shrinker.c", "-L.", "-lshrinking", "-Wl,-z,now,-rpath,$ORIGIN",
                        "-o", "shrinker"));
    struct process process = record("./shrinker");
    expect_text(process.err, "libshrinking.so was cut short while it was being read");
    const char *lines = folded_with("--exact");
    expect_all(lines, ";(libshrinking[^;]*|after|before)$", "(;main|\\[truncated[^;]*);[^;]*$");
}

/* Asks for main, changes a file, and asks for two functions more. */
static void expect_no_name_after(const char *change)
{
    struct process process = run(
        "timeout", "30", "sh", "-ec",
        format("at() { nm known | sed -n \"s/ . $1\\$//p\"; }; rm -f answers; "
               "{ at main; until [ -s answers ]; do sleep 0.01; done; %s; at spin; at middle; } | "
               "./perflet symbolize -e copy >answers; sed -n '1p;3,$p' answers",
               change));
    expect_status(process, 0);
    assert_string_equal(process.out, "main\n??\n??:0\n??\n??:0\n");
    expect_text(process.err, "changed while it was being read");
}

TEST(a_binary_or_debug_file_that_changes_while_it_is_read_gives_no_wrong_name)
{
    static const char *const changes[] = {": >copy", "truncate -s 5000 copy",
                                          "truncate -s -100 copy", "cat known-fp >copy"};
    for (size_t i = 0; i < COUNT(changes); i++) {
        shell("cp known copy");
        expect_no_name_after(changes[i]);
    }
    shell("objcopy --only-keep-debug known copy.debug; objcopy -S --add-gnu-debuglink=copy.debug "
          "known copy");
    expect_no_name_after(": >copy.debug");
}

TEST(a_binary_that_is_cut_short_while_it_is_opened_is_reported_once_and_gives_no_name)
{
    assert_true(compile("gcc", "cutter.c", "-shared", "-fPIC", "-o", "cutter.so"));
    shell("cp known copy; truncate -s +100000 copy");
    struct process process = run(
        "sh", "-c",
        "nm known | sed -n 's/ . main$//p' | ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
        "CUT=copy CUT_TO=$(stat -c %s known) LD_PRELOAD=./cutter.so ./perflet symbolize -e copy");
    assert_string_equal(process.out, "??\n??:0\n");
    assert_int_equal(count_text(process.err, "was cut short"), 1);
    expect_text(process.err, "has no names: it has changed");
}

TEST(a_recording_that_shrinks_while_it_is_read_gives_what_came_before)
{
    struct piped piped = piped_begin((union perflet_attr){0});
    for (uint64_t time = 1; time <= 100000; time++) {
        piped_add_sample(&piped, time, 0xabc);
        if (time % 1000 == 0)
            piped_end_round(&piped);
    }
    piped_finish(&piped, "perf.data");
    struct process process = run("sh", "-c",
                                 "{ ./perflet script -F ip; echo status $? >&2; } | "
                                 "{ read -r first; : >perf.data; sort -u; }");
    expect_text(process.err, "perf.data was cut short while it was being read");
    expect_text(process.err, "is damaged at offset");
    expect_text(process.err, "status 0");
    expect_text(process.out, "abc\n");
}

RUN_TESTS(CASE(a_recording_replaces_a_link_instead_of_following_it),
          CASE(a_link_that_cannot_be_replaced_is_refused_before_the_command_runs),
          CASE(no_output_follows_a_link_of_another_user),
          CASE(output_follows_the_users_own_links_but_no_hard_link),
          CASE(a_fifo_or_device_named_as_a_binary_is_not_opened),
          CASE(a_fifo_in_place_of_debug_information_or_source_is_not_opened),
          CASE(a_fifo_or_link_in_place_of_a_perf_map_is_refused),
          CASE(a_library_that_shrinks_while_it_is_recorded_gives_no_wrong_stack),
          CASE(a_binary_or_debug_file_that_changes_while_it_is_read_gives_no_wrong_name),
          CASE(a_binary_that_is_cut_short_while_it_is_opened_is_reported_once_and_gives_no_name),
          CASE(a_recording_that_shrinks_while_it_is_read_gives_what_came_before))
