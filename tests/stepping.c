/*
 * Single-steps a program and unwinds at every instruction. The truth is a shadow stack, which has
 * the return address of each call until the stack pointer rises above it.
 */
#include "recording.h"
#include "unwinding.h"

#ifdef __x86_64__

#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    DEEPEST = 64,
    COPY_SIZE = 8192,
    LONGEST_CALL = 8,
    LONGEST_SKID = 6,
};

struct moment {
    struct test_sample sample;
    size_t depth;
    struct pfl_return_slot returns[DEEPEST]; /* from the root down */
};

static struct {
    pid_t pid;
    struct test_unwinder unwinder;
    struct moment now;
    uint64_t copy[COPY_SIZE / 8];
} tracee;

static void take_sample(void)
{
    struct user_regs_struct r;
    assert_int_equal(ptrace(PTRACE_GETREGS, tracee.pid, NULL, &r), 0);
    ssize_t size =
        pfl_thread_read(&pfl_system_thread_reader, tracee.pid, r.rsp, COPY_SIZE, tracee.copy);
    expect(size > 0, "cannot read the stack");
    tracee.now.sample = (struct test_sample){
        .registers = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip, r.r8, r.r9,
                      r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
        .stack = {tracee.copy, (uint64_t)size},
    };
}

static void resume(enum __ptrace_request how)
{
    int status;
    assert_int_equal(ptrace(how, tracee.pid, NULL, NULL), 0);
    expect(waitpid(tracee.pid, &status, 0) > 0 && WIFSTOPPED(status), "the program ended");
    take_sample();
}

/* Runs a program to its first breakpoint. */
static void begin_stepping(const char *test, const char *program, const char *way)
{
    int status;
    tracee.pid = fork();
    if (!tracee.pid) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execl(program, program, way, NULL);
        _exit(1);
    }
    waitpid(tracee.pid, &status, 0);
    skip_test_unless(WIFSTOPPED(status), test, "ptrace is not permitted");
    resume(PTRACE_CONT);
    open_test_unwinder(&tracee.unwinder, tracee.pid, NULL);

    const struct pfl_chain *chain = unwind_test_sample(&tracee.unwinder, tracee.now.sample);
    assert_int_equal(chain->status.truncation, PERFLET_TRUNCATION_NONE);
    tracee.now.depth = 0;
    for (size_t i = chain->count - 1; i > 1; i--)
        tracee.now.returns[tracee.now.depth++] =
            (struct pfl_return_slot){UINT64_MAX, chain->entries[i]};
}

/* Runs one instruction. At the second breakpoint it ends the program instead, and returns false. */
static bool step(void)
{
    struct moment *now = &tracee.now;
    uint64_t pc = now->sample.registers[SAMPLED_PC];
    uint64_t sp = now->sample.registers[SAMPLED_SP];
    if ((uint8_t)ptrace(PTRACE_PEEKTEXT, tracee.pid, pc, NULL) == 0xcc) {
        kill(tracee.pid, SIGKILL);
        waitpid(tracee.pid, NULL, 0);
        close_test_unwinder(&tracee.unwinder);
        return false;
    }
    resume(PTRACE_SINGLESTEP);
    uint64_t new_sp = now->sample.registers[SAMPLED_SP];
    while (now->returns[now->depth - 1].address < new_sp)
        now->depth--;
    if (new_sp == sp - 8 && tracee.copy[0] - pc <= LONGEST_CALL && now->depth < DEEPEST)
        now->returns[now->depth++] = (struct pfl_return_slot){new_sp, tracee.copy[0]};
    return true;
}

static uint64_t function_at(uint64_t address)
{
    struct pfl_code_site site;
    return pfl_code_site_at(tracee.unwinder.space, address, &site) ? pfl_code_site_function(site)
                                                                   : 0;
}

/* How many entries of the chain, from the leaf up, are in the functions that the moment has. */
static size_t count_right(const struct pfl_chain *chain, const struct moment *moment)
{
    if (chain->entries[1] != moment->sample.registers[SAMPLED_PC])
        return 1;
    size_t count = 2;
    while (count < chain->count && count - 2 < moment->depth &&
           function_at(chain->entries[count] - 1) ==
               function_at(moment->returns[moment->depth + 1 - count].value - 1))
        count++;
    return count;
}

struct tally {
    size_t all, exact, inferred, wrong_inferred;
};

/* What a chain calls exact must be right. */
static void judge(struct tally *tally, struct test_sample sample, const struct moment *truth)
{
    const struct pfl_chain *chain = unwind_test_sample(&tracee.unwinder, sample);
    size_t right = count_right(chain, truth);
    expect(right >= (chain->status.inference ? chain->status.exact_count : chain->count),
           "entry %zu is wrong at %#" PRIx64 ", step %zu", right, chain->entries[1], tally->all);
    tally->all++;
    if (chain->status.truncation)
        return;
    bool is_right = right == chain->count && right == truth->depth + 2;
    expect(is_right || chain->status.inference, "a stack ends early at step %zu", tally->all);
    tally->exact += !chain->status.inference;
    tally->inferred += chain->status.inference && is_right;
    tally->wrong_inferred += !is_right;
}

