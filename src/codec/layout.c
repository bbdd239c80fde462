#include "codec/layout.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

#define FIELD(kind, member)                                       \
    {                                                             \
        PFL_FIELD_##kind, offsetof(struct perflet_record, member) \
    }

struct optional_field {
    uint64_t bits;
    struct pfl_field field;
};

/* In the kernel's order, which is not that of the bits. */
static const struct optional_field sample_fields[] = {
    {PERF_SAMPLE_IDENTIFIER, FIELD(U64, id)},
    {PERF_SAMPLE_IP, FIELD(U64, sample.ip)},
    {PERF_SAMPLE_TID, FIELD(TID, pid)},
    {PERF_SAMPLE_TIME, FIELD(U64, time)},
    {PERF_SAMPLE_ADDR, FIELD(U64, sample.addr)},
    {PERF_SAMPLE_ID, FIELD(U64, id)},
    {PERF_SAMPLE_STREAM_ID, FIELD(U64, stream_id)},
    {PERF_SAMPLE_CPU, FIELD(CPU, cpu)},
    {PERF_SAMPLE_PERIOD, FIELD(U64, sample.period)},
    {PERF_SAMPLE_READ, FIELD(READ, sample.read)},
    {PERF_SAMPLE_CALLCHAIN, FIELD(CALLCHAIN, sample.callchain)},
    {PERF_SAMPLE_RAW, FIELD(RAW, sample.raw)},
    {PERF_SAMPLE_BRANCH_STACK, FIELD(BRANCHES, sample.branch_stack)},
    {PERF_SAMPLE_REGS_USER, FIELD(REGS_USER, sample.regs_user)},
    {PERF_SAMPLE_STACK_USER, FIELD(STACK, sample.stack_user)},
    {PERF_SAMPLE_WEIGHT | PFL_SAMPLE_WEIGHT_STRUCT, FIELD(U64, sample.weight)},
    {PERF_SAMPLE_DATA_SRC, FIELD(U64, sample.data_src)},
    {PERF_SAMPLE_TRANSACTION, FIELD(U64, sample.transaction)},
    {PERF_SAMPLE_REGS_INTR, FIELD(REGS_INTR, sample.regs_intr)},
    {PERF_SAMPLE_PHYS_ADDR, FIELD(U64, sample.phys_addr)},
    {PFL_SAMPLE_CGROUP, FIELD(U64, sample.cgroup)},
    {PFL_SAMPLE_DATA_PAGE_SIZE, FIELD(U64, sample.data_page_size)},
    {PFL_SAMPLE_CODE_PAGE_SIZE, FIELD(U64, sample.code_page_size)},
    {PERF_SAMPLE_AUX, FIELD(AUX, sample.aux)},
};

static const struct optional_field sample_id_fields[] = {
    {PERF_SAMPLE_TID, FIELD(TID, pid)}, {PERF_SAMPLE_TIME, FIELD(U64, time)},
    {PERF_SAMPLE_ID, FIELD(U64, id)},   {PERF_SAMPLE_STREAM_ID, FIELD(U64, stream_id)},
    {PERF_SAMPLE_CPU, FIELD(CPU, cpu)}, {PERF_SAMPLE_IDENTIFIER, FIELD(U64, id)},
};

#define MAPPING                                                                              \
    FIELD(U32, mmap.pid), FIELD(U32, mmap.tid), FIELD(U64, mmap.addr), FIELD(U64, mmap.len), \
        FIELD(U64, mmap.pgoff)
#define TASK                                                                                  \
    FIELD(U32, task.pid), FIELD(U32, task.ppid), FIELD(U32, task.tid), FIELD(U32, task.ptid), \
        FIELD(U64, task.time)
#define THROTTLE FIELD(U64, throttle.time), FIELD(U64, throttle.id), FIELD(U64, throttle.stream_id)

#define TYPE(type) [PERF_RECORD_##type].name = #type, [PERF_RECORD_##type].fields
#define NEWER_TYPE(number, type) [number].name = #type, [number].fields

