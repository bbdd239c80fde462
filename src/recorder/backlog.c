#include "recorder/backlog.h"

#include "base/clock.h"
#include "tracker/snapshot.h"
#include "tracker/span_rings.h"

#include <errno.h>

#define ROUND (200 * PFL_MILLISECOND) /* longer than any record comes late */

int pfl_backlog_add(struct pfl_backlog *backlog, struct pfl_queued *item)
{
    pfl_queued_list *items = &backlog->items;
    if (backlog->first > items->count / 2) {
        items->count -= backlog->first;
        memmove(items->items, items->items + backlog->first,
                items->count * sizeof(struct pfl_queued *));
        backlog->first = 0;
    }
    if (!pfl_vector_push(items, item)) {
        pfl_queued_free(item);
        return -ENOMEM;
    }
    backlog->bytes += item->size;
    return 0;
}

static bool is_lasting(const struct perflet_record *record)
{
    return (record->type == PERF_RECORD_KSYMBOL && !pfl_record_is_span(record)) ||
           (record->type == PERF_RECORD_MMAP &&
            (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL);
}

/* Takes over the item. */
static int move_to_past(struct pfl_backlog *backlog, struct pfl_queued *item)
{
    struct perflet_record *record = NULL;
    int result = item->sample.comm ? 0 : pfl_queue_sink_unpack(backlog->queue, item, &record);
    if (result == 0 && record && is_lasting(record)) {
        if (pfl_vector_push(&backlog->lasting, item))
            return 0;
        result = -ENOMEM;
    } else if (result == 0 && record) {
        backlog->past.trusts_mappings = true;
        result = pfl_tracker_apply(&backlog->past, record);
        pfl_binaries_evict(&backlog->past.binaries);
    }
    pfl_queued_free(item);
    return result;
}

int pfl_backlog_trim(struct pfl_backlog *backlog, uint64_t time)
{
    int result = 0;
    while (result == 0 && backlog->first < backlog->items.count) {
        struct pfl_queued *item = backlog->items.items[backlog->first];
        if (item->time >= time && backlog->bytes <= PFL_LARGEST_BACKLOG)
            break;
        if (item->time >= time)
            backlog->cut_short_at = item->time;
        backlog->first++;
        backlog->bytes -= item->size;
        result = move_to_past(backlog, item);
    }
    return result;
}

static int write_past(struct pfl_backlog *backlog, struct pfl_part *part)
{
    pfl_vector_each (item, &backlog->lasting) {
        struct perflet_record *record;
        int result = pfl_queue_sink_unpack(backlog->queue, *item, &record);
        if (result < 0)
            return result;
        record->time = 0;
        result = pfl_part_add_made_up(part, record);
        if (result < 0)
            return result;
    }
    return pfl_tracker_snapshot(&backlog->past, pfl_part_add_made_up, part);
}

int pfl_backlog_write(struct pfl_backlog *backlog, struct pfl_part *part)
{
    int result = write_past(backlog, part);
    uint64_t round_end = 0;
    for (size_t i = backlog->first; result == 0 && i < backlog->items.count; i++) {
        struct pfl_queued *item = backlog->items.items[i];
        struct perflet_record *record;
        if (item->time > round_end) {
            round_end = item->time + ROUND;
            result = pfl_part_end_round(part);
        }
        if (result == 0)
            result = pfl_queue_sink_unpack(backlog->queue, item, &record);
        if (result == 0)
            result = pfl_part_add(part, item, record);
    }
    return result;
}

void pfl_backlog_free(struct pfl_backlog *backlog)
{
    while (backlog->first < backlog->items.count)
        pfl_queued_free(backlog->items.items[backlog->first++]);
    pfl_vector_each (item, &backlog->lasting)
        pfl_queued_free(*item);
    pfl_vector_free(&backlog->items);
    pfl_vector_free(&backlog->lasting);
    pfl_tracker_free(&backlog->past);
}
