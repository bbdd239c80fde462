/* What the unwinder believes beyond the stack copy, with made-up stacks and a scripted thread. */
#include "unwinding.h"

#ifdef __x86_64__

/*
 * Code that never runs. Each `site` is a return address, and `spin_pc` is in the leaf. A function's
 * frame has the size that is given, and a return address.
 */
__asm__(".macro function name, size\n"
        "\\name: .cfi_startproc; sub $\\size, %rsp; .cfi_adjust_cfa_offset \\size\n"
        ".endm\n"
        ".macro framed name, size\n"
        "\\name: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register rbp; sub $\\size - 8, %rsp\n"
        ".endm\n"
        ".macro site label, target\n"
        "call \\target; .globl \\label; \\label: nop\n"
        ".endm\n"
        ".macro finish\n"
        "ud2; .cfi_endproc; .skip 251, 0xcc\n"
        ".endm\n"
        ".pushsection .text; .skip 251, 0xcc\n"
        "root: .cfi_startproc; .cfi_undefined rip\n"
        "site root_left, left; site root_right, right; site root_visit, visit\n"
        "site root_outer, outer; finish\n"
        "framed outer, 8; site outer_thin, thin; finish\n"
        "function thin, 8; site thin_visit, visit; finish\n"
        "function left, 8; site left_huge, huge; site left_handler, handler\n"
        "site left_small, small; site left_pointer, *%rax; finish\n"
        "function right, 8; site right_huge, huge; site right_small, small\n"
        "site right_spin, spin; site right_pointer, *%rax; site right_again, *%rax; finish\n"
        "function huge, 20008; site huge_first, spin; site huge_second, spin; finish\n"
        "function handler, 20008; site handler_spin, spin; site handler_other, spin; finish\n"
        "function small, 1032; site small_spin, spin; site small_other, spin; finish\n"
        "framed visit, 20008; site visit_pointer, *%rax; finish\n"
        "framed inner, 8; site inner_visit, visit; finish\n"
        "function spin, 8; .globl spin_pc; spin_pc: finish\n"
        ".popsection\n"
        ".pushsection .data; .quad handler, visit, inner, spin; .popsection\n");

extern const char root_left[], root_right[], root_visit[], left_huge[], left_handler[],
    left_small[], left_pointer[], right_huge[], right_small[], right_spin[], right_pointer[],
    right_again[], huge_first[], huge_second[], handler_spin[], handler_other[], small_spin[],
    small_other[], visit_pointer[], inner_visit[], root_outer[], outer_thin[], thin_visit[],
    spin_pc[];

// clang-format off
#define PLAIN(site, size) {#site, site, size, false}
#define FRAMED(site, size) {#site, site, size, true}
// clang-format on

static const struct frame_kind {
    const char *name;
    const char *address;
    uint64_t size;
    bool is_framed;
} kinds[] = {
    PLAIN(root_left, 0),       PLAIN(root_right, 0),         PLAIN(root_visit, 0),
    PLAIN(left_huge, 8),       PLAIN(left_handler, 8),       PLAIN(left_small, 8),
    PLAIN(left_pointer, 8),    PLAIN(right_huge, 8),         PLAIN(right_small, 8),
    PLAIN(right_spin, 8),      PLAIN(right_pointer, 8),      PLAIN(huge_first, 20008),
    PLAIN(huge_second, 20008), PLAIN(handler_spin, 20008),   PLAIN(small_spin, 1032),
    PLAIN(small_other, 1032),  FRAMED(visit_pointer, 20008), FRAMED(inner_visit, 8),
    PLAIN(spin_pc, 8),         PLAIN(root_outer, 0),         FRAMED(outer_thin, 8),
    PLAIN(thin_visit, 8),      PLAIN(handler_other, 20008),  PLAIN(right_again, 8),
};

enum {
    STACK = 0x10000000,
    STACK_SIZE = 64 << 10,
    COPY_SIZE = 512,
    DEEPEST = 16,
};

