#include "recorder/long_waits.h"

#include <errno.h>

static void forget(struct pfl_long_waits *waits, uint32_t tid)
{
    pfl_map_remove(&waits->starts, tid);
    pfl_map_remove(&waits->ends, tid);
}

int pfl_long_waits_take(struct pfl_long_waits *waits, const struct perflet_record *record,
                        const struct pfl_sample *sample, struct pfl_long_wait *over)
{
    *over = (struct pfl_long_wait){0};
    if (record->type == PERF_RECORD_EXIT)
        forget(waits, record->task.tid);
    if (record->type != PERF_RECORD_SAMPLE)
        return 0;

    struct pfl_long_wait last = {pfl_map_get(&waits->starts, record->tid),
                                 pfl_map_get(&waits->ends, record->tid)};
    bool is_one_wait = sample->status.wait && !sample->status.more_waits &&
                       sample->status.truncation != PERFLET_TRUNCATION_RECORDS_LOST &&
                       sample->period < record->time;
    uint64_t start = record->time - sample->period;
    if (is_one_wait && start == last.end)
        return pfl_map_set(&waits->ends, record->tid, record->time) ? 0 : -ENOMEM;
    if (record->time < last.end)
        return 0;

    if (last.end - last.start >= waits->least)
        *over = last;
    forget(waits, record->tid);
    return !is_one_wait || (pfl_map_set(&waits->starts, record->tid, start) &&
                            pfl_map_set(&waits->ends, record->tid, record->time))
               ? 0
               : -ENOMEM;
}

void pfl_long_waits_free(struct pfl_long_waits *waits)
{
    pfl_map_free(&waits->starts);
    pfl_map_free(&waits->ends);
}
