/* The limits of docs/limits.md: what lies beyond each is refused, with its cause, within 2 GiB. */
#include "piped.h"
#include "recording.h"

#include "runtime/perf_map/perf_map.h"
#include "symbol/demangle.h"
#include "unwind/expression.h"

#include <dwarf.h>
#include <zstd.h>

static const struct launch capped = {.limit = {RLIMIT_AS, IS_SANITIZED ? 0 : 2UL << 30}};

/* A hang becomes status 124. */
static struct process expect_said(const char *line, int status, const char *message)
{
    struct process process = run_with(&capped, "timeout", "30", "sh", "-ec", line);
    expect_status(process, status);
    expect_text(format("%s%s", process.out, process.err), message);
    return process;
}

TEST(a_compressed_recording_that_would_take_eight_gigabytes)
{
    static uint64_t records[256][8190];
    static uint8_t packed[60000];
    for (size_t i = 0; i < COUNT(records); i++)
        memcpy(records[i], &(struct perf_event_header){79, 0, sizeof *records}, 8);
    size_t size = ZSTD_compress(packed, sizeof packed, records, sizeof records, 3);
    struct piped piped = piped_begin((union perflet_attr){0});
    for (int i = 0; i < 512; i++)
        piped_add_raw(&piped.bytes, 81, packed, size);
    piped_finish(&piped, "perf.data");
    expect_said("./perflet report", 0, "expands beyond the limit on compressed data at offset");
}

TEST(a_compressed_recording_that_wants_a_window_of_two_gigabytes)
{
    static const uint8_t frame[16] = {0x28, 0xb5, 0x2f, 0xfd, 0, (31 - 10) << 3};
    struct piped piped = piped_begin((union perflet_attr){0});
    piped_add_raw(&piped.bytes, 81, frame, sizeof frame);
    piped_finish(&piped, "perf.data");
    expect_said("./perflet report", 0, "expands beyond the limit on compressed data at offset");
}

TEST(endless_tracing_data_in_a_pipe)
{
    struct piped piped = piped_begin((union perflet_attr){0});
    piped_add_raw(&piped.bytes, 66, (uint32_t[]){UINT32_MAX, 0}, 8);
    piped_finish(&piped, "start");
    expect_said("cat start /dev/zero | ./perflet report -i -", 0, "over 256 MiB of tracing data");
}

TEST(three_gigabytes_in_a_pipe_that_never_ends_a_round)
{
    need_no_sanitizer();
    struct piped piped = piped_begin((union perflet_attr){0});
    write_file("start", piped.bytes.bytes, piped.bytes.size);
    piped.bytes.size = 0;
    for (uint64_t time = 1; time <= 1000; time++) {
        uint64_t sample[8000] = {0xabc, 7, time};
        piped_add_raw(&piped.bytes, PERF_RECORD_SAMPLE, sample, sizeof sample);
    }
    piped_finish(&piped, "part");
    expect_said("cat start $(yes part | head -n 48) | ./perflet report -i -", 0,
                "read out of order");
}

static void expect_only_symbols(const char *preparation, const char *message)
{
    shell(preparation);
    struct process process =
        expect_said("./perflet symbolize -e bomb $(nm known | sed -n 's/ T main$//p')", 0, message);
    expect_text(process.out, "??:0\n");
}

TEST(debug_sections_that_inflate_too_far)
{
    static const char *const kinds[] = {"zlib-gabi", "zlib-gnu"};
    shell("truncate -s 65M zeros; objcopy --update-section .debug_str=zeros known large");
    for (size_t i = 0; i < COUNT(kinds); i++)
        expect_only_symbols(format("objcopy --compress-debug-sections=%s large bomb", kinds[i]),
                            "debug_str would inflate to over 128 times its size");
    need_program("xz");
    expect_only_symbols("xz -0 zeros; objcopy -S --add-section .gnu_debugdata=zeros.xz known bomb",
                        "would inflate to over 128 times its size");
}

/* f<P<int, int>, P<that, that>, ...>, where each argument is twice as long as the one before. */
static const char *doubling_symbol(int count)
{
    const char *symbol = "_Z1fI1PIiiE";
    for (int i = 1; i <= count; i++) {
        char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        symbol = format("%sS0_IS%c_S%c_E", symbol, last, last);
    }
    return format("%sEvv", symbol);
}

