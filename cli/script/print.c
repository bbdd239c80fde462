/* One sample as text. Columns and spaces are perf's, since other tools parse them. */
#include "script/script.h"

#include <perflet/fields.h>

static void print_thread(struct text_buffer *out, const struct perflet_record *record,
                         uint32_t fields)
{
    buffer_signed(out, (int32_t)(fields & FIELD_PID ? record->pid : record->tid), 5);
    if ((fields & FIELD_PID) && (fields & FIELD_TID)) {
        buffer_text(out, "/");
        size_t start = out->length;
        buffer_signed(out, (int32_t)record->tid, 0);
        buffer_pad(out, start, 5);
    }
    buffer_text(out, " ");
}

static void print_time(struct script *script, uint64_t absolute)
{
    struct text_buffer *out = &script->out;
    bool in_nanoseconds = script->in_nanoseconds;
    uint64_t time = absolute > script->origin_time ? absolute - script->origin_time : 0;
    if (script->origin_time == UINT64_MAX || script->origin == SINCE_PREVIOUS_SAMPLE)
        script->origin_time = absolute ? absolute : script->origin_time;
    uint64_t fraction = time % 1000000000;
    buffer_decimal(out, time / 1000000000, 5, ' ');
    buffer_text(out, ".");
    buffer_decimal(out, in_nanoseconds ? fraction : fraction / 1000, in_nanoseconds ? 9 : 6, '0');
    buffer_text(out, ": ");
}

void script_print_origin(struct script *script, const struct perflet_named_sample *sample)
{
    static const char *const modes[8] = {"      ", "K     ", "U     ", "H     ",
                                         "G     ", "g     ", "      ", "      "};

    const struct perflet_record *record = sample->record;
    const struct script_event *event = &script->events[record->event];
    struct text_buffer *out = &script->out;
    uint32_t fields = event->fields;
    if (fields & FIELD_COMM) {
        buffer_name(out, sample->comm, event->has_stack && (fields & FIELD_IP) ? 0 : 16);
        buffer_text(out, " ");
    }
    if (fields & (FIELD_PID | FIELD_TID))
        print_thread(out, record, fields);
    if (fields & FIELD_CPU) {
        buffer_text(out, "[");
        buffer_decimal(out, record->cpu, 3, '0');
        buffer_text(out, "] ");
    }
    if (fields & FIELD_MISC)
        buffer_text(out, modes[record->misc & PERF_RECORD_MISC_CPUMODE_MASK]);
    if (fields & FIELD_TIME)
        print_time(script, record->time);
}

static bool counts_page_faults(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void print_access(struct script *script, const struct script_event *event,
                         const struct perflet_sample *sample)
{
    struct text_buffer *out = &script->out;
    const struct perf_event_attr *attr = event->event->attr;
    if (event->fields & FIELD_ADDR)
        script_print_address(script, sample->addr,
                             counts_page_faults(attr) ? event->fields & ~(uint32_t)FIELD_SRCLINE
                                                      : 0);
    if (event->fields & FIELD_DATA_SRC) {
        size_t start = out->length;
        script_print_source(out, sample->data_src);
        buffer_pad(out, start, script->source_width);
        script->source_width = out->length - start;
    }
    struct perflet_weights weights = perflet_weights_unpack(sample->weight);
    if (event->fields & FIELD_WEIGHT)
        buffer_decimal(out,
                       attr->sample_type & SAMPLE_WEIGHT_STRUCT ? weights.var1_dw : sample->weight,
                       16, ' ');
    if (event->fields & FIELD_INS_LAT)
        buffer_decimal(out, weights.var2_w, 16, ' ');
}

static void print_registers(struct script *script, const struct perflet_registers *registers)
{
    struct text_buffer *out = &script->out;
    const uint64_t *value = registers->values;
    if (!registers->abi)
        return;
    buffer_text(out, " ABI:");
    buffer_decimal(out, registers->abi, 0, ' ');
    buffer_text(out, " ");
    const char *machine = perflet_reader_machine(script->reader);
    bool is_x86 = strstr(machine, "86"); /* whose registers alone perf writes in capitals */
    for (uint64_t left = registers->mask; left; left &= left - 1) {
        const char *name = perflet_register_name(machine, (unsigned)__builtin_ctzll(left));
        size_t start = out->length;
        buffer_name(out, name ? name : "unknown", 5);
        for (char *at = out->text + start; is_x86 && name && at < out->text + out->length; at++)
            *at = (char)(*at >= 'a' ? *at - 'a' + 'A' : *at);
        buffer_text(out, ":0x");
        buffer_hex(out, *value++, 0);
        buffer_text(out, " ");
    }
}

static void print_page_size(struct text_buffer *out, uint64_t size)
{
    const char *unit = "BKMG";
    for (; size >= 1024 && unit[1]; size /= 1024)
        unit++;
    buffer_text(out, size ? " " : " N/A");
    if (size) {
        buffer_decimal(out, size, 0, ' ');
        buffer_put(out, unit, 1);
    }
}

static void print_end(struct script *script, uint32_t fields, const struct perflet_sample *sample)
{
    if (fields & FIELD_IREGS)
        print_registers(script, &sample->regs_intr);
    if (fields & FIELD_UREGS)
        print_registers(script, &sample->regs_user);
    if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF))
        script_print_branches(script, &sample->branch_stack, fields);
    if (fields & FIELD_PHYS_ADDR)
        buffer_hex(&script->out, sample->phys_addr, 16);
    if (fields & FIELD_DATA_PAGE_SIZE)
        print_page_size(&script->out, sample->data_page_size);
    if (fields & FIELD_CODE_PAGE_SIZE)
        print_page_size(&script->out, sample->code_page_size);
    buffer_text(&script->out, "\n");
}

static void print_payload(struct script *script, const struct perflet_record *record)
{
    struct perflet_tracepoint *tracepoint = tracepoints_get(&script->tracepoints, record->event);
    const char *text;
    if (tracepoint && perflet_tracepoint_text(tracepoint, record->sample.raw, &text, NULL) == 0)
        buffer_name(&script->out, text, 0);
}

void script_print(struct script *script, const struct perflet_named_sample *sample)
{
    const struct perflet_record *record = sample->record;
    const struct script_event *event = &script->events[record->event];
    if (!event->fields)
        return;
    script_print_origin(script, sample);
    if (event->fields & FIELD_PERIOD) {
        buffer_decimal(&script->out, sample->period, 10, ' ');
        buffer_text(&script->out, " ");
    }
    if (event->fields & FIELD_EVENT)
        buffer_put(&script->out, event->label.text, event->label.length);
    if (event->fields & FIELD_TRACE)
        print_payload(script, record);
    print_access(script, event, &record->sample);
    if (event->fields & FIELD_IP)
        script_print_stack(script, sample);
    print_end(script, event->fields, &record->sample);
}
