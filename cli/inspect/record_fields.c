#include "inspect/record_fields.h"

#include "common/cli.h"

#include <perflet/fields.h>

#include <string.h>

/* Bits of sample_type, and types of record, that older headers lack. */
enum {
    SAMPLE_CGROUP = 1 << 21,
    SAMPLE_DATA_PAGE_SIZE = 1 << 22,
    SAMPLE_CODE_PAGE_SIZE = 1 << 23,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
    BRANCH_HW_INDEX = 1 << 17,
    RECORD_CGROUP = 19,
    RECORD_TEXT_POKE = 20,
    RECORD_AUX_OUTPUT_HW_ID = 21,
    FIRST_TOOL_TYPE = 64,
};

#define NUMBER(from, member) field_number(out, #member, (from).member)
#define ID(from, member) field_signed(out, #member, (int32_t)(from).member)
#define HEX(from, member) field_hex(out, #member, (from).member)

static void describe_chain(struct field_writer *out, const char *key,
                           struct perflet_callchain chain)
{
    field_open(out, key, '[');
    for (uint64_t i = 0; i < chain.nr; i++)
        field_hex(out, NULL, chain.ips[i]);
    field_close(out, ']');
}

static void describe_read(struct field_writer *out, const struct perflet_read *read,
                          uint64_t format)
{
    field_open(out, "read", '{');
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        NUMBER(*read, time_enabled);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        NUMBER(*read, time_running);
    field_open(out, "values", '[');
    for (uint64_t i = 0; i < read->nr; i++) {
        field_open(out, NULL, '{');
        field_number(out, "value", read->value[i * read->stride]);
        if (read->id)
            field_number(out, "id", read->id[i * read->stride]);
        if (read->lost)
            field_number(out, "lost", read->lost[i * read->stride]);
        field_close(out, '}');
    }
    field_close(out, ']');
    field_close(out, '}');
}

static void describe_registers(struct describer *describer, const char *key,
                               const struct perflet_registers *registers)
{
    char text[32];
    const uint64_t *value = registers->values;
    field_open(&describer->out, key, '{');
    for (uint64_t left = registers->mask; left; left &= left - 1) {
        const char *name =
            perflet_register_name(describer->machine, (unsigned)__builtin_ctzll(left));
        snprintf(text, sizeof text, "%d", __builtin_ctzll(left));
        field_hex(&describer->out, name ? name : text, *value++);
    }
    field_close(&describer->out, '}');
    snprintf(text, sizeof text, "%s_abi", key);
    field_number(&describer->out, text, registers->abi);
}

static void describe_branches(struct field_writer *out, const struct perflet_branch_stack *stack,
                              uint64_t type)
{
    field_open(out, "branch_stack", '[');
    for (size_t i = 0; i < stack->nr; i++) {
        struct perflet_branch branch = perflet_branch_unpack(stack, i);
        field_open(out, NULL, '{');
        HEX(branch, from), HEX(branch, to), NUMBER(branch, mispred), NUMBER(branch, predicted);
        NUMBER(branch, in_tx), NUMBER(branch, abort), NUMBER(branch, cycles), NUMBER(branch, type);
        NUMBER(branch, spec), NUMBER(branch, new_type), NUMBER(branch, priv);
        if (stack->counters)
            HEX(branch, counters);
        field_close(out, '}');
    }
    field_close(out, ']');
    if (type & BRANCH_HW_INDEX)
        field_signed(out, "hw_idx", (int64_t)stack->hw_idx);
}

static void describe_memory(struct field_writer *out, const struct perflet_sample *sample,
                            uint64_t fields)
{
    if (fields & PERF_SAMPLE_WEIGHT)
        NUMBER(*sample, weight);
    if (fields & SAMPLE_WEIGHT_STRUCT) {
        struct perflet_weights weights = perflet_weights_unpack(sample->weight);
        field_open(out, "weight_struct", '{');
        NUMBER(weights, var1_dw), NUMBER(weights, var2_w), NUMBER(weights, var3_w);
        field_close(out, '}');
    }
    if (fields & PERF_SAMPLE_DATA_SRC) {
        struct perflet_data_source source = perflet_data_source_unpack(sample->data_src);
        field_open(out, "data_src", '{');
        field_hex(out, "val", sample->data_src);
        NUMBER(source, op), NUMBER(source, lvl), NUMBER(source, snoop), NUMBER(source, lock);
        NUMBER(source, dtlb), NUMBER(source, lvl_num), NUMBER(source, remote),
            NUMBER(source, snoopx);
        NUMBER(source, blk), NUMBER(source, hops), NUMBER(source, region);
        field_close(out, '}');
    }
    if (fields & PERF_SAMPLE_TRANSACTION)
        HEX(*sample, transaction);
    if (fields & PERF_SAMPLE_PHYS_ADDR)
        HEX(*sample, phys_addr);
    if (fields & SAMPLE_DATA_PAGE_SIZE)
        NUMBER(*sample, data_page_size);
    if (fields & SAMPLE_CODE_PAGE_SIZE)
        NUMBER(*sample, code_page_size);
}

