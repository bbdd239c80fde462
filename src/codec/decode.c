#include "codec/layout.h"

#include "base/cursor.h"
#include "base/error.h"

enum {
    PREFETCH_DISTANCE = 1024,
};

static void decode_file(struct pfl_cursor *cursor, uint16_t misc, struct perflet_mmap *mmap)
{
    if (misc & PFL_MISC_MMAP_BUILD_ID) {
        uint8_t size = pfl_cursor_u8(cursor);
        pfl_cursor_take(cursor, 3);
        mmap->build_id.data = pfl_cursor_take(cursor, PFL_BUILD_ID_LARGEST);
        mmap->build_id.size = PFL_MIN(size, PFL_BUILD_ID_LARGEST);
        return;
    }
    mmap->maj = pfl_cursor_u32(cursor);
    mmap->min = pfl_cursor_u32(cursor);
    mmap->ino = pfl_cursor_u64(cursor);
    mmap->ino_generation = pfl_cursor_u64(cursor);
}

/* The times come after a lone value, but before the members of a group. */
static void decode_read(struct pfl_cursor *cursor, uint64_t format, struct perflet_read *read)
{
    bool is_group = format & PERF_FORMAT_GROUP;
    bool has_id = format & PERF_FORMAT_ID;
    bool has_lost = format & PFL_FORMAT_LOST;

    *read = (struct perflet_read){.nr = 1, .stride = 1 + (size_t)has_id + has_lost};
    if (is_group)
        read->nr = pfl_cursor_u64(cursor);
    else
        read->value = pfl_cursor_take(cursor, 8);
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        read->time_enabled = pfl_cursor_u64(cursor);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        read->time_running = pfl_cursor_u64(cursor);

    const uint64_t *words = pfl_cursor_array(cursor, read->nr, (read->stride - !is_group) * 8);
    if (!words || !read->nr)
        return;
    if (is_group)
        read->value = words++;
    read->id = has_id ? words : NULL;
    read->lost = has_lost ? words + has_id : NULL;
}

static void decode_branches(struct pfl_cursor *cursor, const struct perflet_codec *codec,
                            struct perflet_branch_stack *stack)
{
    uint64_t type = codec->attr.known.branch_sample_type;
    *stack = (struct perflet_branch_stack){.nr = pfl_cursor_u64(cursor)};
    if ((type & PFL_BRANCH_HW_INDEX) && (stack->nr || codec->empty_branches_have_index))
        stack->hw_idx = pfl_cursor_u64(cursor);
    stack->entries = pfl_cursor_array(cursor, stack->nr, sizeof *stack->entries);
    if (type & PFL_BRANCH_COUNTERS)
        stack->counters = pfl_cursor_array(cursor, stack->nr, 8);
}

static void decode_namespaces(struct pfl_cursor *cursor, struct perflet_namespaces *namespaces)
{
    namespaces->nr_namespaces = pfl_cursor_u64(cursor);
    namespaces->links =
        pfl_cursor_array(cursor, namespaces->nr_namespaces, sizeof *namespaces->links);
}

static void decode_poke(struct pfl_cursor *cursor, struct perflet_text_poke *poke)
{
    poke->old_bytes.size = pfl_cursor_u16(cursor);
    poke->new_bytes.size = pfl_cursor_u16(cursor);
    poke->old_bytes.data = pfl_cursor_take(cursor, poke->old_bytes.size);
    poke->new_bytes.data = pfl_cursor_take(cursor, poke->new_bytes.size);
}

static void decode_registers(struct pfl_cursor *cursor, uint64_t mask,
                             struct perflet_registers *registers)
{
    registers->abi = pfl_cursor_u64(cursor);
    registers->mask = registers->abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : mask;
    registers->values =
        pfl_cursor_array(cursor, (uint64_t)__builtin_popcountll(registers->mask), 8);
    if (PFL_UNLIKELY((uintptr_t)registers->values % 8)) /* after a stack that was cut so */
        *registers = (struct perflet_registers){0};
}

