#include "store/rows.h"

#include "base/label_set.h"
#include "sample/sample.h"

const char *const pfl_batch_total_names[PFL_BATCH_TOTALS] = {
    [PFL_TOTAL_CPU_TIME] = "cpu-time",   [PFL_TOTAL_UNSAMPLED] = "unsampled",
    [PFL_TOTAL_USER_ONLY] = "user-only", [PFL_TOTAL_LOST] = "lost",
    [PFL_TOTAL_DROPPED] = "dropped",     [PFL_TOTAL_THROTTLED] = "throttled",
    [PFL_TOTAL_DISCARDED] = "discarded",
};

void pfl_row_put_string(struct pfl_buffer *out, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    pfl_buffer_uleb(out, length);
    pfl_buffer_put(out, text, length);
}

void pfl_row_put_labels(struct pfl_buffer *out, const char *set)
{
    size_t count = 0;
    pfl_label_set_each (key, set)
        count++;
    pfl_buffer_uleb(out, count);
    pfl_label_set_each (key, set) {
        pfl_row_put_string(out, key);
        pfl_row_put_string(out, pfl_label_value(key));
    }
}

void pfl_row_copy_string(struct pfl_cursor string, struct pfl_buffer *out)
{
    pfl_buffer_put(out, string.at, strnlen((const char *)string.at, pfl_cursor_left(&string)));
    pfl_buffer_put(out, NULL, 1);
}

static struct pfl_cursor between(const uint8_t *start, const struct pfl_cursor *in)
{
    return pfl_cursor_over(start, (size_t)(in->at - start));
}

struct pfl_cursor pfl_row_labels(struct pfl_cursor *in)
{
    uint64_t count = pfl_cursor_uleb(in);
    const uint8_t *start = in->at;
    for (; count && !in->failed; count--) {
        pfl_row_string(in);
        pfl_row_string(in);
    }
    return between(start, in);
}

const char *pfl_row_label_set(struct pfl_cursor labels, struct pfl_buffer *out)
{
    out->size = 0;
    while (pfl_cursor_left(&labels)) {
        struct pfl_cursor key = pfl_row_string(&labels);
        struct pfl_cursor value = pfl_row_string(&labels);
        if (pfl_cursor_left(&key) && *key.at && pfl_cursor_left(&value) && *value.at) {
            pfl_row_copy_string(key, out);
            pfl_row_copy_string(value, out);
        }
    }
    pfl_buffer_put(out, NULL, 1);
    return out->failed ? NULL : (const char *)out->bytes;
}

static struct pfl_cursor numbers(struct pfl_cursor *in, size_t size, uint64_t least, uint64_t most)
{
    uint64_t count = pfl_cursor_uleb(in);
    if (count < least || count > most)
        pfl_cursor_fail(in);
    return pfl_cursor_split(in, count * size);
}

bool pfl_call_row_next(struct pfl_cursor *in, struct pfl_call_row *row)
{
    if (!pfl_cursor_left(in))
        return false;
    row->function = pfl_row_string(in);
    row->signature = pfl_row_string(in);
    row->declaration = pfl_row_string(in);
    row->file = pfl_row_string(in);
    row->line = pfl_row_u32(in);
    row->flags = pfl_row_u32(in);
    return !in->failed;
}

bool pfl_frame_row_next(struct pfl_cursor *in, struct pfl_frame_row *row)
{
    if (!pfl_cursor_left(in))
        return false;
    row->id = pfl_row_u64(in);
    row->binary = pfl_row_string(in);
    row->build_id = pfl_row_string(in);
    row->kind = pfl_cursor_u8(in);
    row->offset = pfl_row_u64(in);
    row->function_offset = pfl_row_u64(in);
    uint64_t count = pfl_cursor_uleb(in);
    const uint8_t *start = in->at;
    for (struct pfl_call_row call; count && pfl_call_row_next(in, &call);)
        count--;
    if (count || in->at == start)
        pfl_cursor_fail(in);
    row->calls = between(start, in);
    return !in->failed;
}

bool pfl_stack_row_next(struct pfl_cursor *in, struct pfl_stack_row *row)
{
    if (!pfl_cursor_left(in))
        return false;
    row->id = pfl_row_u64(in);
    row->frames = numbers(in, 8, 0, PFL_DEEPEST_STACK);
    row->exact = pfl_row_u32(in);
    row->truncation = pfl_cursor_u8(in);
    row->inference = pfl_cursor_u8(in);
    row->wait = pfl_cursor_u8(in);
    row->wait_kind = pfl_cursor_u8(in);
    return !in->failed;
}

bool pfl_sample_row_next(struct pfl_cursor *in, struct pfl_sample_row *row)
{
    if (!pfl_cursor_left(in))
        return false;
    row->event = pfl_row_string(in);
    row->labels = pfl_row_labels(in);
    row->samples = pfl_row_u64(in);
    row->value = pfl_row_u64(in);
    row->stacks = numbers(in, 8, 0, UINT32_MAX);
    size_t count = pfl_cursor_left(&row->stacks) / 8;
    row->counts = numbers(in, 4, count, count);
    row->values = numbers(in, 8, count, count);
    return !in->failed;
}

bool pfl_row_next(enum pfl_store_table table, struct pfl_cursor *in, struct pfl_cursor *row)
{
    const uint8_t *start = in->at;
    bool is_read = table == PFL_STORE_FRAMES ? pfl_frame_row_next(in, &(struct pfl_frame_row){0})
                   : table == PFL_STORE_STACKS
                       ? pfl_stack_row_next(in, &(struct pfl_stack_row){0})
                       : pfl_sample_row_next(in, &(struct pfl_sample_row){0});
    *row = between(start, in);
    return is_read;
}

void pfl_rows_put_new(enum pfl_store_table table, const struct pfl_buffer *rows,
                      struct pfl_map *known, const struct pfl_buffer *suffix,
                      struct pfl_buffer *out)
{
    struct pfl_cursor in = pfl_cursor_over(rows->bytes, rows->size);
    for (struct pfl_cursor row; pfl_row_next(table, &in, &row);) {
        struct pfl_cursor fields = row;
        uint64_t id = pfl_row_u64(&fields);
        if (pfl_map_get(known, id))
            continue;
        out->failed |= !pfl_map_set(known, id, 1);
        pfl_buffer_put(out, row.at, pfl_cursor_left(&row));
        if (suffix)
            pfl_buffer_put(out, suffix->bytes, suffix->size);
    }
}