/* The thread's memory, which keeps what returned calls have left in it. */
static struct {
    uint8_t stack[STACK_SIZE];
    const char *next_calls; /* that it makes after the next read, or NULL */
    int error;
    int reads;
} thread;

static struct test_unwinder unwinder;

static const struct frame_kind *kind_named(const char *name)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    expect(false, "there is no %s", name);
}

static void store(uint64_t address, uint64_t word)
{
    memcpy(thread.stack + (address - STACK), &word, sizeof word);
}

/* Makes the calls that are named from the root down, and gives the registers after the last. */
static struct test_sample make_calls(const char *names)
{
    struct test_sample sample = {0};
    uint64_t *sp = &sample.registers[SAMPLED_SP];
    uint64_t *fp = &sample.registers[SAMPLED_FP];
    *sp = STACK + STACK_SIZE - 64;
    for (char *rest = format("%s", names); rest;) {
        const struct frame_kind *kind = kind_named(strsep(&rest, " "));
        if (kind->is_framed) {
            store(*sp - 8, *fp);
            *fp = *sp - 8;
        }
        *sp -= kind->size + (rest ? 8 : 0);
        sample.registers[SAMPLED_PC] = (uintptr_t)kind->address;
        if (rest)
            store(*sp, (uintptr_t)kind->address);
    }
    return sample;
}

static ssize_t read_thread(void *context, pid_t tid, const struct pfl_read_range *ranges,
                           size_t count, void *into)
{
    size_t size = 0;
    (void)context;
    (void)tid;
    thread.reads++;
    for (size_t i = 0; i < count && ranges[i].address - STACK < STACK_SIZE; i++) {
        size_t part = PFL_MIN(ranges[i].size, STACK + STACK_SIZE - ranges[i].address);
        memcpy((char *)into + size, thread.stack + (ranges[i].address - STACK), part);
        size += part;
    }
    if (thread.next_calls)
        make_calls(thread.next_calls);
    thread.next_calls = NULL;
    return thread.error ? -thread.error : (ssize_t)size;
}

static int begin(__attribute__((unused)) void **state)
{
    memset(&thread, 0, sizeof thread);
    open_test_unwinder(&unwinder, getpid(), &(struct pfl_thread_reader){read_thread, NULL});
    return 0;
}

static int end(__attribute__((unused)) void **state)
{
    close_test_unwinder(&unwinder);
    return 0;
}

/* The chain from its root down, with a bar between its inferred and its exact frames. */
static const char *describe(const struct pfl_chain *chain)
{
    static const char *const reasons[] = {[PERFLET_TRUNCATION_NONE] = "",
                                          [PERFLET_TRUNCATION_STACK_GONE] = "[gone] ",
                                          [PERFLET_TRUNCATION_STACK_DENIED] = "[denied] ",
                                          [PERFLET_TRUNCATION_STACK_CHANGED] = "[changed] "};
    size_t reason = chain->status.truncation;
    const char *text = reason < COUNT(reasons) && reasons[reason] ? reasons[reason] : "[other] ";
    for (size_t i = chain->count - 1; i > 0; i--) {
        const char *name = "?";
        for (size_t k = 0; k < COUNT(kinds); k++)
            name = (uintptr_t)kinds[k].address == chain->entries[i] ? kinds[k].name : name;
        bool is_last_inferred = chain->status.inference && i == chain->status.exact_count;
        text = format("%s%s%s", text, name, is_last_inferred ? " | " : i > 1 ? " " : "");
    }
    return text;
}

