#include "codec/swap.h"

#include "base/cursor.h"

/* The bytes behind the cursors in this file are writable. Returns the converted number. */
static uint64_t swap_number(struct pfl_cursor *cursor, size_t size)
{
    void *bytes = (void *)pfl_cursor_take(cursor, size);
    if (!bytes)
        return 0;
    pfl_reverse_bytes(bytes, size);
    struct pfl_cursor again = pfl_cursor_over(bytes, size);
    return size == 8   ? pfl_cursor_u64(&again)
           : size == 4 ? pfl_cursor_u32(&again)
                       : pfl_cursor_u16(&again);
}

static void swap_words(struct pfl_cursor *cursor, uint64_t count)
{
    while (count-- && !cursor->failed)
        swap_number(cursor, 8);
}

static uint64_t bits_in(uint64_t word)
{
    return (uint64_t)__builtin_popcountll(word);
}

static void swap_read(struct pfl_cursor *cursor, uint64_t format)
{
    uint64_t members = format & PERF_FORMAT_GROUP ? swap_number(cursor, 8) : 1;
    uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    swap_words(cursor, bits_in(format & times));
    swap_words(cursor, members * (1 + bits_in(format & (PERF_FORMAT_ID | PFL_FORMAT_LOST))));
}

/* The other compiler put these bit fields at the other end of their word. */
static void swap_branch_flags(struct pfl_cursor *cursor)
{
    static const unsigned widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 31};

    uint64_t theirs = swap_number(cursor, 8);
    uint64_t ours = 0;
    for (unsigned i = 0, before = 0; i < PFL_COUNT(widths); before += widths[i++]) {
        unsigned shift = pfl_bit_field_shift(64, before, widths[i]);
        ours |= (theirs >> (64 - shift - widths[i]) & ((1ULL << widths[i]) - 1)) << shift;
    }
    if (!cursor->failed)
        memcpy((uint8_t *)cursor->at - sizeof ours, &ours, sizeof ours);
}

static void swap_branches(struct pfl_cursor *cursor, uint64_t type, bool empty_has_index)
{
    uint64_t count = swap_number(cursor, 8);
    swap_words(cursor, (type & PFL_BRANCH_HW_INDEX) && (count || empty_has_index));
    for (uint64_t i = 0; i < count && !cursor->failed; i++) {
        swap_words(cursor, 2);
        swap_branch_flags(cursor);
    }
    swap_words(cursor, type & PFL_BRANCH_COUNTERS ? count : 0);
}

static void swap_file(struct pfl_cursor *cursor, uint16_t misc)
{
    if (misc & PFL_MISC_MMAP_BUILD_ID) {
        pfl_cursor_take(cursor, 4 + PFL_BUILD_ID_LARGEST);
        return;
    }
    swap_number(cursor, 4);
    swap_number(cursor, 4);
    swap_words(cursor, 2);
}

static void swap_registers(struct pfl_cursor *cursor, uint64_t mask)
{
    if (swap_number(cursor, 8) != PERF_SAMPLE_REGS_ABI_NONE)
        swap_words(cursor, bits_in(mask));
}

static void swap_field(const struct perf_event_attr *attr, uint16_t misc, uint16_t kind,
                       bool empty_has_index, struct pfl_cursor *cursor)
{
    uint64_t size;
    switch (kind) {
    case PFL_FIELD_POKE:
        swap_number(cursor, 2);
        __attribute__((fallthrough));
    case PFL_FIELD_U16:
        swap_number(cursor, 2);
        break;
    case PFL_FIELD_TID:
    case PFL_FIELD_CPU:
        swap_number(cursor, 4);
        __attribute__((fallthrough));
    case PFL_FIELD_U32:
        swap_number(cursor, 4);
        break;
    case PFL_FIELD_U64:
        swap_number(cursor, 8);
        break;
    case PFL_FIELD_FILE:
        swap_file(cursor, misc);
        break;
    case PFL_FIELD_READ:
        swap_read(cursor, attr->read_format);
        break;
    case PFL_FIELD_CALLCHAIN:
        swap_words(cursor, swap_number(cursor, 8));
        break;
    case PFL_FIELD_NAMESPACES:
        swap_words(cursor, 2 * swap_number(cursor, 8));
        break;
    case PFL_FIELD_RAW:
        pfl_cursor_take(cursor, swap_number(cursor, 4));
        break;
    case PFL_FIELD_BRANCHES:
        swap_branches(cursor, attr->branch_sample_type, empty_has_index);
        break;
    case PFL_FIELD_REGS_USER:
        swap_registers(cursor, attr->sample_regs_user);
        break;
    case PFL_FIELD_REGS_INTR:
        swap_registers(cursor, attr->sample_regs_intr);
        break;
    case PFL_FIELD_STACK:
    case PFL_FIELD_AUX:
        size = swap_number(cursor, 8);
        pfl_cursor_take(cursor, size);
        swap_words(cursor, size && kind == PFL_FIELD_STACK);
        break;
    default: /* a string or a tag, which is always last */
        break;
    }
}

static struct pfl_cursor swap_fields(const struct perflet_codec *codec, uint16_t misc,
                                     const struct pfl_field *field, bool empty_has_index,
                                     struct pfl_cursor cursor)
{
    for (; field && field->kind != PFL_FIELD_END; field++)
        swap_field(&codec->attr.known, misc, field->kind, empty_has_index, &cursor);
    return cursor;
}

/* As in the decoder, only the size tells whether an empty branch stack has an index. */
static bool has_index_when_empty(const struct perflet_codec *codec, struct pfl_cursor body)
{
    uint64_t trial[PFL_RECORD_LARGEST / 8 + 1];
    if (!(codec->attr.known.branch_sample_type & PFL_BRANCH_HW_INDEX))
        return false;
    size_t size = pfl_cursor_left(&body);
    struct pfl_cursor end = swap_fields(codec, 0, codec->sample, true,
                                        pfl_cursor_over(memcpy(trial, body.at, size), size));
    return !end.failed && !pfl_cursor_left(&end);
}

void pfl_record_swap(const struct perflet_codec *codec, struct perf_event_header *header)
{
    struct pfl_cursor cursor = pfl_cursor_over(header + 1, header->size - sizeof *header);
    if (header->type == PERF_RECORD_SAMPLE) {
        cursor = swap_fields(codec, 0, codec->sample, has_index_when_empty(codec, cursor), cursor);
        swap_words(&cursor, pfl_cursor_left(&cursor) / 8);
    } else if (header->type < PFL_RECORD_FIRST_USER_TYPE) {
        struct pfl_cursor body =
            pfl_cursor_split(&cursor, (uint64_t)pfl_cursor_left(&cursor) - codec->sample_id_size);
        swap_fields(codec, header->misc, pfl_record_fields(header->type), false, body);
        swap_fields(codec, header->misc, codec->sample_id, false, cursor);
    }
}