static void describe_identity(struct field_writer *out, const struct perflet_record *record,
                              uint64_t fields)
{
    if (fields & PERF_SAMPLE_TID)
        ID(*record, pid), ID(*record, tid);
    if (fields & PERF_SAMPLE_TIME)
        NUMBER(*record, time);
    if (fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER))
        NUMBER(*record, id);
    if (fields & PERF_SAMPLE_STREAM_ID)
        NUMBER(*record, stream_id);
    if (fields & PERF_SAMPLE_CPU)
        NUMBER(*record, cpu);
}

static void describe_payload_field(struct field_writer *out,
                                   const struct perflet_tracepoint_field *field)
{
    const char *key = field->is_array ? NULL : field->name;
    if (field->type == PERFLET_TRACEPOINT_STRING)
        field_text(out, key, field->string);
    if (field->type == PERFLET_TRACEPOINT_BYTES)
        field_bytes(out, key, field->bytes);
    if (field->is_array)
        field_open(out, field->name, '[');
    for (size_t i = 0; i < field->count; i++) {
        if (field->type == PERFLET_TRACEPOINT_POINTER)
            field_hex(out, key, field->values[i]);
        else if (field->type == PERFLET_TRACEPOINT_SIGNED)
            field_signed(out, key, (int64_t)field->values[i]);
        else
            field_number(out, key, field->values[i]);
    }
    if (field->is_array)
        field_close(out, ']');
}

static void describe_payload(struct field_writer *out, struct perflet_tracepoint *tracepoint,
                             struct perflet_bytes raw)
{
    if (!tracepoint)
        return;
    const struct perflet_tracepoint_field *field;
    int result;
    field_open(out, "fields", '{');
    for (size_t i = 0; (result = perflet_tracepoint_field(tracepoint, raw, i, &field, NULL)); i++)
        if (result > 0)
            describe_payload_field(out, field);
    field_close(out, '}');

    const char *text;
    if (perflet_tracepoint_text(tracepoint, raw, &text, NULL) == 0)
        field_text(out, "text", text);
}

