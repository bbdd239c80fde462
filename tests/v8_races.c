/* What the reader of Node makes of a heap that changes under it, with scripted memory and time. */
#include "support/test.h"
#include "support/v8_heap.h"

#include "base/clock.h"
#include "language/v8/return_address.h"

#define need_little_endian() \
    skip_unless(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "V8 is read on x86")

/* A sample at that millisecond, which is unwound five later. */
static void begin_sample(struct made_heap *heap, uint64_t time)
{
    pfl_v8_code_cache_begin(&heap->cache, time * PFL_MILLISECOND, (time + 5) * PFL_MILLISECOND);
}

static struct pfl_v8_code *code_at(struct made_heap *heap, uint64_t address, uint64_t closure)
{
    return pfl_v8_code_cache_machine_code(&heap->cache, address, MADE_HEAP_START,
                                          &(struct pfl_v8_clues){.closure = closure});
}

static struct pfl_v8_code *bytecode_of(struct made_heap *heap, struct made_function function)
{
    return pfl_v8_code_cache_bytecode(&heap->cache, function.bytecode,
                                      &(struct pfl_v8_clues){.closure = function.closure}, true);
}

/* As in "inner@54<outer@21", with a ? if it is not sure. */
static const char *describe(struct made_heap *heap, struct pfl_v8_code *code, uint64_t offset)
{
    if (!code)
        return "none";
    const char *text = "";
    struct pfl_v8_place place = *pfl_v8_code_place(code, offset);
    for (; place.inlining >= 0; place = code->inlinings[place.inlining].call)
        text = format("%s%s@%d<", text, code->inlinings[place.inlining].function->name,
                      place.position);
    return format("%s%s@%d%s", text, code->function->name, place.position,
                  pfl_v8_code_cache_is_sure(&heap->cache, code) ? "" : "?");
}

static void expect_code(struct made_heap *heap, uint64_t start, uint64_t offset, const char *wanted)
{
    assert_string_equal(describe(heap, code_at(heap, start + offset, heap->outer.closure), offset),
                        wanted);
}

TEST(each_tier_has_its_places)
{
    need_little_endian();
    struct made_heap *heap = made_heap_create();
    begin_sample(heap, 1000);
    struct pfl_v8_code *bytecode = bytecode_of(heap, heap->inner);
    assert_string_equal(describe(heap, bytecode, 2), "inner@54");
    assert_string_equal(bytecode->function->script->file, "/a b.mjs");
    assert_int_equal(bytecode->function->script->lines.count, 6);
    expect_code(heap, heap->baseline, 9, "outer@-1");
    expect_code(heap, heap->baseline, 10, "outer@21");
    for (int i = 0; i < 2; i++) {
        uint64_t start = i ? heap->maglev : heap->turbofan;
        expect_code(heap, start, 1, i ? "outer@21" : "outer@-1");
        expect_code(heap, start, 12, "inner@54<outer@21");
        expect_code(heap, start, MADE_CALL_END - 1, "inner@54<outer@21");
        /* The return address of a frame that is to be deoptimised. */
        expect_code(heap, start, MADE_EXITS_START + PFL_V8_EXIT_SIZE - 1, "inner@54<outer@21");
    }
    expect_code(heap, heap->maglev, MADE_CALL_END, "outer@-1");
    expect_code(heap, heap->turbofan, MADE_CODE_SIZE, "none");
    made_heap_destroy(heap);
}

TEST(a_new_function_at_the_same_addresses_is_noticed)
{
    need_little_endian();
    struct made_heap *heap = made_heap_create();
    begin_sample(heap, 1000);
    assert_string_equal(describe(heap, bytecode_of(heap, heap->inner), 2), "inner@54");
    expect_code(heap, heap->baseline, 10, "outer@21");

    /* Only the script's number and the names differ. */
    made_set(heap, heap->script, PFL_V8_SCRIPT_ID, made_integer(2));
    made_set(heap, heap->inner.name, 24, made_integer(0));
    made_set(heap, heap->outer.name, 24, made_bytes(heap, MADE_FLAT, "do"));
    begin_sample(heap, 1010);
    assert_string_equal(describe(heap, bytecode_of(heap, heap->inner), 2), "funct@54");
    expect_code(heap, heap->baseline, 10, "outdo@21");
    made_heap_destroy(heap);
}

