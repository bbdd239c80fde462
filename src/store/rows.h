/*
 * The rows of a store's three tables, in ClickHouse's RowBinary: little-endian numbers, and strings
 * and arrays after their length as ULEB128. Files and servers hold the same rows; docs/store.md
 * describes them. A row that is read points into its bytes. Reading fails the cursor if it is bad.
 */
#ifndef PFL_STORE_ROWS_H
#define PFL_STORE_ROWS_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"

#include <endian.h>

/* Files hold these numbers. */
enum pfl_store_table {
    PFL_STORE_FRAMES,
    PFL_STORE_STACKS,
    PFL_STORE_SAMPLES,
    PFL_STORE_TABLES,
};

#define PFL_CPU_EVENT "cpu-clock"

/* A row of samples without stacks is one of these totals of its batch. */
enum pfl_batch_total {
    PFL_TOTAL_CPU_TIME,
    PFL_TOTAL_UNSAMPLED,
    PFL_TOTAL_USER_ONLY,
    PFL_TOTAL_LOST, /* these three in the order of enum pfl_loss_kind */
    PFL_TOTAL_DROPPED,
    PFL_TOTAL_THROTTLED,
    PFL_TOTAL_DISCARDED,
    PFL_BATCH_TOTALS,
};

extern const char *const pfl_batch_total_names[PFL_BATCH_TOTALS];

/* A string is a cursor over its bytes, and an array one over its items. */
struct pfl_call_row {
    struct pfl_cursor function, signature, declaration, file;
    uint32_t line, flags;
};

struct pfl_frame_row {
    uint64_t id;
    struct pfl_cursor binary, build_id;
    uint8_t kind;
    uint64_t offset, function_offset;
    struct pfl_cursor calls; /* innermost first; at least one */
};

struct pfl_stack_row {
    uint64_t id;
    struct pfl_cursor frames; /* ids, innermost first */
    uint32_t exact;
    uint8_t truncation, inference, wait, wait_kind;
};

struct pfl_sample_row {
    struct pfl_cursor event, labels;
    uint64_t samples, value;
    struct pfl_cursor stacks, counts, values; /* equally long */
};

static inline uint32_t pfl_row_u32(struct pfl_cursor *in)
{
    return le32toh(pfl_cursor_u32(in));
}

static inline uint64_t pfl_row_u64(struct pfl_cursor *in)
{
    return le64toh(pfl_cursor_u64(in));
}

static inline struct pfl_cursor pfl_row_string(struct pfl_cursor *in)
{
    return pfl_cursor_split(in, pfl_cursor_uleb(in));
}

static inline bool pfl_row_string_is(struct pfl_cursor string, const char *text)
{
    return pfl_cursor_left(&string) == strlen(text) && memcmp(string.at, text, strlen(text)) == 0;
}

static inline void pfl_row_put_u32(struct pfl_buffer *out, uint32_t value)
{
    pfl_buffer_u32(out, htole32(value));
}

static inline void pfl_row_put_u64(struct pfl_buffer *out, uint64_t value)
{
    pfl_buffer_u64(out, htole64(value));
}

/* NULL is written as "". */
void pfl_row_put_string(struct pfl_buffer *out, const char *text);
void pfl_row_put_labels(struct pfl_buffer *out, const char *set);

/* Appends a string up to its first zero byte, and a terminator. */
void pfl_row_copy_string(struct pfl_cursor string, struct pfl_buffer *out);

/* The keys and values of a map. */
struct pfl_cursor pfl_row_labels(struct pfl_cursor *in);

/* Turns those into a set in `out`, as base/label_set.h has it. NULL without memory. */
const char *pfl_row_label_set(struct pfl_cursor labels, struct pfl_buffer *out);

/* These are false at the end, and after a failure. */
bool pfl_call_row_next(struct pfl_cursor *in, struct pfl_call_row *row);
bool pfl_frame_row_next(struct pfl_cursor *in, struct pfl_frame_row *row);
bool pfl_stack_row_next(struct pfl_cursor *in, struct pfl_stack_row *row);
bool pfl_sample_row_next(struct pfl_cursor *in, struct pfl_sample_row *row);

/* The bytes of the next row of any table, in `row`. */
bool pfl_row_next(enum pfl_store_table table, struct pfl_cursor *in, struct pfl_cursor *row);

/*
 * Appends those frames or stacks whose ids are not yet `known`, and adds these. Each is followed by
 * `suffix`, unless that is NULL. Without memory, `out` fails.
 */
void pfl_rows_put_new(enum pfl_store_table table, const struct pfl_buffer *rows,
                      struct pfl_map *known, const struct pfl_buffer *suffix,
                      struct pfl_buffer *out);

#endif
