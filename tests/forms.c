/* Every form of perf.data, made up here so that the truth is known; whole, cut and damaged. */
#include "piped.h"

#include "binary/kallsyms.h"
#include "perfdata/format.h"

#include <perflet/samples.h>

#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <zstd.h>

#define PLAIN ((union perflet_attr){0})

enum {
    SAMPLE_SIZE = 32,
    CPUS = 5,
};

struct reading {
    uint64_t count;
    bool is_in_order; /* the nth sample has the time and the address n */
    const char *notices;
};

static struct reading read_all(const char *path)
{
    struct reading reading = {.is_in_order = true, .notices = ""};
    struct perflet_reader *reader;
    const struct perflet_record *record;
    expect_ok(perflet_reader_open(path, &reader, &error));
    int result;
    while ((result = perflet_reader_next(reader, &record, &error)) > 0)
        if (record->type == PERF_RECORD_SAMPLE)
            reading.is_in_order &=
                record->time == ++reading.count && record->sample.ip == record->time;
    expect_ok(result);
    for (size_t i = 0; perflet_reader_notice(reader, i); i++)
        reading.notices = format("%s%s\n", reading.notices, perflet_reader_notice(reader, i));
    perflet_reader_close(reader);
    return reading;
}

static void expect_whole(const char *path, uint64_t count)
{
    struct reading reading = read_all(path);
    assert_string_equal(reading.notices, "");
    assert_int_equal(reading.count, count);
    assert_true(reading.is_in_order);
}

/* As a recorder sees them: each pass empties one ring after another while time goes on. */
static uint64_t add_passes(struct piped *piped, int passes, bool marks_rounds)
{
    static uint64_t rings[CPUS][2 * CPUS * 100];
    size_t held[CPUS] = {0};
    uint64_t time = 0;
    for (int pass = 0; pass <= passes; pass++) {
        for (size_t cpu = 0; cpu < CPUS; cpu++) {
            for (uint64_t left = pass < passes ? random_below(100) : 0; left; left--) {
                size_t on = random_below(CPUS);
                rings[on][held[on]++] = ++time;
            }
            for (size_t i = 0; i < held[cpu]; i++)
                piped_add_sample(piped, rings[cpu][i], rings[cpu][i]);
            held[cpu] = 0;
        }
        if (marks_rounds)
            piped_end_round(piped);
    }
    return time;
}

/* Replaces the records by one zstd stream of them, cut into records of `type` at random places. */
static void compress(struct piped *piped, uint32_t type)
{
    size_t size = piped->bytes.size - piped->header_size;
    uint8_t *packed = malloc(ZSTD_compressBound(size));
    size = ZSTD_compress(packed, ZSTD_compressBound(size), piped->bytes.bytes + piped->header_size,
                         size, 1);
    piped->bytes.size = piped->header_size;
    for (size_t at = 0, part; at < size; at += part) {
        part = 1 + random_below(size - at < 3000 ? size - at : 3000);
        uint64_t body[400] = {part};
        memcpy(body + (type == 83), packed + at, part);
        piped_add_raw(&piped->bytes, type, body, type == 83 ? (part + 15) / 8 * 8 : part);
    }
    free(packed);
}

TEST(records_come_in_order_of_time_whatever_the_packing)
{
    static const uint32_t types[] = {0, 81, 83};
    for (size_t i = 0; i < 4 * COUNT(types); i++) {
        struct piped piped = piped_begin(PLAIN);
        uint64_t count = add_passes(&piped, 150, i % 2);
        if (types[i / 4])
            compress(&piped, types[i / 4]);
        piped_finish(&piped, "made.data");
        expect_whole("made.data", count);
        assert_string_equal(
            output_of("sh", "-c", "cat made.data | ./perflet script -i - -F time,ip"),
            output_of("./perflet", "script", "-F", "time,ip", "made.data"));
    }
}

/* A header of the file form, with the event of a pipe, and one round for its records. */
static void write_header(const char *path, const char *magic, uint64_t size,
                         const struct piped *piped)
{
    struct pfl_buffer out = {0};
    uint64_t words[] = {size, 128 + 16, size, 128 + 16, size + 128 + 16, 8, 0, 0, 0, 0, 0, 0};
    pfl_buffer_put(&out, magic, 8);
    pfl_buffer_put(&out, words, size - 8);
    pfl_buffer_put(&out, piped->bytes.bytes + 24, 128);
    pfl_buffer_put(&out, NULL, 16);
    piped_add_raw(&out, 68, NULL, 0);
    write_file(path, out.bytes, out.size);
    pfl_buffer_free(&out);
}

