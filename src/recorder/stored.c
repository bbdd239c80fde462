#include "recorder/stored.h"

#include <errno.h>

enum {
    ROOT_FRAME = 64, /* bytes kept beyond the outermost frame's stack pointer */
};

int pfl_stored_describe(struct pfl_stored_event *stored, const struct perf_event_attr *sampled,
                        struct pfl_storing how)
{
    struct perf_event_attr *attr = &stored->attr.known;
    stored->sampled = sampled;
    pfl_attr_copy(&stored->attr, sampled);
    if (how.is_off_cpu) {
        attr->sample_type = (attr->sample_type | PERF_SAMPLE_PERIOD) &
                            ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR);
        attr->sample_regs_intr = attr->sample_regs_user = how.kept_registers = 0;
    }
    if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
        attr->exclude_callchain_user = how.keeps_stacks && !how.is_off_cpu;
        if (!attr->exclude_callchain_user) {
            attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_STACK_USER |
                                             (how.kept_registers ? 0 : PERF_SAMPLE_REGS_USER));
            attr->sample_stack_user = 0;
            attr->sample_regs_user = how.kept_registers;
        }
    }
    perflet_attr_set(&stored->attr, "defer_callchain", 0);
    perflet_attr_set(&stored->attr, "defer_output", 0);

    /* perf before 6.0 refuses a file that mentions the count of lost records. */
    if (!(attr->sample_type & PERF_SAMPLE_READ))
        attr->read_format = PERF_FORMAT_ID;
    attr->size = pfl_attr_smallest_size(&stored->attr);
    return perflet_codec_open(attr, &stored->codec, NULL);
}

static void keep_registers(struct perflet_registers *registers, uint64_t kept, uint64_t values[64])
{
    const uint64_t *from = registers->values;
    size_t count = 0;
    for (uint64_t left = kept && from ? registers->mask : 0; left; left &= left - 1, from++)
        if (left & -left & kept)
            values[count++] = *from;
    *registers = (struct perflet_registers){registers->abi, registers->mask & kept, values};
}

int pfl_stored_encode_chain(const struct pfl_stored_event *stored, struct perflet_record *sample,
                            struct pfl_status status, uint64_t bytes[static PFL_RECORD_LARGEST / 8])
{
    uint64_t registers[64];
    uint64_t word = pfl_status_pack(status);
    keep_registers(&sample->sample.regs_user, stored->attr.known.sample_regs_user, registers);
    sample->sample.stack_user.size = 0;
    sample->sample.rest = (struct perflet_bytes){&word, sizeof word};

    /* Beside a large payload, the longest chains do not fit in a record. */
    int size;
    while ((size = perflet_codec_encode(stored->codec, sample, bytes, PFL_RECORD_LARGEST, NULL)) ==
               -EMSGSIZE &&
           sample->sample.callchain.nr) {
        sample->sample.callchain.nr /= 2;
        status.truncation = PERFLET_TRUNCATION_TOO_DEEP;
        word = pfl_status_pack(status);
    }
    sample->sample.rest = (struct perflet_bytes){0};
    sample->sample.regs_user = (struct perflet_registers){0};
    return size;
}

int pfl_stored_encode_stack(const struct pfl_stored_event *stored, struct perflet_record *sample,
                            const struct pfl_chain *chain,
                            uint64_t bytes[static PFL_RECORD_LARGEST / 8])
{
    struct perflet_callchain *given = &sample->sample.callchain;
    for (uint64_t i = 0; i < given->nr; i++)
        if (given->ips[i] == (uint64_t)PERF_CONTEXT_USER)
            given->nr = i;

    struct perflet_bytes *window = &sample->sample.stack_user;
    if (!chain->status.truncation && !chain->status.inference && chain->stack_used < window->size)
        window->size = PFL_MIN(window->size, pfl_align(chain->stack_used + ROOT_FRAME, 8));
    return perflet_codec_encode(stored->codec, sample, bytes, PFL_RECORD_LARGEST, NULL);
}