TEST(code_that_has_gone_is_inferred_for_a_moment_and_then_unknown)
{
    need_little_endian();
    struct made_heap *heap = made_heap_create();
    begin_sample(heap, 1000);
    expect_code(heap, heap->turbofan, 1, "outer@-1");
    made_set(heap, heap->turbofan - 31, 8, 0);
    begin_sample(heap, 1003);
    expect_code(heap, heap->turbofan, 1, "outer@-1");
    begin_sample(heap, 1010);
    expect_code(heap, heap->turbofan, 1, "outer@-1?");
    begin_sample(heap, 1020);
    expect_code(heap, heap->turbofan, 1, "none");
    made_heap_destroy(heap);
}

TEST(code_that_the_frame_does_not_confirm_is_inferred_until_it_was_there_before)
{
    need_little_endian();
    struct made_heap *heap = made_heap_create();
    begin_sample(heap, 1000);
    assert_string_equal(describe(heap, code_at(heap, heap->turbofan, heap->inner.closure), 1),
                        "outer@-1?");
    assert_null(code_at(heap, heap->baseline, heap->inner.closure));
    begin_sample(heap, 1010);
    assert_string_equal(describe(heap, code_at(heap, heap->turbofan, heap->inner.closure), 1),
                        "outer@-1");

    /* The collector has updated the live frame; the sample's closure now is another function's. */
    uint64_t slot = made_object(heap, MADE_ARRAY, heap->outer.closure) + 7;
    struct pfl_v8_clues clues = {.closure = heap->inner.closure, .closure_slot = slot};
    assert_null(pfl_v8_code_cache_bytecode(&heap->cache, heap->outer.bytecode, &clues, false));
    struct pfl_v8_code *code =
        pfl_v8_code_cache_bytecode(&heap->cache, heap->outer.bytecode, &clues, true);
    assert_string_equal(describe(heap, code, 2), "outer@21?");
    clues.feedback = made_object(heap, MADE_ARRAY, 0, 0, heap->outer.shared);
    code = pfl_v8_code_cache_machine_code(&heap->cache, heap->baseline, MADE_HEAP_START, &clues);
    assert_string_equal(describe(heap, code, 10), "outer@21");
    made_heap_destroy(heap);
}

TEST(code_whose_object_is_unmapped_has_gone_and_so_may_its_callers)
{
    need_little_endian();
    struct made_heap *heap = made_heap_create();
    begin_sample(heap, 1000);
    assert_string_equal(describe(heap, bytecode_of(heap, heap->inner), 2), "inner@54");
    expect_code(heap, heap->baseline, 10, "outer@21");

    heap->unmapped = heap->inner.bytecode - 1;
    made_set(heap, heap->script, PFL_V8_SCRIPT_ID, made_integer(2));
    made_set(heap, heap->outer.name, 24, made_bytes(heap, MADE_FLAT, "do"));
    begin_sample(heap, 1010);
    assert_string_equal(describe(heap, bytecode_of(heap, heap->inner), 2), "inner@54?");
    expect_code(heap, heap->baseline, 10, "outdo@21");
    made_heap_destroy(heap);
}

TEST(names_outlast_the_process)
{
    need_little_endian();
    struct made_heap *heap = made_heap_create();
    begin_sample(heap, 1000);
    expect_code(heap, heap->baseline, 10, "outer@21");
    heap->has_ended = true;
    begin_sample(heap, 1010);
    expect_code(heap, heap->baseline, 10, "outer@21");
    expect_code(heap, heap->turbofan, 1, "none");
    made_heap_destroy(heap);
}

TEST(a_source_that_is_being_moved_keeps_its_lines)
{
    need_little_endian();
    struct made_heap *heap = made_heap_create();
    uint64_t source = made_bytes(heap, MADE_FLAT, MADE_SOURCE);
    made_set(heap, heap->script, PFL_V8_SCRIPT_SOURCE, source);
    made_set(heap, source, 0, 0);
    begin_sample(heap, 1000);
    assert_null(bytecode_of(heap, heap->outer));

    made_set(heap, source, 0, made_bytes(heap, MADE_FLAT, MADE_SOURCE) - 1);
    struct pfl_v8_code *code = bytecode_of(heap, heap->outer);
    expect(code && code->function->script->lines.count == 6, "it has no lines");
    made_heap_destroy(heap);
}