TEST(the_parts_of_a_directory_are_merged)
{
    enum {
        COUNT_OF_SAMPLES = 400000
    };
    struct piped parts[3];
    mkdir("threads.data", 0777);
    for (size_t i = 0; i < COUNT(parts); i++) {
        parts[i] = piped_begin(PLAIN);
        write_header("threads.data/data", i % 2 ? "PERFILE2" : "PERFFILE", 72, &parts[i]);
        parts[i].header_size = parts[i].bytes.size = 0;
    }
    for (uint64_t time = 1; time <= COUNT_OF_SAMPLES; time++)
        piped_add_sample(&parts[random_below(8) ? random_below(2) : 2], time, time);
    compress(&parts[1], 81);
    for (size_t i = 0; i < COUNT(parts); i++)
        piped_finish(&parts[i], format("threads.data/data.%zu", i));
    expect_whole("threads.data", COUNT_OF_SAMPLES);

    unlink("threads.data/data.1");
    expect_text(read_all("threads.data").notices, "lacks its part data.1");
}

TEST(a_cut_pipe_gives_what_is_whole_and_the_offset)
{
    struct piped piped = piped_begin(PLAIN);
    for (uint64_t time = 1; time <= 20; time++)
        piped_add_sample(&piped, time, time);
    for (size_t size = piped.header_size; size < piped.bytes.size; size++) {
        write_file("cut.data", piped.bytes.bytes, size);
        size_t count = (size - piped.header_size) / SAMPLE_SIZE;
        size_t whole = piped.header_size + count * SAMPLE_SIZE;
        struct reading reading = read_all("cut.data");
        assert_int_equal(reading.count, count);
        assert_string_equal(reading.notices,
                            size == whole ? ""
                                          : format("cut.data ends inside the record at offset %zu; "
                                                   "what follows is left out\n",
                                                   whole));
    }

    size_t tenth = piped.header_size + 9 * SAMPLE_SIZE;
    memset(piped.bytes.bytes + tenth, 0, 8);
    piped_finish(&piped, "cut.data");
    assert_int_equal(read_all("cut.data").count, 9);
    expect_text(read_all("cut.data").notices, format("is damaged at offset %zu;", tenth));
}

TEST(what_is_not_understood_is_skipped_with_a_note)
{
    static const char message[] = "[ perf record: Woken up 1 times to write data ]\n";
    struct piped piped = piped_begin(PLAIN);
    piped_add_raw(&piped.bytes, 80, (uint64_t[]){200, 1}, 16);
    piped_add_sample(&piped, 1, 1);
    piped_add_raw(&piped.bytes, 50, NULL, 40);
    piped_add_raw(&piped.bytes, 900, NULL, 3);
    piped_add_sample(&piped, 2, 2);
    piped_add_raw(&piped.bytes, 71, (uint64_t[5]){1000 * SAMPLE_SIZE}, 40);
    for (int i = 0; i < 1000; i++)
        piped_add_sample(&piped, 9, 9); /* AUX data that look like records */
    pfl_buffer_put(&piped.bytes, message, strlen(message));
    piped_add_raw(&piped.bytes, PERF_RECORD_SAMPLE, NULL, 8);
    size_t malformed = piped.bytes.size - 16;
    piped_add_sample(&piped, 3, 3);
    piped_finish(&piped, "odd.data");

    struct reading reading = read_all("odd.data");
    assert_true(reading.count == 3 && reading.is_in_order);
    expect_text(reading.notices, "feature that perflet does not know (200)");
    expect_text(reading.notices, "such as 50, which are skipped (2 in all)");
    expect_text(reading.notices, "32000 bytes of hardware trace");
    expect_text(reading.notices, "has text in place of a record");
    expect_text(reading.notices, format("the first is at offset %zu", malformed));
}

