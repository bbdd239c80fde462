#include "query/sample_walk.h"

#include "base/error.h"
#include "base/text.h"

#include <strings.h>

/* "cycles" also stands for "cycles:u" and "cpu_core/cycles/", unless an event has just that name.
 */
static int choose_events(struct pfl_sample_walk *walk)
{
    const char *wanted = walk->options.event;
    const struct perflet_event *events = walk->reader->events.items;
    size_t count = walk->reader->events.count;
    walk->is_chosen = pfl_arena_allocate(&walk->arena, count + 1);
    if (!walk->is_chosen)
        return pfl_fail_memory(walk->error);

    bool has_exact = false;
    for (size_t i = 0; wanted && i < count; i++)
        has_exact |= strcasecmp(events[i].name, wanted) == 0;
    bool has_any = !wanted;
    for (size_t i = 0; i < count; i++) {
        walk->is_chosen[i] = !wanted || (has_exact ? strcasecmp(events[i].name, wanted) == 0
                                                   : strcasestr(events[i].name, wanted) != NULL);
        has_any |= walk->is_chosen[i];
    }
    return has_any
               ? 0
               : pfl_fail(walk->error, ENOENT, "%s has no event '%s'", walk->reader->name, wanted);
}

static int read_filters(struct pfl_sample_walk *walk)
{
    const struct perflet_report_options *options = &walk->options;
    if (options->focus || options->ignore || options->keys)
        return pfl_fail(walk->error, EINVAL,
                        "this report has no stacks to filter and no keys to sort by");
    if (!pfl_word_list_split(&walk->comms, &walk->arena, options->comms) ||
        !pfl_word_list_split(&walk->binaries, &walk->arena, options->binaries) ||
        !pfl_word_list_split(&walk->symbols, &walk->arena, options->symbols))
        return pfl_fail_memory(walk->error);
    return pfl_word_list_read_ids(&walk->pids, &walk->arena, options->pids, walk->error)
               ?: pfl_word_list_read_ids(&walk->tids, &walk->arena, options->tids, walk->error);
}

int pfl_sample_walk_open(struct pfl_sample_walk *walk, const char *path)
{
    struct perflet_samples_options options = {
        .size = sizeof options,
        .flags = PERFLET_SAMPLES_NO_STACKS | PERFLET_SAMPLES_ALL_RECORDS,
        .debug_directories = walk->reading.debug_directories,
        .root_directory = walk->reading.root_directory,
    };
    int result = read_filters(walk);
    if (result == 0)
        result = perflet_reader_open(path, &walk->reader, walk->error);
    if (result == 0)
        result = perflet_samples_open(walk->reader, &options, &walk->samples, walk->error);
    return result < 0 ? result : choose_events(walk);
}

void pfl_sample_walk_free(struct pfl_sample_walk *walk)
{
    perflet_samples_close(walk->samples);
    perflet_reader_close(walk->reader);
    pfl_notices_free(&walk->notices);
    pfl_map_free(&walk->pids);
    pfl_map_free(&walk->tids);
    pfl_vector_free(&walk->comms);
    pfl_vector_free(&walk->binaries);
    pfl_vector_free(&walk->symbols);
    pfl_arena_free(&walk->arena);
}

bool pfl_sample_walk_narrow(struct pfl_sample_walk *walk,
                            bool (*suits)(const struct perflet_event *event))
{
    const struct perflet_event *events = walk->reader->events.items;
    bool has_any = false;
    for (size_t i = 0; i < walk->reader->events.count; i++)
        has_any |= walk->is_chosen[i] && suits(&events[i]);
    for (size_t i = 0; has_any && i < walk->reader->events.count; i++)
        walk->is_chosen[i] &= suits(&events[i]);
    return has_any;
}

/* A limit is a time since the origin, or else a timestamp. */
static uint64_t timestamp_of(const struct pfl_sample_walk *walk, uint64_t limit)
{
    return limit >= walk->origin ? limit : walk->origin + limit;
}

static bool passes(const struct pfl_sample_walk *walk, const struct perflet_named_sample *sample)
{
    const struct perflet_record *record = sample->record;
    uint64_t from = walk->reading.from;
    uint64_t until = walk->reading.until;
    return walk->is_chosen[record->event] && (!from || record->time >= timestamp_of(walk, from)) &&
           (!until || record->time <= timestamp_of(walk, until)) &&
           (!walk->pids.count || pfl_map_get(&walk->pids, record->pid)) &&
           (!walk->tids.count || pfl_map_get(&walk->tids, record->tid)) &&
           pfl_word_list_has_comm(&walk->comms, sample->comm);
}

int pfl_sample_walk_next(struct pfl_sample_walk *walk, const struct perflet_named_sample **sample)
{
    int result;
    while ((result = perflet_samples_next(walk->samples, sample, walk->error)) > 0) {
        const struct perflet_record *record = (*sample)->record;
        walk->origin = walk->origin ?: record->time;

        /* The members of a group that a leader's sample has counts of did not sample themselves. */
        if (record->type != PERF_RECORD_SAMPLE ||
            (record == walk->samples->named.taken.record && passes(walk, *sample)))
            break;
    }
    return result;
}

const struct perflet_place *pfl_sample_walk_place(struct pfl_sample_walk *walk, uint64_t address)
{
    const struct perflet_place *place = NULL;
    perflet_samples_locate(walk->samples, address, &place, NULL);
    return place;
}

bool pfl_sample_walk_accepts(const struct pfl_sample_walk *walk, const struct perflet_place *place)
{
    const struct perflet_frame *frame = place->frame;
    uint32_t hiding =
        frame->flags & PERFLET_FRAME_KERNEL ? PERFLET_REPORT_NO_KERNEL : PERFLET_REPORT_NO_USER;
    return !(walk->options.flags & hiding) &&
           (!walk->binaries.count ||
            pfl_word_list_has(&walk->binaries, place->binary, pfl_text_base_name(frame->binary))) &&
           pfl_word_list_has(&walk->symbols, frame->function, pfl_frame_outermost(frame)->function);
}