/* Samples the thread in some calls, lets it go on to `later` ones unless NULL, and unwinds. */
static const char *sample_then(const char *calls, const char *later)
{
    uint8_t copy[COPY_SIZE];
    uint64_t entries[DEEPEST] = {(uint64_t)PERF_CONTEXT_USER};
    struct test_sample sample = make_calls(calls);
    struct pfl_stack_bytes whole = {STACK, STACK_SIZE, thread.stack};
    memcpy(copy, thread.stack + (sample.registers[SAMPLED_SP] - STACK), sizeof copy);
    sample.stack = (struct perflet_bytes){copy, sizeof copy};

    size_t count = 1;
    entries[count++] = sample.registers[SAMPLED_PC];
    for (uint64_t fp = sample.registers[SAMPLED_FP];
         count < DEEPEST && pfl_stack_bytes_read(&whole, fp + 8, 8, &entries[count]); count++)
        pfl_stack_bytes_read(&whole, fp, 8, &fp);
    sample.by_kernel = (struct perflet_callchain){count, entries};

    if (later)
        make_calls(later);
    return describe(unwind_test_sample(&unwinder, sample));
}

#define expect_stack(calls, later, wanted) assert_string_equal(sample_then(calls, later), wanted)

#define LEFT_HUGE "root_left left_huge huge_first spin_pc"
#define LEFT_HUGE_INFERRED "root_left left_huge | huge_first spin_pc"
#define RIGHT_HUGE "root_right right_huge huge_second spin_pc"
#define RIGHT_HUGE_INFERRED "root_right right_huge | huge_second spin_pc"
#define ELSEWHERE "root_right right_spin spin_pc"

TEST(a_thread_that_stayed_gives_inferred_callers)
{
    expect_stack(LEFT_HUGE, NULL, LEFT_HUGE_INFERRED);
    expect_stack("root_left left_small small_spin spin_pc", NULL,
                 "root_left left_small | small_spin spin_pc");
}

TEST(a_thread_that_cannot_be_read_gives_the_reason)
{
    thread.error = ESRCH;
    expect_stack(LEFT_HUGE, NULL, "[gone] huge_first spin_pc");
    thread.error = EPERM;
    expect_stack(LEFT_HUGE, NULL, "[denied] huge_first spin_pc");
}

TEST(a_caller_whose_call_leads_elsewhere_is_refused)
{
    expect_stack(LEFT_HUGE, ELSEWHERE, "[changed] huge_first spin_pc");
}

TEST(a_small_frame_needs_its_guards_before_and_after_the_read)
{
    static const char calls[] = "root_left left_small small_spin spin_pc";
    static const char later[] = "root_right right_small small_other spin_pc";
    expect_stack(calls, later, "[changed] small_spin spin_pc");
    thread.next_calls = later;
    expect_stack(calls, NULL, "[changed] small_spin spin_pc");
}

TEST(the_callees_of_a_large_frame_may_change)
{
    expect_stack(LEFT_HUGE, "root_left left_huge huge_second spin_pc", LEFT_HUGE_INFERRED);
}

TEST(a_call_through_a_pointer_leads_only_to_a_function_whose_address_is_taken)
{
    expect_stack(LEFT_HUGE, "root_right right_pointer spin_pc", "[changed] huge_first spin_pc");
    expect_stack("root_right right_pointer handler_spin spin_pc", NULL,
                 "root_right right_pointer | handler_spin spin_pc");
}

TEST(an_unchecked_pointer_is_doubted_where_a_direct_call_keeps_coming_back)
{
    /* The binary is taken for one that is too large to search for references. */
    struct pfl_code_site site = {0};
    expect(pfl_code_site_at(unwinder.space, (uintptr_t)huge_first, &site), "it is not mapped");
    expect(pfl_binary_image(site.binary), "cannot open the test's own binary");
    assert_true(pfl_vector_push(&site.binary->image->segments,
                                (struct pfl_segment){.address = UINT64_C(1) << 40,
                                                     .offset = UINT64_C(1) << 40,
                                                     .size = 1 << 30}));

    static const char by_pointer[] = "root_right right_pointer huge_first spin_pc";
    expect_stack(LEFT_HUGE, NULL, LEFT_HUGE_INFERRED);
    expect_stack(by_pointer, NULL, "root_right right_pointer | huge_first spin_pc");
    expect_stack(LEFT_HUGE, NULL, LEFT_HUGE_INFERRED);
    expect_stack(LEFT_HUGE, "root_right right_pointer spin_pc", "[changed] huge_first spin_pc");
}