static void expect_left_mangled(const char *symbol)
{
    output_of("objcopy", "--redefine-sym", format("main=%s", symbol), "known", "bomb");
    expect_said("./perflet symbolize -e bomb $(nm known | sed -n 's/ T main$//p')", 0, symbol);
}

TEST(symbols_whose_names_would_fill_the_memory_or_the_stack)
{
    struct pfl_pool pool = {0};
    assert_string_equal(pfl_demangle(&pool, doubling_symbol(1)),
                        "f<P<int, int>, P<P<int, int>, P<int, int> > >");
    pfl_pool_free(&pool);
    expect_left_mangled(doubling_symbol(35));

    static char pointers[100000];
    memset(pointers, 'P', sizeof pointers - 1);
    expect_left_mangled(format("_Z1fI%siEvv", pointers));
    expect_left_mangled(format("_Z1fI%.8000siEvv", pointers));
}

TEST(a_perf_map_of_four_gigabytes)
{
    need_sampling();
    need_x86_64();
    struct process process = expect_said(
        "./perflet record sh -c 'truncate -s 4G /tmp/perf-$$.map; exec ./jit nameless 0.1' >pid; "
        "rm /tmp/perf-$(cat pid).map",
        0, "its names take over 1 GiB");
    expect_text(process.err, "spin");
}

TEST(a_long_name_in_a_perf_map)
{
    const char *line = format("1000 10 %0100000d\n", 0);
    struct pfl_code_map map = {0};
    assert_int_equal(pfl_perf_map_parse(&map, pfl_cursor_over(line, strlen(line))), 0);
    assert_int_equal(strlen(map.functions.items[0].name), 4096);
    pfl_code_map_free(&map);
}

TEST(a_source_file_of_four_gigabytes)
{
    need_sampling();
    shell("cp " PROGRAMS "known.c " PROGRAMS "*.h .; "
          "gcc -O2 -g -pthread -D_GNU_SOURCE known.c -o built");
    record("./built", "middle", "0.05");
    expect_said("truncate -s 4G ways.h; ./perflet annotate spin", 0, "this file was not found");
}

TEST(unwind_expressions_that_never_end)
{
    static const uint8_t loops[][4] = {{DW_OP_nop, DW_OP_skip, 0xfc, 0xff},
                                       {DW_OP_lit1, DW_OP_skip, 0xfc, 0xff}};
    static struct pfl_memory memory = {.word_size = 8};
    uint64_t value;
    for (size_t i = 0; i < COUNT(loops); i++)
        assert_false(pfl_expression_evaluate(pfl_cursor_over(loops[i], 4),
                                             &(struct pfl_registers){0}, &memory, &(uint64_t){1},
                                             &value));
}

TEST(a_stack_of_more_frames_than_a_record_holds)
{
    need_sampling();
    record_with(&capped, "./known", "deepest", "0.2");
    const struct perflet_stack *stack;
    struct perflet_profile *profile = open_profile();
    uint64_t cut = 0;
    for (size_t i = 0; (stack = perflet_profile_stack(profile, i)); i++) {
        assert_true(stack->frame_count <= 8000);
        cut += stack->truncation == PERFLET_TRUNCATION_TOO_DEEP;
    }
    assert_true(cut > 0);
}

TEST(absurd_options)
{
    expect_said("./perflet record -m 100G true", 2, "-m");
    expect_said("./perflet stat -C 0-4000000000 true", 1, "CPU");
    expect_said("./perflet stat -e \"$(printf %0100000d 0 | tr 0 {)\" true", 1,
                "the name of an event is missing");
}

RUN_TESTS(CASE(a_compressed_recording_that_would_take_eight_gigabytes),
          CASE(a_compressed_recording_that_wants_a_window_of_two_gigabytes),
          CASE(endless_tracing_data_in_a_pipe), CASE(debug_sections_that_inflate_too_far),
          CASE(symbols_whose_names_would_fill_the_memory_or_the_stack),
          CASE(a_perf_map_of_four_gigabytes), CASE(a_stack_of_more_frames_than_a_record_holds),
          CASE(three_gigabytes_in_a_pipe_that_never_ends_a_round), CASE(a_long_name_in_a_perf_map),
          CASE(a_source_file_of_four_gigabytes), CASE(unwind_expressions_that_never_end),
          CASE(absurd_options))