/* Later fields are read in place, so bytes that would leave them unaligned are refused. */
static void decode_bytes(struct pfl_cursor *cursor, uint64_t size, struct perflet_bytes *bytes)
{
    *bytes = (struct perflet_bytes){pfl_cursor_take(cursor, size), size};
    if ((uintptr_t)cursor->at % 8)
        pfl_cursor_fail(cursor);
}

static void decode_stack(struct pfl_cursor *cursor, struct perflet_bytes *stack)
{
    /* The kernel cuts the copy at the end of a 32-bit address space, to a multiple of only 4. */
    uint64_t size = pfl_cursor_u64(cursor);
    *stack = (struct perflet_bytes){pfl_cursor_take(cursor, size), size};
    if (size % 4)
        pfl_cursor_fail(cursor);
    uint64_t copied = stack->size ? pfl_cursor_u64(cursor) : 0;
    if (copied > stack->size)
        pfl_cursor_fail(cursor);
    stack->size = copied;
}

static void decode_compound(struct perflet_codec *codec, const struct pfl_field *field,
                            struct pfl_cursor *cursor)
{
    const struct perf_event_attr *attr = &codec->attr.known;
    void *value = PFL_FIELD_IN(&codec->record, field);

    switch (field->kind) {
    case PFL_FIELD_U16:
        *(uint16_t *)value = pfl_cursor_u16(cursor);
        break;
    case PFL_FIELD_U32:
        *(uint32_t *)value = pfl_cursor_u32(cursor);
        break;
    case PFL_FIELD_TAG:
        pfl_cursor_copy(cursor, value, 8);
        break;
    case PFL_FIELD_STRING:
        *(const char **)value = pfl_cursor_string(cursor);
        break;
    case PFL_FIELD_FILE:
        decode_file(cursor, codec->record.misc, value);
        break;
    case PFL_FIELD_READ:
        decode_read(cursor, attr->read_format, value);
        break;
    case PFL_FIELD_RAW:
        decode_bytes(cursor, pfl_cursor_u32(cursor), value);
        break;
    case PFL_FIELD_BRANCHES:
        decode_branches(cursor, codec, value);
        break;
    case PFL_FIELD_REGS_USER:
        decode_registers(cursor, attr->sample_regs_user, value);
        break;
    case PFL_FIELD_REGS_INTR:
        decode_registers(cursor, attr->sample_regs_intr, value);
        break;
    case PFL_FIELD_STACK:
        decode_stack(cursor, value);
        break;
    case PFL_FIELD_NAMESPACES:
        decode_namespaces(cursor, value);
        break;
    case PFL_FIELD_POKE:
        decode_poke(cursor, value);
        break;
    default:
        decode_bytes(cursor, pfl_cursor_u64(cursor), value);
    }
}

static struct pfl_cursor decode_fields(struct perflet_codec *codec, const struct pfl_field *field,
                                       struct pfl_cursor cursor)
{
    struct perflet_record *record = &codec->record;

    for (; field->kind != PFL_FIELD_END; field++) {
        if (field->kind == PFL_FIELD_U64) {
            *(uint64_t *)PFL_FIELD_IN(record, field) = pfl_cursor_u64(&cursor);
        } else if (field->kind == PFL_FIELD_TID) {
            record->pid = pfl_cursor_u32(&cursor);
            record->tid = pfl_cursor_u32(&cursor);
        } else if (field->kind == PFL_FIELD_CPU) {
            record->cpu = pfl_cursor_u32(&cursor);
            pfl_cursor_take(&cursor, 4);
        } else if (field->kind == PFL_FIELD_CALLCHAIN) {
            struct perflet_callchain *chain = PFL_FIELD_IN(record, field);
            chain->nr = pfl_cursor_u64(&cursor);
            chain->ips = pfl_cursor_array(&cursor, chain->nr, 8);
        } else {
            struct pfl_cursor copy = cursor;
            decode_compound(codec, field, &copy);
            cursor = copy;
        }
    }
    return cursor;
}

