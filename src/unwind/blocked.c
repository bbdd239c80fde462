#include "unwind/blocked.h"

#include "base/clock.h"
#include "base/file.h"
#include "unwind/system_call.h"

#include <errno.h>
#include <stdio.h>

enum {
    COPY_SIZE = 64 << 10,
};

/* The line has the call, if any, and ends with the stack pointer and the pc. Or it says "running".
 */
static int read_position(uint32_t pid, uint32_t tid, struct pfl_system_call *call, uint64_t *sp,
                         uint64_t *pc)
{
    char path[64];
    char line[256];
    snprintf(path, sizeof path, "/proc/%u/task/%u/syscall", pid, tid);
    int result = pfl_file_read_line(path, line, sizeof line);
    char *last = result == 0 ? strrchr(line, ' ') : NULL;
    if (!last)
        return result < 0 ? result : -EBUSY;
    char *rest;
    call->number = strtol(line, &rest, 10);
    call->first_argument = strtoull(rest, &rest, 16);
    call->second_argument = strtoull(rest, NULL, 16);
    *pc = strtoull(last, NULL, 16);
    *last = '\0';
    *sp = strrchr(line, ' ') ? strtoull(strrchr(line, ' '), NULL, 16) : 0;
    return *sp ? 0 : -ESRCH;
}

static struct perflet_registers as_sampled(const struct pfl_arch *arch, uint64_t sp, uint64_t pc,
                                           uint64_t values[static 2])
{
    struct perflet_registers registers = {
        arch->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32, 0, values};
    for (unsigned bit = 0; arch->sample_registers >> bit; bit++) {
        unsigned number = arch->dwarf_number ? (unsigned)arch->dwarf_number[bit] : bit;
        if (number == arch->sp || number == arch->pc) {
            *values++ = number == arch->sp ? sp : pc;
            registers.mask |= UINT64_C(1) << bit;
        }
    }
    return registers;
}

const struct pfl_chain *pfl_unwind_blocked(struct pfl_unwinder *unwinder, uint32_t pid,
                                           uint32_t tid, struct pfl_space *space, uint64_t *read_at)
{
    uint64_t sp = 0;
    uint64_t pc = 0;
    struct pfl_system_call call;
    int result = read_position(pid, tid, &call, &sp, &pc);
    *read_at = pfl_now();
    const struct pfl_mapping *mapping = result == 0 ? pfl_space_find(space, pc) : NULL;
    const struct pfl_image *image = mapping ? mapping->binary->image : NULL;
    const struct pfl_arch *arch = image ? image->arch : unwinder->by_abi[PERF_SAMPLE_REGS_ABI_64];
    uint8_t *copy = mapping && arch ? malloc(COPY_SIZE) : NULL;
    if (!copy) {
        bool is_denied = result == -EACCES || result == -EPERM;
        pfl_chain_cut(&unwinder->chain, 0,
                      is_denied ? PERFLET_TRUNCATION_STACK_DENIED : PERFLET_TRUNCATION_WAIT_UNSEEN);
        return &unwinder->chain;
    }

    ssize_t size = pfl_thread_read(&unwinder->live.reader, (pid_t)tid, sp, COPY_SIZE, copy);
    uint64_t values[2];
    struct perflet_record sample = {.type = PERF_RECORD_SAMPLE,
                                    .misc = PERF_RECORD_MISC_USER,
                                    .pid = pid,
                                    .tid = tid,
                                    .time = pfl_now()};
    sample.sample.ip = pc;
    sample.sample.regs_user = as_sampled(arch, sp, pc, values);
    sample.sample.stack_user = (struct perflet_bytes){copy, (uint64_t)PFL_MAX(size, 0)};
    pfl_unwind(unwinder, &(struct perf_event_attr){.sample_type = PERF_SAMPLE_STACK_USER}, &sample,
               space);
    free(copy);

    struct pfl_chain *chain = &unwinder->chain;
    *read_at = chain->is_from_window && !space->guide ? sample.time : pfl_now();
    chain->status = (struct pfl_status){.truncation = chain->status.truncation,
                                        .inference = PFL_INFERENCE_BLOCKED_THREAD};
    if (arch->word_size == sizeof call.number)
        chain->status.wait_kind = (uint8_t)pfl_system_call_kind(tid, &call);
    return chain;
}