#define LEFT_HANDLER "root_left left_handler handler_spin spin_pc"
#define LEFT_HANDLER_INFERRED "root_left left_handler | handler_spin spin_pc"
#define BY_POINTER "root_right right_pointer handler_spin spin_pc"
#define BY_POINTER_INFERRED "root_right right_pointer | handler_spin spin_pc"
#define OTHER_POINTER_CALL "root_right right_pointer spin_pc"

TEST(a_call_through_a_pointer_is_doubted_while_calls_keep_changing_in_its_slot)
{
    expect_stack(LEFT_HANDLER, NULL, LEFT_HANDLER_INFERRED);
    expect_stack(BY_POINTER, NULL, BY_POINTER_INFERRED);
    for (int i = 0; i < 10; i++) {
        expect_stack(LEFT_HANDLER, NULL, LEFT_HANDLER_INFERRED);
        expect_stack(LEFT_HANDLER, OTHER_POINTER_CALL, "[changed] handler_spin spin_pc");
    }
    for (int i = 0; i < 64; i++)
        sample_then(BY_POINTER, NULL);
    expect_stack(BY_POINTER, NULL, BY_POINTER_INFERRED);
}

TEST(slow_turns_and_stray_calls_put_no_pointer_in_doubt)
{
    for (int i = 0; i < 400; i++) {
        bool is_direct = i < 200 ? i / 40 % 2 : i % 80 == 0;
        expect_stack(is_direct ? LEFT_HANDLER : BY_POINTER, NULL,
                     is_direct ? LEFT_HANDLER_INFERRED : BY_POINTER_INFERRED);
    }
}

TEST(pointer_calls_in_one_function_do_not_contest_each_other)
{
    for (int i = 0; i < 10; i++) {
        expect_stack(BY_POINTER, NULL, BY_POINTER_INFERRED);
        expect_stack("root_right right_again handler_spin spin_pc", NULL,
                     "root_right right_again | handler_spin spin_pc");
    }
}

TEST(fast_turns_through_pointers_keep_the_callers_that_the_guards_tell_apart)
{
    static const char left[] = "root_left left_pointer handler_other spin_pc";
    for (int i = 0; i < 10; i++) {
        expect_stack(left, NULL, "root_left left_pointer | handler_other spin_pc");
        expect_stack(BY_POINTER, NULL, BY_POINTER_INFERRED);
    }
    expect_stack(BY_POINTER, left, BY_POINTER_INFERRED);
}

TEST(earlier_stacks_stand_in_if_two_agree_and_none_differs)
{
    expect_stack(LEFT_HUGE, NULL, LEFT_HUGE_INFERRED);
    expect_stack(LEFT_HUGE, ELSEWHERE, "[changed] huge_first spin_pc");
    expect_stack(LEFT_HUGE, NULL, LEFT_HUGE_INFERRED);
    expect_stack(LEFT_HUGE, ELSEWHERE, LEFT_HUGE_INFERRED);
    expect_stack("root_right right_huge huge_first spin_pc", NULL,
                 "root_right right_huge | huge_first spin_pc");
    expect_stack(LEFT_HUGE, ELSEWHERE, "[changed] huge_first spin_pc");
}

TEST(earlier_stacks_never_overrule_a_read)
{
    for (int i = 0; i < 100; i++)
        expect_stack("root_left left_handler handler_spin spin_pc", NULL,
                     "root_left left_handler | handler_spin spin_pc");
    for (int i = 0; i < 3; i++)
        expect_stack("root_right right_pointer handler_spin spin_pc", NULL,
                     "root_right right_pointer | handler_spin spin_pc");

    /* Nor one that finds other callees, while there is no sign that the first caller comes back. */
    for (int i = 0; i < 3; i++)
        expect_stack(LEFT_HUGE, NULL, LEFT_HUGE_INFERRED);
    for (int i = 0; i < 3; i++)
        expect_stack("root_right right_huge huge_first spin_pc", RIGHT_HUGE,
                     "root_right right_huge | huge_first spin_pc");
}