static void expect_tally(struct tally tally, size_t exact_percent, size_t right_percent,
                         size_t wrong_percent)
{
    expect(tally.all > 100 && tally.exact * 100 >= exact_percent * tally.all &&
               (tally.exact + tally.inferred) * 100 >= right_percent * tally.all &&
               tally.wrong_inferred * 100 <= wrong_percent * tally.all,
           "of %zu stacks, %zu are exact, %zu rightly and %zu wrongly inferred", tally.all,
           tally.exact, tally.inferred, tally.wrong_inferred);
}

static const char *const programs[] = {"./stepped", "./stepped-fp"};

TEST(every_instruction_of_ordinary_calls_has_its_exact_stack)
{
    for (size_t i = 0; i < COUNT(programs); i++) {
        struct tally tally = {0};
        for (begin_stepping(__func__, programs[i], "calls"); step();)
            judge(&tally, tracee.now.sample, &tracee.now);
        expect_tally(tally, 100, 100, 0);
    }
}

TEST(no_instruction_of_a_throw_has_a_wrong_stack)
{
    for (size_t i = 0; i < COUNT(programs); i++) {
        struct tally tally = {0};
        for (begin_stepping(__func__, programs[i], "throws"); step();)
            judge(&tally, tracee.now.sample, &tracee.now);
        expect_tally(tally, 90, 97, 0);
    }
}

/* What the kernel would find along the frame pointers. */
static struct perflet_callchain follow_frame_pointers(uint64_t entries[static DEEPEST])
{
    const struct test_sample *sample = &tracee.now.sample;
    struct pfl_stack_bytes stack = {sample->registers[SAMPLED_SP], sample->stack.size,
                                    sample->stack.data};
    size_t count = 0;
    entries[count++] = (uint64_t)PERF_CONTEXT_USER;
    entries[count++] = sample->registers[SAMPLED_PC];
    for (uint64_t fp = sample->registers[SAMPLED_FP];
         count < DEEPEST && pfl_stack_bytes_read(&stack, fp + 8, 8, &entries[count]); count++)
        pfl_stack_bytes_read(&stack, fp, 8, &fp);
    return (struct perflet_callchain){count, entries};
}

/* Gives each sample the address of each of the last `longest` instructions, as PEBS and IBS do. */
static struct tally tally_skid(const char *test, const char *program, size_t longest,
                               bool has_chain, bool has_copy)
{
    static struct moment earlier[LONGEST_SKID];
    struct tally tally = {0};
    size_t steps = 0;
    for (begin_stepping(test, program, "calls"); step(); steps++) {
        uint64_t entries[DEEPEST];
        struct test_sample sample = tracee.now.sample;
        if (has_chain)
            sample.by_kernel = follow_frame_pointers(entries);
        sample.stack.size *= has_copy;
        for (size_t i = 0; i < PFL_MIN(steps, longest); i++) {
            sample.precise_ip = earlier[i].sample.registers[SAMPLED_PC];
            judge(&tally, sample, &earlier[i]);
        }
        earlier[steps % longest] = tracee.now;
    }
    return tally;
}

/* The functions are so short that the skid may cross several, which misleads some inferences. */
TEST(a_precise_address_gets_its_own_stack_with_the_kernels_chain)
{
    for (size_t i = 0; i < COUNT(programs); i++)
        expect_tally(tally_skid(__func__, programs[i], LONGEST_SKID, true, true), 1, 90, 10);
}

TEST(a_precise_address_gets_its_own_stack_from_the_copy_alone)
{
    for (size_t i = 0; i < COUNT(programs); i++) {
        expect_tally(tally_skid(__func__, programs[i], 1, false, true), 1, 90, 5);
        expect_tally(tally_skid(__func__, programs[i], LONGEST_SKID, false, true), 1, 75, 15);
    }
}

/* No chain reaches a root through a C library without frame pointers, so only the rest is judged.
 */
TEST(a_precise_address_is_the_leaf_of_a_frame_pointer_chain)
{
    assert_true(tally_skid(__func__, "./stepped-fp", LONGEST_SKID, true, false).all > 100);
}

RUN_TESTS(CASE(every_instruction_of_ordinary_calls_has_its_exact_stack),
          CASE(no_instruction_of_a_throw_has_a_wrong_stack),
          CASE(a_precise_address_gets_its_own_stack_with_the_kernels_chain),
          CASE(a_precise_address_gets_its_own_stack_from_the_copy_alone),
          CASE(a_precise_address_is_the_leaf_of_a_frame_pointer_chain))

#else

TEST(every_instruction_has_its_stack)
{
    skip_unless(false, "it has x86-64 code");
}

RUN_TESTS(CASE(every_instruction_has_its_stack))

#endif