static void describe_sample(struct describer *describer, const struct perflet_event *event,
                            const struct perflet_record *record)
{
    struct field_writer *out = &describer->out;
    const struct perflet_sample *sample = &record->sample;
    uint64_t fields = event->attr->sample_type;

    field_text(out, "event", event->name);
    describe_identity(out, record, fields);
    if (fields & PERF_SAMPLE_IP)
        HEX(*sample, ip);
    if (fields & PERF_SAMPLE_ADDR)
        HEX(*sample, addr);
    if (fields & PERF_SAMPLE_PERIOD)
        NUMBER(*sample, period);
    if (fields & PERF_SAMPLE_READ)
        describe_read(out, &sample->read, event->attr->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        describe_chain(out, "callchain", sample->callchain);
    if (fields & PERF_SAMPLE_RAW) {
        field_bytes(out, "raw", sample->raw);
        describe_payload(out, tracepoints_get(&describer->tracepoints, record->event), sample->raw);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        describe_branches(out, &sample->branch_stack, event->attr->branch_sample_type);
    if (fields & PERF_SAMPLE_REGS_USER)
        describe_registers(describer, "regs_user", &sample->regs_user);
    if (fields & PERF_SAMPLE_STACK_USER)
        field_bytes(out, "stack_user", sample->stack_user);
    if (fields & PERF_SAMPLE_REGS_INTR)
        describe_registers(describer, "regs_intr", &sample->regs_intr);
    describe_memory(out, sample, fields);
    if (fields & SAMPLE_CGROUP)
        NUMBER(*sample, cgroup);
    if (fields & PERF_SAMPLE_AUX)
        field_bytes(out, "aux", sample->aux);
    if (sample->rest.size)
        field_bytes(out, "rest", sample->rest);
}

static void describe_mapping(struct field_writer *out, const struct perflet_record *record)
{
    const struct perflet_mmap *mmap = &record->mmap;
    ID(*mmap, pid), ID(*mmap, tid), HEX(*mmap, addr), NUMBER(*mmap, len), HEX(*mmap, pgoff);
    if (mmap->build_id.data)
        field_bytes(out, "build_id", mmap->build_id);
    else if (record->type == PERF_RECORD_MMAP2)
        NUMBER(*mmap, maj), NUMBER(*mmap, min), NUMBER(*mmap, ino), NUMBER(*mmap, ino_generation);
    if (record->type == PERF_RECORD_MMAP2)
        NUMBER(*mmap, prot), NUMBER(*mmap, flags);
    field_text(out, "filename", mmap->filename);
}

static void describe_namespaces(struct field_writer *out,
                                const struct perflet_namespaces *namespaces)
{
    ID(*namespaces, pid), ID(*namespaces, tid);
    field_open(out, "namespaces", '[');
    for (uint64_t i = 0; i < namespaces->nr_namespaces; i++) {
        field_open(out, NULL, '{');
        NUMBER(namespaces->links[i], dev), NUMBER(namespaces->links[i], ino);
        field_close(out, '}');
    }
    field_close(out, ']');
}

/* The records about threads. False for any other. */
static bool describe_task(struct field_writer *out, const struct perflet_event *event,
                          const struct perflet_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        describe_mapping(out, record);
        return true;
    case PERF_RECORD_COMM:
        ID(record->comm, pid), ID(record->comm, tid), field_text(out, "comm", record->comm.comm);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        ID(record->task, pid), ID(record->task, ppid), ID(record->task, tid),
            ID(record->task, ptid);
        NUMBER(record->task, time);
        return true;
    case PERF_RECORD_READ:
        ID(record->read, pid), ID(record->read, tid);
        describe_read(out, &record->read.values, event->attr->read_format);
        return true;
    case PERF_RECORD_ITRACE_START:
        ID(record->itrace_start, pid), ID(record->itrace_start, tid);
        return true;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        field_signed(out, "next_prev_pid", (int32_t)record->next_prev.pid);
        field_signed(out, "next_prev_tid", (int32_t)record->next_prev.tid);
        __attribute__((fallthrough));
    case PERF_RECORD_SWITCH:
        field_number(out, "out", (record->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0);
        field_number(out, "preempt", (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0);
        return true;
    case PERF_RECORD_NAMESPACES:
        describe_namespaces(out, &record->namespaces);
        return true;
    case PERFLET_RECORD_CALLCHAIN_DEFERRED:
        HEX(record->deferred, cookie), describe_chain(out, "ips", record->deferred.callchain);
        return true;
    default:
        return false;
    }
}

static void describe_other(struct field_writer *out, const struct perflet_record *record)
{
    switch (record->type) {
    case PERF_RECORD_LOST:
        NUMBER(record->lost, id);
        __attribute__((fallthrough));
    case PERF_RECORD_LOST_SAMPLES:
        NUMBER(record->lost, lost);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        NUMBER(record->throttle, time), NUMBER(record->throttle, id),
            NUMBER(record->throttle, stream_id);
        break;
    case PERF_RECORD_AUX:
        NUMBER(record->aux, aux_offset), NUMBER(record->aux, aux_size), NUMBER(record->aux, flags);
        break;
    case PERF_RECORD_KSYMBOL:
        HEX(record->ksymbol, addr), NUMBER(record->ksymbol, len),
            NUMBER(record->ksymbol, ksym_type);
        NUMBER(record->ksymbol, flags), field_text(out, "name", record->ksymbol.name);
        break;
    case PERF_RECORD_BPF_EVENT:
        field_number(out, "bpf_type", record->bpf_event.type);
        NUMBER(record->bpf_event, flags), NUMBER(record->bpf_event, id);
        field_bytes(out, "tag", (struct perflet_bytes){record->bpf_event.tag, 8});
        break;
    case RECORD_CGROUP:
        NUMBER(record->cgroup, id), field_text(out, "path", record->cgroup.path);
        break;
    case RECORD_TEXT_POKE:
        HEX(record->text_poke, addr), field_bytes(out, "old_bytes", record->text_poke.old_bytes);
        field_bytes(out, "new_bytes", record->text_poke.new_bytes);
        break;
    case RECORD_AUX_OUTPUT_HW_ID:
        NUMBER(*record, hw_id);
        break;
    default:
        field_number(out, "number", record->type);
        field_bytes(out, "bytes", record->bytes);
    }
}

void describe_record(struct describer *describer, const struct perflet_event *event,
                     const struct perflet_record *record)
{
    struct field_writer *out = &describer->out;
    const char *type = perflet_record_type_name(record->type);
    field_begin(out, type ? type : "UNKNOWN");
    NUMBER(*record, misc), NUMBER(record->bytes, size);

    if (record->type == PERF_RECORD_SAMPLE)
        describe_sample(describer, event, record);
    else if (!describe_task(out, event, record))
        describe_other(out, record);
    if (record->type != PERF_RECORD_SAMPLE && record->type < FIRST_TOOL_TYPE &&
        event->attr->sample_id_all) {
        field_open(out, "sample_id", '{');
        describe_identity(out, record, event->attr->sample_type);
        field_close(out, '}');
    }
    field_end(out);
}
