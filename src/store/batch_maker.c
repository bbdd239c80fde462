#include "store/batch_maker.h"

#include "base/clock.h"
#include "base/label_set.h"
#include "binary/build_id_text.h"
#include "event/attr.h"
#include "profile/waits.h"
#include "store/siphash.h"

#include <errno.h>

/* A series is an event with a set of labels. */
struct series_entry {
    uint64_t stack;
    uint32_t series;
    struct pfl_tally tally;
};

struct batch_maker {
    struct pfl_store_batch *batch;
    const struct perflet_profile *profile;
    const char *labels;
    uint64_t *frame_ids; /* by location; 0 until it is needed */
    struct pfl_map written;
    struct pfl_pool series; /* the start of their rows */
    PFL_VECTOR(struct series_entry) entries;
    struct pfl_buffer row, set;
};

/* Makes the row's hash its id, and adds it to a table that lacks it. */
static uint64_t define(struct batch_maker *maker, enum pfl_store_table table)
{
    struct pfl_buffer *rows = &maker->batch->tables[table];
    rows->failed |= maker->row.failed;
    uint64_t id = rows->failed ? 0 : pfl_siphash(maker->row.bytes, maker->row.size);
    if (!pfl_map_get(&maker->written, id)) {
        rows->failed |= !pfl_map_set(&maker->written, id, 1);
        pfl_row_put_u64(rows, id);
        pfl_buffer_put(rows, maker->row.bytes, maker->row.size);
    }
    maker->row.size = 0;
    return id;
}

/*
 * An address in the kernel or in generated code differs from one boot or process to the next. It is
 * left out, so that equal stacks of different machines are one.
 */
static uint64_t define_frame(struct batch_maker *maker, const struct pfl_location *location)
{
    const struct pfl_profile_binary *binary = location->binary;
    const struct perflet_frame *innermost = location->frame;
    struct pfl_buffer *row = &maker->row;
    bool is_in_file = binary->kind == PFL_BINARY_FILE || binary->kind == PFL_BINARY_VDSO;
    pfl_row_put_string(row, innermost->binary);
    pfl_row_put_string(row, pfl_identity_hex(&binary->identity).text);
    pfl_buffer_put(row, &(uint8_t){(uint8_t)binary->kind}, 1);
    pfl_row_put_u64(row, is_in_file ? innermost->offset : 0);
    pfl_row_put_u64(row, is_in_file ? innermost->function_offset : 0);

    size_t count = 0;
    for (const struct perflet_frame *frame = innermost; frame; frame = frame->inlined_into)
        count++;
    pfl_buffer_uleb(row, count);
    for (const struct perflet_frame *frame = innermost; frame; frame = frame->inlined_into) {
        bool is_address = !is_in_file && (frame->flags & PERFLET_FRAME_UNNAMED);
        pfl_row_put_string(row, is_address ? frame->binary : frame->function);
        pfl_row_put_string(row, frame->signature);
        pfl_row_put_string(row, frame->declaration);
        pfl_row_put_string(row, frame->file);
        pfl_row_put_u32(row, frame->line);
        pfl_row_put_u32(row, frame->flags);
    }
    return define(maker, PFL_STORE_FRAMES);
}

static uint64_t define_stack(struct batch_maker *maker, size_t stack)
{
    const struct pfl_stack_key *key = pfl_profile_key(maker->profile, stack);
    uint32_t leaf = pfl_profile_node(maker->profile, stack);
    const struct pfl_node *nodes = maker->profile->nodes.items;
    uint32_t depth = 0;
    for (uint32_t at = leaf; at; at = nodes[at - 1].parent, depth++) {
        uint32_t location = nodes[at - 1].location;
        if (!maker->frame_ids[location])
            maker->frame_ids[location] =
                define_frame(maker, &maker->profile->locations.items[location]);
    }
    pfl_buffer_uleb(&maker->row, depth);
    for (uint32_t at = leaf; at; at = nodes[at - 1].parent)
        pfl_row_put_u64(&maker->row, maker->frame_ids[nodes[at - 1].location]);
    pfl_row_put_u32(&maker->row, PFL_MIN(key->exact_depth, depth));
    uint8_t status[] = {key->truncation, key->inference, key->wait, key->wait_kind};
    pfl_buffer_put(&maker->row, status, sizeof status);
    return define(maker, PFL_STORE_STACKS);
}

/* Its number, or -ENOMEM. A label that was given hides one that was found. */
static int find_series(struct batch_maker *maker, const struct pfl_stack_key *key)
{
    const struct perflet_profile *profile = maker->profile;
    struct pfl_buffer *set = &maker->set;
    set->size = 0;
    pfl_buffer_put(set, maker->labels, pfl_label_set_size(maker->labels));
    pfl_label_set_put(set, "comm", key->comm);
    pfl_label_set_each (name, pfl_profile_labels(profile, key))
        if (!*pfl_label_set_get(maker->labels, name))
            pfl_label_set_put(set, name, pfl_label_value(name));
    pfl_buffer_put(set, NULL, 1);
    if (set->failed)
        return -ENOMEM;

    const struct perflet_event *event = profile->summaries.items[key->event].event;
    pfl_row_put_string(&maker->row, pfl_attr_is_clock(event->attr) ? PFL_CPU_EVENT : event->name);
    pfl_row_put_labels(&maker->row, (const char *)set->bytes);
    int number = maker->row.failed
                     ? -ENOMEM
                     : pfl_pool_add(&maker->series, maker->row.bytes, maker->row.size);
    maker->row.size = 0;
    return number;
}

