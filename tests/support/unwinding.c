#include "unwinding.h"

void open_test_unwinder(struct test_unwinder *test, pid_t pid,
                        const struct pfl_thread_reader *reader)
{
    *test = (struct test_unwinder){.unwinder = pfl_unwinder_create("x86_64", reader != NULL),
                                   .space = pfl_space_create(NULL)};
    expect(test->unwinder && test->space, "no memory");
    if (reader)
        test->unwinder->live.reader = *reader;

    char *rest = output_of("cat", format("/proc/%d/maps", (int)pid));
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct perflet_mmap mapping = {.filename = strchr(line, '/')};
        if (!mapping.filename || !strstr(line, " r-xp "))
            continue;
        mapping.addr = strtoull(line, &line, 16);
        mapping.len = strtoull(line + 1, &line, 16) - mapping.addr;
        mapping.pgoff = strtoull(line + strlen(" r-xp "), NULL, 16);
        struct pfl_binary *binary = pfl_binaries_get(&test->binaries, mapping.filename, NULL);
        expect(binary && pfl_space_map(test->space, &mapping, binary) == 0, "no memory");
    }
}

void close_test_unwinder(struct test_unwinder *test)
{
    pfl_space_release(test->space);
    pfl_unwinder_destroy(test->unwinder);
    pfl_binaries_free(&test->binaries);
}

const struct pfl_chain *unwind_test_sample(struct test_unwinder *test, struct test_sample sample)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
                       (sample.stack.size ? PERF_SAMPLE_STACK_USER : 0),
    };
    struct perflet_record record = {
        .type = PERF_RECORD_SAMPLE, .misc = PERF_RECORD_MISC_USER, .pid = 1, .tid = 1};
    if (sample.precise_ip) {
        attr.precise_ip = 2;
        sample.registers[SAMPLED_PC] = sample.precise_ip;
    }
    record.sample.ip = sample.registers[SAMPLED_PC];
    record.sample.regs_user = (struct perflet_registers){
        PERF_SAMPLE_REGS_ABI_64, pfl_arch_x86_64.sample_registers, sample.registers};
    record.sample.stack_user = sample.stack;
    record.sample.callchain = sample.by_kernel;
    return pfl_unwind(test->unwinder, &attr, &record, test->space);
}