static const struct {
    const char *name;
    struct pfl_field fields[10];
} types[] = {
    TYPE(MMAP) = {MAPPING, FIELD(STRING, mmap.filename)},
    TYPE(LOST) = {FIELD(U64, lost.id), FIELD(U64, lost.lost)},
    TYPE(COMM) = {FIELD(U32, comm.pid), FIELD(U32, comm.tid), FIELD(STRING, comm.comm)},
    TYPE(EXIT) = {TASK},
    TYPE(THROTTLE) = {THROTTLE},
    TYPE(UNTHROTTLE) = {THROTTLE},
    TYPE(FORK) = {TASK},
    TYPE(READ) = {FIELD(U32, read.pid), FIELD(U32, read.tid), FIELD(READ, read.values)},
    TYPE(SAMPLE) = {{0}},
    TYPE(MMAP2) = {MAPPING, FIELD(FILE, mmap), FIELD(U32, mmap.prot), FIELD(U32, mmap.flags),
                   FIELD(STRING, mmap.filename)},
    TYPE(AUX) = {FIELD(U64, aux.aux_offset), FIELD(U64, aux.aux_size), FIELD(U64, aux.flags)},
    TYPE(ITRACE_START) = {FIELD(U32, itrace_start.pid), FIELD(U32, itrace_start.tid)},
    TYPE(LOST_SAMPLES) = {FIELD(U64, lost.lost)},
    TYPE(SWITCH) = {{0}},
    TYPE(SWITCH_CPU_WIDE) = {FIELD(U32, next_prev.pid), FIELD(U32, next_prev.tid)},
    TYPE(NAMESPACES) = {FIELD(U32, namespaces.pid), FIELD(U32, namespaces.tid),
                        FIELD(NAMESPACES, namespaces)},
    TYPE(KSYMBOL) = {FIELD(U64, ksymbol.addr), FIELD(U32, ksymbol.len),
                     FIELD(U16, ksymbol.ksym_type), FIELD(U16, ksymbol.flags),
                     FIELD(STRING, ksymbol.name)},
    TYPE(BPF_EVENT) = {FIELD(U16, bpf_event.type), FIELD(U16, bpf_event.flags),
                       FIELD(U32, bpf_event.id), FIELD(TAG, bpf_event.tag)},
    NEWER_TYPE(19, CGROUP) = {FIELD(U64, cgroup.id), FIELD(STRING, cgroup.path)},
    NEWER_TYPE(20, TEXT_POKE) = {FIELD(U64, text_poke.addr), FIELD(POKE, text_poke)},
    NEWER_TYPE(21, AUX_OUTPUT_HW_ID) = {FIELD(U64, hw_id)},
    NEWER_TYPE(22, CALLCHAIN_DEFERRED) = {FIELD(U64, deferred.cookie),
                                          FIELD(CALLCHAIN, deferred.callchain)},
};

const char *perflet_record_type_name(uint32_t type)
{
    return type < PFL_COUNT(types) ? types[type].name : NULL;
}

const struct pfl_field *pfl_record_fields(uint32_t type)
{
    return perflet_record_type_name(type) && type != PERF_RECORD_SAMPLE ? types[type].fields : NULL;
}

static size_t select_fields(struct pfl_field *selected, const struct optional_field *fields,
                            size_t count, uint64_t bits)
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (fields[i].bits & bits)
            selected[used++] = fields[i].field;
    return used;
}

static size_t count_leading_words(const struct pfl_field *fields, uint16_t *offsets)
{
    bool cpu_has_padding =
        offsetof(struct perflet_record, time) - offsetof(struct perflet_record, cpu) >= 8;
    for (size_t count = 0;; count++) {
        if (fields[count].kind == PFL_FIELD_U64)
            offsets[count] = fields[count].offset;
        else if (fields[count].kind == PFL_FIELD_TID)
            offsets[count] = offsetof(struct perflet_record, pid);
        else if (fields[count].kind == PFL_FIELD_CPU && cpu_has_padding)
            offsets[count] = offsetof(struct perflet_record, cpu);
        else
            return count;
    }
}

int perflet_codec_open(const struct perf_event_attr *attr, struct perflet_codec **opened,
                       struct perflet_error *error)
{
    *opened = NULL;
    uint64_t bits = attr->sample_type;
    if ((bits & ~PFL_SAMPLE_KNOWN) || attr->read_format >= PFL_FORMAT_LOST << 1)
        return pfl_fail(error, EOPNOTSUPP,
                        "an event has fields that perflet %s does not know (sample_type %#" PRIx64
                        ", read_format %#" PRIx64 ")",
                        perflet_version(), bits, (uint64_t)attr->read_format);

    struct perflet_codec *codec = calloc(1, sizeof *codec);
    if (!codec)
        return pfl_fail_memory(error);
    pfl_attr_copy(&codec->attr, attr);
    select_fields(codec->sample, sample_fields, PFL_COUNT(sample_fields), bits);
    codec->leading_words = count_leading_words(codec->sample, codec->leading_offsets);
    codec->sample_id_size =
        8 * select_fields(codec->sample_id, sample_id_fields, PFL_COUNT(sample_id_fields),
                          attr->sample_id_all ? bits : 0);
    *opened = codec;
    return 0;
}

void perflet_codec_close(struct perflet_codec *codec)
{
    free(codec);
}
