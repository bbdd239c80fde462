/* Names that come after the recording, and storing them in it. */
#include "recording.h"

#include <sys/stat.h>

#define WHOLE FROM_MAIN ";inlined;outer_inlined;inner_inlined;middle;spin"

static void record_stripped(void)
{
    need_sampling();
    need_program("objcopy");
    output_of("sh", "-c",
              "mkdir -p later; objcopy --only-keep-debug known later/bare.debug;"
              "objcopy -S --add-gnu-debuglink=later/bare.debug known bare");
    const char *said = record("./bare", "inlined", "0.1").err;
    expect_text(said, "have no symbols");
    expect_no_text(said, "record again");
    assert_int_equal(samples_matching(folded(), IN_SPIN), 0);
}

static int store_names(const char *path)
{
    struct perflet_profile_options options = {.size = sizeof options, .debug_directories = "later"};
    return perflet_recording_name(path, &options, NULL, &error);
}

TEST(a_debug_file_names_an_earlier_recording)
{
    record_stripped();
    expect_share(folded_with("--debug-dir=later"), "^", WHOLE, 0.8, 1);
    expect_text(output_of("./perflet", "script", "--debug-dir=later"), " spin");

    /* As when a package puts it where it belongs. */
    output_of("cp", "later/bare.debug", ".");
    expect_all(folded(), IN_SPIN, WHOLE);
    unlink("bare.debug");
}

TEST(stored_names_outlive_the_files_that_they_came_from)
{
    record_stripped();
    const char *expected = folded_with("--debug-dir=later", "--lines");
    struct stat before;
    struct stat after;
    assert_int_equal(chmod("perf.data", 0640) | stat("perf.data", &before), 0);
    assert_int_equal(symlink("perf.data", "link.data"), 0);
    expect_ok(store_names("link.data"));
    assert_int_equal(stat("perf.data", &after), 0);
    assert_true(after.st_mode == before.st_mode && after.st_mtime == before.st_mtime);

    output_of("rm", "-r", "bare", "later");
    assert_string_equal(folded_with("--lines"), expected);
    assert_string_equal(perflet_profile_stack(open_profile(), 0)->command_line,
                        "./bare inlined 0.1");

    /* With nothing to learn from, nothing is lost either. */
    expect_ok(store_names("perf.data"));
    assert_string_equal(folded_with("--lines"), expected);
    if (has_program("perf"))
        expect_text(output_of("perf", "script", "-F", "comm"), "bare");
}

TEST(a_recording_that_cannot_take_names_is_left_as_it_is)
{
    record_stripped();
    size_t size;
    const char *bytes = read_file("perf.data", &size);
    write_file("cut.data", bytes, 2000);
    assert_int_equal(store_names("cut.data"), -EOPNOTSUPP);
    expect_text(error.message, "cut short");
    assert_int_equal(store_names("."), -ENODEV);
    assert_int_equal(store_names("missing.data"), -ENOENT);

    struct launch small_disk = {.limit = {RLIMIT_FSIZE, size / 2}};
    struct process full = run_with(&small_disk, "./perflet", "name", "perf.data");
    expect_status(full, 1);
    expect_text(full.err, "left as it is");
    size_t size_now;
    assert_memory_equal(read_file("perf.data", &size_now), bytes, size);
    assert_int_equal(size_now, size);
    assert_string_equal(output_of("find", ".", "-name", ".perflet-*"), "");
}

TEST(a_perf_map_that_is_written_afterwards_names_jit_code)
{
    need_sampling();
    need_x86_64();
    const char *map =
        format("/tmp/perf-%ld.map", strtol(record("./jit", "nameless").out, NULL, 10));
    const char *unnamed = strstr(folded(), ";early;[anon]+0x");
    assert_non_null(unnamed);
    const char *line = format("%llx 8 Lshop/Cart;total(I)J\n",
                              strtoull(strchr(unnamed, '+') + 1, NULL, 16) & ~0xfffULL);

    /* One from before the recording ended is some other process's. */
    write_file(map, line, strlen(line));
    output_of("touch", "-d", "1 hour ago", map);
    const char *too_old = folded();
    output_of("touch", map);
    struct process report = run("./perflet", "report", "--format=folded");
    int stored = store_names("perf.data");
    unlink(map);

    expect_no_text(too_old, "total");
    expect_all(report.out, IN_SPIN, ";early;shop.Cart.total;middle;spin");
    expect_text(report.err, "from after the recording");
    expect_ok(stored);
    expect_all(folded(), IN_SPIN, ";early;shop.Cart.total;middle;spin");
}

RUN_TESTS(CASE(a_debug_file_names_an_earlier_recording),
          CASE(stored_names_outlive_the_files_that_they_came_from),
          CASE(a_recording_that_cannot_take_names_is_left_as_it_is),
          CASE(a_perf_map_that_is_written_afterwards_names_jit_code))