TEST(where_callers_take_turns_changed_guards_fail_the_read)
{
    expect_stack(LEFT_HUGE, NULL, LEFT_HUGE_INFERRED);
    expect_stack(RIGHT_HUGE, NULL, RIGHT_HUGE_INFERRED);
    expect_stack(LEFT_HUGE, NULL, LEFT_HUGE_INFERRED);
    expect_stack(LEFT_HUGE, RIGHT_HUGE, LEFT_HUGE_INFERRED);
    expect_stack(RIGHT_HUGE, LEFT_HUGE, RIGHT_HUGE_INFERRED);
    assert_int_equal(unwinder.unwinder->chain.status.inference, PFL_INFERENCE_RESTLESS_STACK);
}

TEST(the_kernels_chain_is_joined_by_place_and_needs_no_read)
{
    static const char calls[] = "root_visit visit_pointer inner_visit visit_pointer spin_pc";
    expect_stack(calls, ELSEWHERE, calls);
    assert_int_equal(thread.reads, 0);
}

TEST(a_read_must_agree_with_the_kernels_chain_and_only_adds_to_it)
{
    static const char calls[] = "root_left left_pointer visit_pointer spin_pc";
    expect_stack(calls, NULL, "root_left | left_pointer visit_pointer spin_pc");
    expect_stack(calls, NULL, "root_left | left_pointer visit_pointer spin_pc");
    expect_stack(calls, "root_right right_pointer visit_pointer spin_pc",
                 "root_left | left_pointer visit_pointer spin_pc");
    expect_stack("root_right right_pointer visit_pointer spin_pc", calls,
                 "[changed] right_pointer visit_pointer spin_pc");
}

TEST(a_caller_that_the_kernel_skipped_is_found_by_its_call)
{
    thread.error = ESRCH;
    expect_stack("root_outer outer_thin thin_visit visit_pointer spin_pc", NULL,
                 "root_outer outer_thin | thin_visit visit_pointer spin_pc");
}

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, begin, end)

RUN_TESTS(SCRIPTED(a_thread_that_stayed_gives_inferred_callers),
          SCRIPTED(a_thread_that_cannot_be_read_gives_the_reason),
          SCRIPTED(a_caller_whose_call_leads_elsewhere_is_refused),
          SCRIPTED(a_small_frame_needs_its_guards_before_and_after_the_read),
          SCRIPTED(the_callees_of_a_large_frame_may_change),
          SCRIPTED(a_call_through_a_pointer_leads_only_to_a_function_whose_address_is_taken),
          SCRIPTED(an_unchecked_pointer_is_doubted_where_a_direct_call_keeps_coming_back),
          SCRIPTED(a_call_through_a_pointer_is_doubted_while_calls_keep_changing_in_its_slot),
          SCRIPTED(slow_turns_and_stray_calls_put_no_pointer_in_doubt),
          SCRIPTED(pointer_calls_in_one_function_do_not_contest_each_other),
          SCRIPTED(fast_turns_through_pointers_keep_the_callers_that_the_guards_tell_apart),
          SCRIPTED(earlier_stacks_stand_in_if_two_agree_and_none_differs),
          SCRIPTED(earlier_stacks_never_overrule_a_read),
          SCRIPTED(where_callers_take_turns_changed_guards_fail_the_read),
          SCRIPTED(the_kernels_chain_is_joined_by_place_and_needs_no_read),
          SCRIPTED(a_caller_that_the_kernel_skipped_is_found_by_its_call),
          SCRIPTED(a_read_must_agree_with_the_kernels_chain_and_only_adds_to_it))

#else

TEST(scripted_threads_give_their_stacks)
{
    skip_unless(false, "it has x86-64 code");
}

RUN_TESTS(CASE(scripted_threads_give_their_stacks))

#endif