static int compare_entries(const void *left, const void *right)
{
    const struct series_entry *a = left;
    const struct series_entry *b = right;
    return a->series != b->series ? PFL_COMPARE(a->series, b->series)
                                  : PFL_COMPARE(a->stack, b->stack);
}

/* Sorted ids also compress better. */
static void merge_entries(struct batch_maker *maker)
{
    pfl_vector_sort(&maker->entries, compare_entries);
    size_t count = 0;
    pfl_vector_each (entry, &maker->entries) {
        struct series_entry *last = count ? &maker->entries.items[count - 1] : NULL;
        if (last && compare_entries(last, entry) == 0) {
            last->tally.samples += entry->tally.samples;
            last->tally.period += entry->tally.period;
        } else {
            maker->entries.items[count++] = *entry;
        }
    }
    maker->entries.count = count;
}

static void put_columns(struct pfl_buffer *out, const struct series_entry *entries, size_t count)
{
    pfl_buffer_uleb(out, count);
    for (size_t i = 0; i < count; i++)
        pfl_row_put_u64(out, entries[i].stack);
    pfl_buffer_uleb(out, count);
    for (size_t i = 0; i < count; i++)
        pfl_row_put_u32(out, (uint32_t)entries[i].tally.samples);
    pfl_buffer_uleb(out, count);
    for (size_t i = 0; i < count; i++)
        pfl_row_put_u64(out, entries[i].tally.period);
}

static void put_samples(struct batch_maker *maker)
{
    struct pfl_buffer *out = &maker->batch->tables[PFL_STORE_SAMPLES];
    const struct series_entry *entries = maker->entries.items;
    for (size_t first = 0, end = 0; first < maker->entries.count; first = end) {
        struct pfl_tally sum = {0};
        for (; end < maker->entries.count && entries[end].series == entries[first].series; end++) {
            sum.samples += entries[end].tally.samples;
            sum.period += entries[end].tally.period;
        }
        const struct pfl_pool_entry *series = &maker->series.entries.items[entries[first].series];
        pfl_buffer_put(out, series->bytes, series->size);
        pfl_row_put_u64(out, sum.samples);
        pfl_row_put_u64(out, sum.period);
        put_columns(out, entries + first, end - first);
    }
}

void pfl_store_batch_add_total(struct pfl_store_batch *batch, enum pfl_batch_total total,
                               const char *labels, struct pfl_tally tally)
{
    struct pfl_buffer *out = &batch->tables[PFL_STORE_SAMPLES];
    if (!tally.samples && !tally.period)
        return;
    pfl_row_put_string(out, pfl_batch_total_names[total]);
    pfl_row_put_labels(out, labels);
    pfl_row_put_u64(out, tally.samples);
    pfl_row_put_u64(out, tally.period);
    put_columns(out, NULL, 0);
}

static void put_totals(const struct batch_maker *maker)
{
    const struct perflet_profile *profile = maker->profile;
    const struct perflet_summary *summary = profile->summaries.items;
    const struct pfl_tally totals[] = {
        [PFL_TOTAL_CPU_TIME] = {1, profile->cpu_time.used},
        [PFL_TOTAL_UNSAMPLED] = {0, profile->cpu_time.unsampled},
        [PFL_TOTAL_USER_ONLY] = {summary->event->attr->exclude_kernel, 0},
        [PFL_TOTAL_LOST] = {summary->lost, 0},
        [PFL_TOTAL_DROPPED] = {summary->dropped, 0},
        [PFL_TOTAL_THROTTLED] = {summary->throttles, 0},
    };
    for (enum pfl_batch_total i = 0; i < PFL_COUNT(totals); i++)
        pfl_store_batch_add_total(maker->batch, i, maker->labels, totals[i]);
}

static int fill(struct batch_maker *maker)
{
    const struct perflet_profile *profile = maker->profile;
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        if (!profile->tallies.items[i].samples)
            continue;
        int series = find_series(maker, key);
        struct series_entry entry = {
            define_stack(maker, i),
            (uint32_t)series,
            {pfl_profile_wait_count(profile, i), profile->tallies.items[i].period}};
        if (series < 0 || !pfl_vector_push(&maker->entries, entry))
            return -ENOMEM;
    }
    merge_entries(maker);
    put_samples(maker);
    put_totals(maker);
    for (size_t i = 0; i < PFL_STORE_TABLES; i++)
        if (maker->batch->tables[i].failed)
            return -ENOMEM;
    return 0;
}

static uint32_t nearest_second(uint64_t time)
{
    return (uint32_t)((time + PFL_SECOND / 2) / PFL_SECOND);
}

int pfl_store_batch_make(struct pfl_store_batch *batch, const struct perflet_profile *profile,
                         const char *labels)
{
    uint64_t start = profile->wall_origin ?: pfl_wall_time() - profile->duration;
    batch->time = nearest_second(start);
    batch->duration = nearest_second(start + profile->duration) - batch->time;

    struct batch_maker maker = {.batch = batch, .profile = profile, .labels = labels};
    maker.frame_ids = calloc(profile->locations.count + 1, sizeof *maker.frame_ids);
    int result = maker.frame_ids ? fill(&maker) : -ENOMEM;
    free(maker.frame_ids);
    pfl_map_free(&maker.written);
    pfl_pool_free(&maker.series);
    pfl_vector_free(&maker.entries);
    pfl_buffer_free(&maker.row);
    pfl_buffer_free(&maker.set);
    return result;
}
