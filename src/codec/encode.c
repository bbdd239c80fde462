#include "codec/layout.h"

#include "base/buffer.h"
#include "base/error.h"

static void encode_file(struct pfl_buffer *out, uint16_t misc, const struct perflet_mmap *mmap)
{
    if (misc & PFL_MISC_MMAP_BUILD_ID) {
        uint8_t size[4] = {(uint8_t)PFL_MIN(mmap->build_id.size, PFL_BUILD_ID_LARGEST)};
        pfl_buffer_put(out, size, sizeof size);
        pfl_buffer_put(out, mmap->build_id.data, size[0]);
        pfl_buffer_put(out, NULL, PFL_BUILD_ID_LARGEST - size[0]);
        return;
    }
    pfl_buffer_u32(out, mmap->maj);
    pfl_buffer_u32(out, mmap->min);
    pfl_buffer_u64(out, mmap->ino);
    pfl_buffer_u64(out, mmap->ino_generation);
}

static void encode_array(struct pfl_buffer *out, const void *items, uint64_t count, size_t size)
{
    pfl_buffer_put(out, items, PFL_MIN(count, PFL_RECORD_LARGEST) * size);
}

static void encode_read(struct pfl_buffer *out, uint64_t format, const struct perflet_read *read)
{
    bool is_group = format & PERF_FORMAT_GROUP;

    pfl_buffer_put(out, is_group ? &read->nr : read->value, 8);
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        pfl_buffer_u64(out, read->time_enabled);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        pfl_buffer_u64(out, read->time_running);
    for (uint64_t i = 0; i < (is_group ? read->nr : 1) && !out->failed; i++) {
        if (is_group)
            pfl_buffer_u64(out, read->value ? read->value[i * read->stride] : 0);
        if (format & PERF_FORMAT_ID)
            pfl_buffer_u64(out, read->id ? read->id[i * read->stride] : 0);
        if (format & PFL_FORMAT_LOST)
            pfl_buffer_u64(out, read->lost ? read->lost[i * read->stride] : 0);
    }
}

static void encode_branches(struct pfl_buffer *out, uint64_t type,
                            const struct perflet_branch_stack *stack)
{
    pfl_buffer_u64(out, stack->nr);
    if ((type & PFL_BRANCH_HW_INDEX) && stack->nr)
        pfl_buffer_u64(out, stack->hw_idx);
    encode_array(out, stack->entries, stack->nr, sizeof *stack->entries);
    if (type & PFL_BRANCH_COUNTERS)
        encode_array(out, stack->counters, stack->nr, 8);
}

static void encode_registers(struct pfl_buffer *out, uint64_t mask,
                             const struct perflet_registers *registers)
{
    pfl_buffer_u64(out, registers->abi);
    if (registers->abi != PERF_SAMPLE_REGS_ABI_NONE)
        encode_array(out, registers->values, (uint64_t)__builtin_popcountll(mask), 8);
}

/* The size that goes first counts the padding too. */
static void encode_bytes(struct pfl_buffer *out, enum pfl_field_kind kind,
                         const struct perflet_bytes *bytes)
{
    if (kind == PFL_FIELD_RAW)
        pfl_buffer_u32(out, (uint32_t)pfl_align(bytes->size + 4, 8) - 4);
    else
        pfl_buffer_u64(out, pfl_align(bytes->size, 8));
    pfl_buffer_put(out, bytes->data, bytes->size);
    pfl_buffer_pad(out, 8);
    if (kind == PFL_FIELD_STACK && bytes->size)
        pfl_buffer_u64(out, bytes->size);
}

static void encode_poke(struct pfl_buffer *out, const struct perflet_text_poke *poke)
{
    pfl_buffer_u16(out, (uint16_t)poke->old_bytes.size);
    pfl_buffer_u16(out, (uint16_t)poke->new_bytes.size);
    pfl_buffer_put(out, poke->old_bytes.data, poke->old_bytes.size);
    pfl_buffer_put(out, poke->new_bytes.data, poke->new_bytes.size);
}