TEST(memory_does_not_grow_with_a_pipe)
{
    need_no_sanitizer();
    struct piped piped = piped_begin(PLAIN);
    write_file("start", piped.bytes.bytes, piped.bytes.size);
    piped.bytes.size = 0;
    for (int i = 0; i < 20000; i++)
        piped_add_sample(&piped, 1, 1);
    piped_end_round(&piped);
    piped_finish(&piped, "round");
    struct launch limited = {.limit = {RLIMIT_DATA, 24 << 20}};
    struct process script =
        run_with(&limited, "sh", "-c",
                 "cat start $(yes round | head -200) | ./perflet script -i - -F tid | wc -l");
    assert_string_equal(script.err, "");
    assert_string_equal(script.out, "4000000\n");
}

TEST(a_large_file_is_whole_and_is_given_back_behind_the_reader)
{
    enum {
        SAMPLES = 4000,
        PADDING = 40000
    };
    struct piped piped = piped_begin(PLAIN);
    static uint64_t body[PADDING / 8];
    for (uint64_t i = 1; i <= SAMPLES; i++) {
        body[0] = body[2] = i; /* the address and the time */
        piped_add_raw(&piped.bytes, PERF_RECORD_SAMPLE, body, sizeof body);
        piped_end_round(&piped);
    }
    piped_finish(&piped, "large");
    expect_whole("large", SAMPLES);

    struct perflet_reader *reader;
    const struct perflet_record *record;
    expect_ok(perflet_reader_open("large", &reader, &error));
    while (perflet_reader_next(reader, &record, NULL) > 0)
        ;
    const char *resident = format("awk '/\\/large$/ {on = 1} on && /^Rss/ {print $2; exit}' "
                                  "/proc/%d/smaps",
                                  getpid());
    wait_until(strtol(shell(resident), NULL, 10) < 32 << 10);
    perflet_reader_close(reader);
}

static void add_app(struct piped *piped)
{
    piped_add(piped,
              &(struct perflet_record){PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
                                       .mmap = {7, 7, 0x10000, 0x1000, .filename = "/gone/app"}});
}

#define USER ((uint64_t)PERF_CONTEXT_USER)
#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define CHAIN(...) \
    ((struct perflet_callchain){COUNT(((uint64_t[]){__VA_ARGS__})), (uint64_t[]){__VA_ARGS__}})

/* The addresses of each sample, on a line. */
static char *stacks_of(const char *path)
{
    return output_of("sh", "-c",
                     format("./perflet script -F ip %s | tr -d ' \\t' | tr '\\n' ' '", path));
}

TEST(the_calls_in_a_branch_stack_make_a_stack)
{
    union perflet_attr attr = {.known.sample_type =
                                   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK};
    attr.known.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER;
    struct piped piped = piped_begin(attr);
    struct perf_branch_entry calls[] = {{.from = 0x10200, .to = 0x10100}, {.from = 0x10300}};
    struct perflet_record record = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, .pid = 7,
                                    .tid = 7};
    add_app(&piped);
    record.sample.branch_stack = (struct perflet_branch_stack){.nr = 2, .entries = calls};
    record.sample.callchain = CHAIN(KERNEL, 0xf1, 0xf2, USER, 0x10110, 0x10999);
    piped_add(&piped, &record);
    piped_finish(&piped, "lbr.data");

    assert_string_equal(stacks_of("lbr.data"), " f1 f2 110 200 300  ");
    expect_text(output_of("./perflet", "report", "--format=folded", "lbr.data"),
                ";[truncated];app+0x300;app+0x200;app+0x110;");
}

TEST(deferred_chains_are_joined_with_their_samples)
{
    union perflet_attr attr = {.known.sample_type = PERF_SAMPLE_CALLCHAIN};
    assert_int_equal(perflet_attr_set(&attr, "defer_callchain", 1), 0);
    struct piped piped = piped_begin(attr);
    struct perflet_record record = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, .pid = 7,
                                    .tid = 7};
    add_app(&piped);
    for (uint64_t i = 1; i <= 3; i++) {
        record.time = 10 * i;
        record.sample.callchain = CHAIN(KERNEL, 0xf0 + i, PERFLET_CONTEXT_USER_DEFERRED, 5 + i / 3);
        piped_add(&piped, &record);
    }
    piped_add(&piped,
              &(struct perflet_record){PERFLET_RECORD_CALLCHAIN_DEFERRED, .pid = 7, .tid = 7,
                                       .time = 25, .deferred = {5, CHAIN(0x10110, 0x10220)}});
    piped_finish(&piped, "deferred.data");
    assert_string_equal(stacks_of("deferred.data"), " f1 110 220   f2 110 220   f3  ");
}

