#include "profile/live.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/builder.h"
#include "profile/live_names.h"

#include <pthread.h>

enum {
    LARGEST_INBOX = 128 << 20, /* samples beyond it are lost, until the next snapshot */
};

struct pfl_live {
    pthread_mutex_t lock; /* for these two */
    struct pfl_buffer inbox;
    uint64_t dropped;

    struct perflet_profile *profile; /* its times are the clock's own */
    struct pfl_demux demux;
    struct pfl_tasks tasks;
    struct pfl_live_names names;
    struct pfl_builder builder;
};

int pfl_live_open(const struct perflet_event *events, size_t count, const char *debug_directories,
                  struct pfl_live **opened)
{
    struct pfl_live *live = calloc(1, sizeof *live);
    struct perflet_profile *profile = live ? calloc(1, sizeof *profile) : NULL;
    *opened = NULL;
    if (!profile) {
        free(live);
        return -ENOMEM;
    }
    pthread_mutex_init(&live->lock, NULL);
    live->profile = live->builder.profile = profile;
    live->tasks.binaries = &profile->binaries;
    profile->until = UINT64_MAX;

    int result = pfl_binaries_set_debug_directories(&profile->binaries, debug_directories);
    for (size_t i = 0; result == 0 && i < count; i++)
        result = pfl_vector_push(&profile->summaries, (struct perflet_summary){.event = &events[i]})
                     ? pfl_demux_add(&live->demux, &events[i], NULL)
                     : -ENOMEM;
    if (result < 0)
        pfl_live_close(live);
    else
        *opened = live;
    return result;
}

void pfl_live_close(struct pfl_live *live)
{
    if (!live)
        return;
    pfl_builder_free(&live->builder);
    pfl_live_names_free(&live->names);
    pfl_tasks_free(&live->tasks);
    pfl_demux_free(&live->demux);
    perflet_profile_close(live->profile);
    pfl_buffer_free(&live->inbox);
    pthread_mutex_destroy(&live->lock);
    free(live);
}

int pfl_live_put(struct pfl_live *live, const struct perf_event_header *record)
{
    pthread_mutex_lock(&live->lock);
    if (record->type == PERF_RECORD_SAMPLE && live->inbox.size > LARGEST_INBOX)
        live->dropped++;
    else
        pfl_buffer_put(&live->inbox, record, record->size);
    int result = live->inbox.failed ? -ENOMEM : 0;
    pthread_mutex_unlock(&live->lock);
    return result;
}

static int add_sample(struct pfl_live *live, const struct perflet_record *record)
{
    const struct perf_event_attr *attr = live->profile->summaries.items[record->event].event->attr;
    bool has_period = attr->sample_type & PERF_SAMPLE_PERIOD;
    struct pfl_replayed sample = {
        .record = record,
        .thread = pfl_tasks_thread(&live->tasks, record->pid, record->tid),
        .chain = record->sample.callchain,
        .period = has_period ? record->sample.period : attr->sample_period,
    };
    pfl_status_unpack(&record->sample, &sample.status);
    return sample.thread ? pfl_builder_add(&live->builder, &sample, record->time) : -ENOMEM;
}

/* Opens its binary while the process may still lead to it. */
static int add_mapping(struct pfl_live *live, struct perflet_mmap mapping)
{
    struct pfl_binaries *binaries = &live->profile->binaries;
    if (pfl_text_starts_with(mapping.filename, PFL_KERNEL_MAPPING))
        live->profile->kernel_text = mapping.pgoff;
    if (mapping.pid == UINT32_MAX)
        return 0;
    struct pfl_binary *binary = pfl_binaries_get_mapped(binaries, &mapping);
    if (!binary || binary->image)
        return binary ? 0 : -ENOMEM;
    pfl_live_names_drop(&live->names, binary);
    return pfl_binaries_capture(binaries, &mapping) ? 0 : -ENOMEM;
}

static int add_loss(struct perflet_profile *profile, uint64_t time, uint64_t count)
{
    return !count || pfl_vector_push(&profile->losses, (struct pfl_loss){time, count}) ? 0
                                                                                       : -ENOMEM;
}

static int add_record(struct pfl_live *live, const struct perflet_record *record, uint64_t since)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return record->time >= since ? add_sample(live, record) : 0;
    if (record->type == PERF_RECORD_LOST)
        return add_loss(live->profile, record->time, record->lost.lost);
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    int result = is_mapping ? add_mapping(live, record->mmap) : 0;
    return result < 0 ? result : pfl_tasks_apply(&live->tasks, record);
}

static int empty_inbox(struct pfl_live *live, uint64_t since, struct perflet_error *error)
{
    pthread_mutex_lock(&live->lock);
    struct pfl_buffer inbox = live->inbox;
    int result = add_loss(live->profile, pfl_now(), live->dropped);
    live->inbox = (struct pfl_buffer){0};
    live->dropped = 0;
    pthread_mutex_unlock(&live->lock);

    for (size_t at = 0; result == 0 && at < inbox.size;) {
        const struct perf_event_header *header = (const void *)(inbox.bytes + at);
        struct perflet_record *record;
        at += header->size;
        result = pfl_demux_decode(&live->demux, header, &record, error);
        if (result >= 0)
            result = add_record(live, record, since);
    }
    pfl_buffer_free(&inbox);
    return result;
}

static void count_losses(struct perflet_profile *profile, uint64_t since)
{
    size_t kept = 0;
    pfl_vector_each (loss, &profile->losses) {
        if (loss->time < since)
            continue;
        profile->losses.items[kept++] = *loss;
        pfl_vector_each (summary, &profile->summaries)
            summary->lost += loss->count;
    }
    profile->losses.count = kept;
}

int pfl_live_snapshot(struct pfl_live *live, uint64_t window, uint32_t flags,
                      struct perflet_profile **taken, struct perflet_error *error)
{
    struct perflet_profile *profile = live->profile;
    uint64_t now = pfl_now();
    uint64_t since = now - PFL_MIN(window, now);
    if (flags & ~(uint32_t)(PERFLET_PROFILE_NO_INLINE | PERFLET_PROFILE_EXACT))
        return pfl_fail(error, EINVAL, "a snapshot cannot have the profile flags %#x", flags);

    profile->flags = flags | PERFLET_PROFILE_TIMES; /* to know what to forget */
    int result = pfl_builder_forget(&live->builder, since);
    if (result == 0)
        result = empty_inbox(live, since, error);
    if (result == 0)
        result = pfl_live_names_update(&live->names, profile);
    if (result == 0)
        result = pfl_profile_make_room(profile);
    count_losses(profile, since);
    profile->flags = flags;
    *taken = result == 0 ? profile : NULL;
    return result == -ENOMEM ? pfl_fail_memory(error) : result;
}