static void encode_field(const struct perf_event_attr *attr, const struct perflet_record *record,
                         const struct pfl_field *field, struct pfl_buffer *out)
{
    const void *value = PFL_FIELD_IN(record, field);
    const struct perflet_callchain *chain = value;

    switch (field->kind) {
    case PFL_FIELD_U16:
    case PFL_FIELD_U32:
    case PFL_FIELD_U64:
        pfl_buffer_put(out, value, 2U << (field->kind - PFL_FIELD_U16));
        break;
    case PFL_FIELD_TAG:
        pfl_buffer_put(out, value, 8);
        break;
    case PFL_FIELD_TID:
    case PFL_FIELD_CPU:
        pfl_buffer_put(out, value, 4);
        pfl_buffer_u32(out, field->kind == PFL_FIELD_TID ? record->tid : 0);
        break;
    case PFL_FIELD_STRING:
        pfl_buffer_string(out, *(const char *const *)value ? *(const char *const *)value : "");
        pfl_buffer_pad(out, 8);
        break;
    case PFL_FIELD_FILE:
        encode_file(out, record->misc, value);
        break;
    case PFL_FIELD_READ:
        encode_read(out, attr->read_format, value);
        break;
    case PFL_FIELD_CALLCHAIN:
        pfl_buffer_u64(out, chain->nr);
        encode_array(out, chain->ips, chain->nr, 8);
        break;
    case PFL_FIELD_BRANCHES:
        encode_branches(out, attr->branch_sample_type, value);
        break;
    case PFL_FIELD_REGS_USER:
        encode_registers(out, attr->sample_regs_user, value);
        break;
    case PFL_FIELD_REGS_INTR:
        encode_registers(out, attr->sample_regs_intr, value);
        break;
    case PFL_FIELD_NAMESPACES:
        pfl_buffer_u64(out, record->namespaces.nr_namespaces);
        encode_array(out, record->namespaces.links, record->namespaces.nr_namespaces,
                     sizeof *record->namespaces.links);
        break;
    case PFL_FIELD_POKE:
        encode_poke(out, value);
        break;
    default:
        encode_bytes(out, field->kind, value);
    }
}

static void encode_fields(const struct perflet_codec *codec, const struct perflet_record *record,
                          const struct pfl_field *field, struct pfl_buffer *out)
{
    for (; field->kind != PFL_FIELD_END; field++)
        encode_field(&codec->attr.known, record, field, out);
}

int perflet_codec_encode(const struct perflet_codec *codec, const struct perflet_record *record,
                         void *buffer, size_t capacity, struct perflet_error *error)
{
    struct pfl_buffer out = pfl_buffer_over(buffer, PFL_MIN(capacity, PFL_RECORD_LARGEST));
    struct perf_event_header header = {.type = record->type, .misc = record->misc};
    const struct pfl_field *fields = pfl_record_fields(record->type);

    if (record->type == PERF_RECORD_SAMPLE) {
        pfl_buffer_put(&out, NULL, sizeof header);
        encode_fields(codec, record, codec->sample, &out);
        pfl_buffer_put(&out, record->sample.rest.data, record->sample.rest.size);
        pfl_buffer_pad(&out, 8);
    } else if (fields) {
        pfl_buffer_put(&out, NULL, sizeof header);
        encode_fields(codec, record, fields, &out);
        pfl_buffer_pad(&out, 8);
        encode_fields(codec, record, codec->sample_id, &out);
    } else if (record->bytes.size >= sizeof header) {
        pfl_buffer_put(&out, record->bytes.data, record->bytes.size);
    } else {
        return pfl_fail(error, EINVAL, "a record of the unknown type %u needs its bytes",
                        record->type);
    }

    if (out.failed)
        return pfl_fail(error, EMSGSIZE, "a record of type %u does not fit in %zu bytes",
                        record->type, out.capacity);
    header.size = (uint16_t)out.size;
    pfl_buffer_patch(&out, 0, &header, sizeof header);
    return (int)out.size;
}
