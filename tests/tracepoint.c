/* <perflet/tracepoint.h>, on a made-up format and on the kernel's own. */
#include "machine.h"

#include <perflet/sampler.h>
#include <perflet/tracepoint.h>

#include <signal.h>

#define FIELDS                                                               \
    "name: order\nID: 77\nformat:\n"                                         \
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n" \
    "\tfield:short change;\toffset:2;\tsize:2;\tsigned:1;\n"                 \
    "\tfield:char code[4];\toffset:4;\tsize:4;\tsigned:1;\n"                 \
    "\tfield:u32 sizes[2];\toffset:8;\tsize:8;\tsigned:0;\n"                 \
    "\tfield:__data_loc char[] item;\toffset:16;\tsize:4;\tsigned:1;\n\n"

struct order {
    uint16_t type;
    int16_t change;
    char code[4];
    uint32_t sizes[2];
    uint32_t item_place;
    char item[4];
};

static const struct order order = {77,           -3,   {'a', 'b', 'c', 'd'}, {5, UINT32_MAX},
                                   4 << 16 | 20, "tea"};
static const struct perflet_tracepoint_field *field;

static struct perflet_tracepoint *open_format(const char *text)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = 77};
    struct perflet_event event = {
        .name = "shop:order", .attr = &attr, .system = "shop", .format = text};
    struct perflet_tracepoint *tracepoint;
    perflet_tracepoint_open(&event, NULL, &tracepoint, &error);
    return tracepoint;
}

static struct perflet_tracepoint *open_order(void)
{
    return open_format(FIELDS "print fmt: \"%hd of %s\", REC->change, __get_str(item)\n");
}

TEST(fields_and_text_follow_the_format)
{
    struct perflet_tracepoint *tracepoint = open_order();
    struct perflet_bytes payload = {&order, sizeof order};
    expect_ok(perflet_tracepoint_field(tracepoint, payload, 0, &field, &error));
    assert_string_equal(field->name, "change");
    assert_true(field->type == PERFLET_TRACEPOINT_SIGNED && (int64_t)field->values[0] == -3);
    expect_ok(perflet_tracepoint_field(tracepoint, payload, 1, &field, &error));
    assert_string_equal(field->string, "abcd");
    expect_ok(perflet_tracepoint_field(tracepoint, payload, 2, &field, &error));
    assert_true(field->is_array && field->count == 2 && field->values[1] == UINT32_MAX);
    expect_ok(perflet_tracepoint_field(tracepoint, payload, 3, &field, &error));
    assert_string_equal(field->string, "tea");
    assert_int_equal(perflet_tracepoint_field(tracepoint, payload, 4, &field, &error), 0);

    const char *text;
    for (int i = 0; i < 2; i++) {
        expect_ok(perflet_tracepoint_text(tracepoint, payload, &text, &error));
        assert_string_equal(text, "-3 of tea");
    }
    perflet_tracepoint_close(tracepoint);
}

TEST(a_payload_that_is_cut_short_is_refused)
{
    struct perflet_tracepoint *tracepoint = open_order();
    for (size_t size = 1; size < sizeof order; size++) {
        void *copy = memcpy(malloc(size), &order, size); /* a sanitizer sees any read past it */
        struct perflet_bytes payload = {copy, size};
        const char *text;
        assert_int_equal(perflet_tracepoint_text(tracepoint, payload, &text, &error), -EBADMSG);
        assert_int_equal(perflet_tracepoint_field(tracepoint, payload, 3, &field, &error),
                         -EBADMSG);
        expect_text(error.message, "item of order lies outside");
        assert_int_equal(perflet_tracepoint_field(tracepoint, payload, 0, &field, &error),
                         size >= 4 ? 1 : -EBADMSG);
        free(copy);
    }
    perflet_tracepoint_close(tracepoint);
}

TEST(a_missing_or_broken_format_is_refused)
{
    assert_null(open_format(NULL));
    assert_int_equal(error.code, ENODATA);
    assert_null(open_format("nothing of the kind"));
    expect_text(error.message, "shop:order cannot be parsed");
}

TEST(without_a_usable_print_format_the_fields_are_listed)
{
    struct perflet_tracepoint *tracepoint = open_format(FIELDS "print fmt: 12 ((\n");
    struct perflet_bytes payload = {&order, sizeof order};
    const char *text;
    expect_ok(perflet_tracepoint_text(tracepoint, payload, &text, &error));
    assert_string_equal(text, "change=-3 code=abcd sizes=5,4294967295 item=tea");
    perflet_tracepoint_close(tracepoint);
}

TEST(a_samplers_payloads_are_decoded)
{
    need_tracepoints();
    struct perflet_sampler *sampler;
    struct perflet_tracepoint *tracepoint;
    const struct perflet_record *record;
    expect_ok(perflet_sampler_open("syscalls:sys_enter_kill", NULL, &sampler, &error));
    expect_ok(
        perflet_tracepoint_open(perflet_sampler_event(sampler, 0), NULL, &tracepoint, &error));
    perflet_sampler_start(sampler);
    kill(getpid(), 0);
    perflet_sampler_stop(sampler);
    assert_int_equal(perflet_sampler_next(sampler, &record, &error), 1);
    expect_ok(perflet_tracepoint_field(tracepoint, record->sample.raw, 1, &field, &error));
    assert_string_equal(field->name, "pid");
    assert_int_equal(field->values[0], getpid());
    perflet_tracepoint_close(tracepoint);
    perflet_sampler_close(sampler);
}

RUN_TESTS(CASE(fields_and_text_follow_the_format), CASE(a_payload_that_is_cut_short_is_refused),
          CASE(a_missing_or_broken_format_is_refused),
          CASE(without_a_usable_print_format_the_fields_are_listed),
          CASE(a_samplers_payloads_are_decoded))