/* Kernels that do not move at boot all begin at one address. */
TEST(a_kernel_without_a_build_id_is_known_by_its_release)
{
    struct utsname system;
    uint64_t text = pfl_kallsyms_start().address;
    skip_unless(text && uname(&system) == 0, "/proc/kallsyms hides addresses");
    const char *releases[] = {system.release, "3.2.0", NULL};
    for (size_t i = 0; i < COUNT(releases); i++) {
        struct piped piped = piped_begin(PLAIN);
        struct {
            uint64_t feature;
            uint32_t size;
            char text[68];
        } release = {PFL_FEATURE_OSRELEASE, sizeof release.text, ""};
        if (releases[i] && snprintf(release.text, sizeof release.text, "%s", releases[i]))
            piped_add_raw(&piped.bytes, 80, &release, sizeof release);
        piped_add(&piped, &(struct perflet_record){PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
                                                   .mmap = {UINT32_MAX, 0, text, 1 << 24, text,
                                                            .filename = "[kernel.kallsyms]_text"}});
        piped_add(&piped, &(struct perflet_record){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
                                                   .sample.ip = text + (2 << 20)});
        piped_finish(&piped, "kernel.data");
        struct process script = run("./perflet", "script", "-F", "ip,sym", "kernel.data");
        assert_int_equal(count_text(script.out, "[unknown]"), i > 0);
        assert_int_equal(
            count_text(run("./perflet", "report", "kernel.data").err, "another kernel"), i > 0);
    }
}

static void read_in_every_way(const char *path)
{
    struct perflet_profile *profile;
    struct perflet_reader *reader;
    struct perflet_samples *samples;
    const struct perflet_named_sample *sample;
    if (perflet_reader_open(path, &reader, &error) < 0) {
        expect(error.code == EBADMSG || error.code == EOPNOTSUPP, "%s", error.message);
        return;
    }
    expect_ok(perflet_samples_open(reader, NULL, &samples, &error));
    uint64_t count = 0;
    while (perflet_samples_next(samples, &sample, &error) > 0)
        count++;
    perflet_samples_close(samples);
    perflet_reader_close(reader);

    expect_ok(perflet_profile_open(path, NULL, &profile, &error));
    for (size_t i = 0; perflet_profile_summary(profile, i); i++)
        count -= perflet_profile_summary(profile, i)->samples;
    perflet_profile_close(profile);
    assert_int_equal(count, 0);
}

TEST(any_damage_to_a_public_recording_gives_an_error_or_samples)
{
    glob_t files;
    skip_unless(glob(SOURCE_DIRECTORY "/../shared/perf-data/*data*", 0, NULL, &files) == 0,
                "there is no ../shared/perf-data");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        size_t size;
        char *bytes = read_file(files.gl_pathv[i], &size);
        for (int round = 0; size < 200000 && round < 40; round++) {
            size_t at = random_below(round % 2 ? size : 1000);
            char kept = bytes[at];
            bytes[at] = (char)random_word();
            write_file("damaged.data", bytes, round % 5 ? size : random_below(size));
            read_in_every_way("damaged.data");
            bytes[at] = (char)(round % 8 ? kept : bytes[at]);
        }
    }
    globfree(&files);
}

RUN_TESTS(CASE(records_come_in_order_of_time_whatever_the_packing),
          CASE(the_parts_of_a_directory_are_merged),
          CASE(a_cut_pipe_gives_what_is_whole_and_the_offset),
          CASE(what_is_not_understood_is_skipped_with_a_note),
          CASE(memory_does_not_grow_with_a_pipe),
          CASE(a_large_file_is_whole_and_is_given_back_behind_the_reader),
          CASE(the_calls_in_a_branch_stack_make_a_stack),
          CASE(deferred_chains_are_joined_with_their_samples),
          CASE(a_kernel_without_a_build_id_is_known_by_its_release),
          CASE(any_damage_to_a_public_recording_gives_an_error_or_samples))