static inline struct pfl_cursor decode_sample(struct perflet_codec *codec, struct pfl_cursor cursor)
{
    size_t count = codec->leading_words;
    const uint64_t *words = pfl_cursor_take(&cursor, count * 8);
    for (size_t i = 0; words && i < count; i++)
        memcpy((char *)&codec->record + codec->leading_offsets[i], &words[i], 8);

    const struct pfl_field *field = &codec->sample[count];
    if (field->kind == PFL_FIELD_CALLCHAIN) {
        struct perflet_callchain *chain = &codec->record.sample.callchain;
        chain->nr = pfl_cursor_u64(&cursor);
        chain->ips = pfl_cursor_array(&cursor, chain->nr, 8);
        field++;
    }
    return field->kind == PFL_FIELD_END ? cursor : decode_fields(codec, field, cursor);
}

static bool fits_exactly(struct pfl_cursor end)
{
    return !end.failed && !pfl_cursor_left(&end);
}

/*
 * An empty branch stack has no hw_idx if the PMU gave none at all, but has one if it gave zero
 * entries. Only the size of the record tells which.
 */
static struct pfl_cursor settle_empty_branches(struct perflet_codec *codec, struct pfl_cursor body,
                                               struct pfl_cursor end)
{
    if (codec->record.sample.branch_stack.nr || fits_exactly(end))
        return end;
    codec->empty_branches_have_index = true;
    end = decode_fields(codec, codec->sample, body);
    codec->empty_branches_have_index = false;
    return fits_exactly(end) ? end : decode_fields(codec, codec->sample, body);
}

/* The sample_id is found from the end, so it is there even for a type that is unknown. */
static struct pfl_cursor decode_other(struct perflet_codec *codec, struct pfl_cursor cursor)
{
    struct perflet_record *record = &codec->record;
    memset(&record->pid, 0,
           offsetof(struct perflet_record, sample) - offsetof(struct perflet_record, pid));
    if (record->type >= PFL_RECORD_FIRST_USER_TYPE)
        return cursor;

    uint64_t body_size = (uint64_t)pfl_cursor_left(&cursor) - codec->sample_id_size;
    struct pfl_cursor body = pfl_cursor_split(&cursor, body_size);
    decode_fields(codec, codec->sample_id, cursor);
    const struct pfl_field *fields = pfl_record_fields(record->type);
    return fields ? decode_fields(codec, fields, body) : body;
}

int perflet_codec_decode(struct perflet_codec *codec, const void *bytes, size_t size,
                         struct perflet_record **decoded, struct perflet_error *error)
{
    const struct perf_event_header *header = bytes;
    if (PFL_UNLIKELY((uintptr_t)bytes % 8))
        return pfl_fail(error, EINVAL, "a record must be aligned to 8 bytes");
    if (PFL_UNLIKELY(size < sizeof *header || header->size < sizeof *header || header->size > size))
        return pfl_fail(error, EBADMSG, "a record's size does not fit the %zu bytes there are",
                        size);

    struct perflet_record *record = &codec->record;
    record->type = header->type;
    record->misc = header->misc;
    record->bytes = (struct perflet_bytes){bytes, header->size};

    struct pfl_cursor cursor = pfl_cursor_over(header + 1, header->size - sizeof *header);
    if (header->type == PERF_RECORD_SAMPLE) {
        struct pfl_cursor body = cursor;
        __builtin_prefetch(cursor.end + PREFETCH_DISTANCE); /* records mostly come in rows */
        cursor = decode_sample(codec, body);
        if (PFL_UNLIKELY(codec->attr.known.branch_sample_type & PFL_BRANCH_HW_INDEX))
            cursor = settle_empty_branches(codec, body, cursor);
        record->sample.deferral = PERFLET_DEFERRAL_NONE;
        record->sample.rest = (struct perflet_bytes){cursor.at, pfl_cursor_left(&cursor)};
    } else {
        cursor = decode_other(codec, cursor);
    }
    if (PFL_UNLIKELY(cursor.failed))
        return pfl_fail(error, EBADMSG, "a record of type %u and %u bytes ends inside a field",
                        header->type, header->size);
    *decoded = record;
    return 0;
}