TEST(a_cyclic_name_is_no_name)
{
    need_little_endian();
    struct made_heap *heap = made_heap_create();
    made_set(heap, heap->outer.name, 16, heap->outer.name);
    begin_sample(heap, 1000);
    assert_null(bytecode_of(heap, heap->outer));
    made_heap_destroy(heap);
}

TEST(return_addresses_are_found_wherever_builtins_put_them)
{
#define CODE(bytes) bytes, sizeof(bytes) - 1
    static const struct {
        const char *what, *bytes;
        size_t size;
        struct pfl_v8_return wanted;
    } cases[] = {
        {"push rbp; mov rbp, rsp", CODE("\x55\x48\x89\xe5"), {PFL_V8_RETURN_ON_STACK, 0}},
        {"mov rbp, rsp", CODE("\x48\x89\xe5"), {PFL_V8_RETURN_ON_STACK, 1}},
        {"pop r15; push rbp; mov rbp, rsp",
         CODE("\x41\x5f\x55\x48\x89\xe5"),
         {PFL_V8_RETURN_ON_STACK, 1}},
        {"mov rsp, rbp", CODE("\x48\x89\xec\x5d\xc3"), {PFL_V8_RETURN_IN_FRAME, 0}},
        {"mov rbp, [rbp]; jmp rcx", CODE("\x48\x8b\x6d\0\xff\xe1"), {PFL_V8_RETURN_IN_FRAME, 0}},
        {"lea rsp, [rsp + 8 * rdx]; push rcx; ret",
         CODE("\x48\x8d\x24\xd4\x51\xc3"),
         {PFL_V8_RETURN_IN_REGISTER, 2}},
        {"pop rcx; push rax; push rcx; jmp rbx",
         CODE("\x59\x50\x51\xff\xe3"),
         {PFL_V8_RETURN_ON_STACK, 0}},
        {"call; pop rdi; ret", CODE("\xe8\1\0\0\0\x5f\xc3"), {PFL_V8_RETURN_ON_STACK, 1}},
        {"jmp [r10 + 8 * rax]; pop rbp", CODE("\x41\xff\x24\xc2\x5d"), {PFL_V8_RETURN_IN_FRAME, 0}},
        {"je; int3; add rsp, 16; ret",
         CODE("\x74\1\xcc\x48\x83\xc4\x10\xc3"),
         {PFL_V8_RETURN_ON_STACK, 2}},
        {"call; int3", CODE("\xe8\1\0\0\0\xcc"), {PFL_V8_RETURN_IN_FRAME, 0}},
        {"jmp to itself", CODE("\xeb\xfe"), {PFL_V8_RETURN_UNKNOWN, 0}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const uint8_t *bytes = (const uint8_t *)cases[i].bytes;
        struct pfl_v8_return found =
            pfl_v8_return_find((struct pfl_code){bytes, bytes, bytes + cases[i].size, 0x1000},
                               (struct pfl_v8_code_habits){.calls_without_frame = true});
        expect(found.kind == cases[i].wanted.kind && found.index == cases[i].wanted.index,
               "%s: kind %d, index %u", cases[i].what, found.kind, found.index);
    }
}

RUN_TESTS(CASE(each_tier_has_its_places), CASE(a_new_function_at_the_same_addresses_is_noticed),
          CASE(code_that_has_gone_is_inferred_for_a_moment_and_then_unknown),
          CASE(code_that_the_frame_does_not_confirm_is_inferred_until_it_was_there_before),
          CASE(code_whose_object_is_unmapped_has_gone_and_so_may_its_callers),
          CASE(names_outlast_the_process), CASE(a_source_that_is_being_moved_keeps_its_lines),
          CASE(a_cyclic_name_is_no_name),
          CASE(return_addresses_are_found_wherever_builtins_put_them))
