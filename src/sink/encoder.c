#include "sink/encoder.h"

#include <errno.h>

enum {
    ROOT_FRAME = 64, /* bytes kept beyond the outermost frame's stack pointer */
};

static void describe(const struct pfl_encoder *encoder, union perflet_attr *stored, bool is_derived)
{
    struct perf_event_attr *attr = &stored->known;
    uint64_t kept_registers = is_derived ? 0 : encoder->kept_registers;
    if (is_derived) {
        attr->sample_type = (attr->sample_type | PERF_SAMPLE_PERIOD) &
                            ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR);
        attr->sample_regs_intr = attr->sample_regs_user = 0;
    }
    if (is_derived && attr->type == PERF_TYPE_TRACEPOINT) { /* perf would want its format */
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
    }
    if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
        attr->exclude_callchain_user = encoder->keeps_stacks && !is_derived;
        if (!attr->exclude_callchain_user) {
            attr->sample_type &=
                ~(uint64_t)(PERF_SAMPLE_STACK_USER | (kept_registers ? 0 : PERF_SAMPLE_REGS_USER));
            attr->sample_stack_user = 0;
            attr->sample_regs_user = kept_registers;
        }
    }
    perflet_attr_set(stored, "defer_callchain", 0);
    perflet_attr_set(stored, "defer_output", 0);

    /* perf before 6.0 refuses a file that mentions the count of lost records. */
    if (!(attr->sample_type & PERF_SAMPLE_READ))
        attr->read_format = PERF_FORMAT_ID;
    attr->size = pfl_attr_smallest_size(stored);
}

int pfl_encoder_add_event(struct pfl_encoder *encoder, const struct perflet_event *sampled,
                          const struct pfl_derived_event *derived)
{
    struct pfl_stored_event *stored = calloc(1, sizeof *stored);
    if (!stored || !pfl_vector_push(&encoder->stored, stored)) {
        free(stored);
        return -ENOMEM;
    }
    pfl_attr_copy(&stored->attr, sampled->attr);
    stored->attr.known.sample_type |= derived ? derived->stored_fields : 0;
    describe(encoder, &stored->attr, derived);

    struct perflet_event event = *sampled;
    event.attr = &stored->attr.known;
    event.name = derived ? derived->name : event.name;
    return pfl_vector_push(&encoder->events, event)
               ? perflet_codec_open(event.attr, &stored->codec, NULL)
               : -ENOMEM;
}

void pfl_encoder_free(struct pfl_encoder *encoder)
{
    pfl_vector_each (stored, &encoder->stored) {
        perflet_codec_close((*stored)->codec);
        free(*stored);
    }
    pfl_vector_free(&encoder->stored);
    pfl_vector_free(&encoder->events);
}

int pfl_encoder_put_record(struct pfl_encoder *encoder, const struct perflet_record *record)
{
    return perflet_codec_encode(encoder->stored.items[record->event]->codec, record, encoder->bytes,
                                sizeof encoder->bytes, NULL);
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

/* With the chain that it has, which is cut if it does not fit, and a status. */
static int encode_chain(const struct pfl_stored_event *stored, struct perflet_record *sample,
                        struct pfl_status status, uint64_t bytes[static PFL_RECORD_LARGEST / 8])
{
    uint64_t registers[64];
    uint64_t words[] = {pfl_status_pack(status), pfl_status_pack_wait(status)};
    keep_registers(&sample->sample.regs_user, stored->attr.known.sample_regs_user, registers);
    sample->sample.stack_user.size = 0;
    sample->sample.rest = (struct perflet_bytes){words, words[1] ? sizeof words : sizeof *words};

    /* Beside a large payload, the longest chains do not fit in a record. */
    int size;
    while ((size = perflet_codec_encode(stored->codec, sample, bytes, PFL_RECORD_LARGEST, NULL)) ==
               -EMSGSIZE &&
           sample->sample.callchain.nr) {
        sample->sample.callchain.nr /= 2;
        status.truncation = PERFLET_TRUNCATION_TOO_DEEP;
        words[0] = pfl_status_pack(status);
    }
    sample->sample.rest = (struct perflet_bytes){0};
    sample->sample.regs_user = (struct perflet_registers){0};
    return size;
}

/* With as much of its stack as unwinding needs, going by `chain`. */
static int encode_stack(const struct pfl_stored_event *stored, struct perflet_record *sample,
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

int pfl_encoder_put_sample(struct pfl_encoder *encoder, const struct pfl_sample *sample)
{
    const struct pfl_stored_event *stored = encoder->stored.items[sample->record->event];
    uint64_t fields = stored->attr.known.sample_type;
    if (!(fields & PERF_SAMPLE_CALLCHAIN))
        return pfl_encoder_put_record(encoder, sample->record);

    struct perflet_record record = *sample->record;
    const struct pfl_chain *unwound = sample->unwound;
    if (!record.id)
        record.id = encoder->events.items[record.event].ids[0];
    if ((fields & PERF_SAMPLE_STACK_USER) && unwound &&
        (unwound->is_from_window || unwound->status.truncation))
        return encode_stack(stored, &record, unwound, encoder->bytes);
    record.sample.callchain = sample->chain;
    return encode_chain(stored, &record, sample->status, encoder->bytes);
}
