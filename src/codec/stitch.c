#include "codec/stitch.h"

#include <errno.h>

/* A copy of a sample, or of a chain. */
struct pfl_held {
    struct pfl_list by_age;
    struct pfl_list in_queue; /* its thread's waiting samples, or the ready ones */
    struct stitched_thread *thread;
    const struct pfl_held *answer; /* of a ready sample */
    uint64_t cookie;
    size_t size;
    uint64_t words[];
};

struct stitched_thread {
    uint32_t tid;
    struct pfl_list waiting;     /* they all have one cookie */
    struct pfl_held *last_chain; /* a sample can come after its answer */
};

enum {
    OVERHEAD =
        sizeof(struct pfl_held) + sizeof(struct stitched_thread) + 4 * sizeof(struct pfl_map_slot),
};

void pfl_stitcher_init(struct pfl_stitcher *stitcher, struct pfl_demux *demux, size_t most_bytes,
                       size_t most_frames)
{
    stitcher->demux = demux;
    stitcher->most_bytes = most_bytes;
    stitcher->most_frames = most_frames;
    stitcher->bytes = 0;
    stitcher->threads = (struct pfl_map){0};
    stitcher->given = NULL;
    pfl_list_init(&stitcher->by_age);
    pfl_list_init(&stitcher->ready);
}

static void stop_holding(struct pfl_stitcher *stitcher, struct pfl_held *held)
{
    pfl_list_remove(&held->by_age);
    stitcher->bytes -= held->size + OVERHEAD;
}

static void make_ready(struct pfl_stitcher *stitcher, struct pfl_held *sample,
                       const struct pfl_held *answer)
{
    stop_holding(stitcher, sample);
    pfl_list_remove(&sample->in_queue);
    pfl_list_append(&stitcher->ready, &sample->in_queue);
    sample->answer = answer;
}

static void release_waiting(struct pfl_stitcher *stitcher, struct stitched_thread *thread,
                            const struct pfl_held *answer)
{
    while (!pfl_list_is_empty(&thread->waiting))
        make_ready(stitcher, pfl_list_first(&thread->waiting, struct pfl_held, in_queue), answer);
}

static void drop_chain(struct pfl_stitcher *stitcher, struct stitched_thread *thread)
{
    if (thread->last_chain)
        stop_holding(stitcher, thread->last_chain);
    free(thread->last_chain);
    thread->last_chain = NULL;
}

static void forget_if_idle(struct pfl_stitcher *stitcher, struct stitched_thread *thread)
{
    if (!thread->last_chain && pfl_list_is_empty(&thread->waiting)) {
        pfl_map_remove(&stitcher->threads, thread->tid);
        free(thread);
    }
}

static void evict_oldest(struct pfl_stitcher *stitcher)
{
    struct pfl_held *oldest = pfl_list_first(&stitcher->by_age, struct pfl_held, by_age);
    struct stitched_thread *thread = oldest->thread;
    if (oldest == thread->last_chain)
        drop_chain(stitcher, thread);
    else
        make_ready(stitcher, oldest, NULL);
    forget_if_idle(stitcher, thread);
}

bool pfl_stitcher_flush(struct pfl_stitcher *stitcher)
{
    while (!pfl_list_is_empty(&stitcher->by_age))
        evict_oldest(stitcher); // NOLINT(clang-analyzer-unix.Malloc): it unlinks what it frees
    return !pfl_list_is_empty(&stitcher->ready);
}

void pfl_stitcher_free(struct pfl_stitcher *stitcher)
{
    pfl_stitcher_flush(stitcher);
    for (struct pfl_held *held;
         (held = pfl_list_first(&stitcher->ready, struct pfl_held, in_queue));) {
        pfl_list_remove(&held->in_queue);
        free(held);
    }
    free(stitcher->given);
    pfl_map_free(&stitcher->threads);
}

/* Eviction comes first, so it cannot free a chain that a sample has just been promised. */
static struct pfl_held *hold(struct pfl_stitcher *stitcher, uint32_t tid, uint64_t cookie,
                             const void *bytes, size_t size)
{
    while (stitcher->bytes && stitcher->bytes + size + OVERHEAD > stitcher->most_bytes)
        evict_oldest(stitcher);

    struct stitched_thread *thread = pfl_map_get_pointer(&stitcher->threads, tid);
    struct stitched_thread *added = thread ? NULL : calloc(1, sizeof *added);
    struct pfl_held *held = malloc(sizeof *held + size);
    if (!held || (!thread && (!added || !pfl_map_set_pointer(&stitcher->threads, tid, added)))) {
        free(added);
        free(held);
        return NULL;
    }
    if (!thread) {
        thread = added;
        thread->tid = tid;
        pfl_list_init(&thread->waiting);
    }
    *held = (struct pfl_held){.thread = thread, .cookie = cookie, .size = size};
    if (size)
        memcpy(held->words, bytes, size);
    pfl_list_append(&stitcher->by_age, &held->by_age);
    stitcher->bytes += size + OVERHEAD;
    return held;
}

/* A thread that has entered the kernel again will never answer for the time before. */
static void give_up_other_cookies(struct pfl_stitcher *stitcher, const struct pfl_held *held)
{
    const struct pfl_held *first =
        pfl_list_first(&held->thread->waiting, struct pfl_held, in_queue);
    if (first && first->cookie != held->cookie)
        release_waiting(stitcher, held->thread, NULL);
}

static int add_sample(struct pfl_stitcher *stitcher, const struct perflet_record *record)
{
    struct perflet_callchain chain = record->sample.callchain;
    if (chain.nr < 2 || chain.ips[chain.nr - 2] != PERFLET_CONTEXT_USER_DEFERRED)
        return 0;
    struct pfl_held *sample = hold(stitcher, record->tid, chain.ips[chain.nr - 1],
                                   record->bytes.data, (size_t)record->bytes.size);
    if (!sample)
        return -ENOMEM;

    const struct pfl_held *last = sample->thread->last_chain;
    bool is_answered = last && last->cookie == sample->cookie;
    if (!is_answered)
        give_up_other_cookies(stitcher, sample);
    pfl_list_append(&sample->thread->waiting, &sample->in_queue);
    if (is_answered)
        make_ready(stitcher, sample, last);
    return 1;
}

static int add_chain(struct pfl_stitcher *stitcher, const struct perflet_record *record)
{
    const struct perflet_deferred *deferred = &record->deferred;
    struct pfl_held *chain = hold(stitcher, record->tid, deferred->cookie, deferred->callchain.ips,
                                  (size_t)deferred->callchain.nr * 8);
    if (!chain)
        return -ENOMEM;
    drop_chain(stitcher, chain->thread);
    chain->thread->last_chain = chain;
    give_up_other_cookies(stitcher, chain);
    release_waiting(stitcher, chain->thread, chain);
    return 1;
}

int pfl_stitcher_add(struct pfl_stitcher *stitcher, const struct perflet_record *record)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return add_sample(stitcher, record);
    if (record->type == PERFLET_RECORD_CALLCHAIN_DEFERRED)
        return add_chain(stitcher, record);

    struct stitched_thread *thread = record->type == PERF_RECORD_EXIT
                                         ? pfl_map_get_pointer(&stitcher->threads, record->task.tid)
                                         : NULL;
    if (thread) {
        release_waiting(stitcher, thread, NULL);
        drop_chain(stitcher, thread);
        forget_if_idle(stitcher, thread);
    }
    return 0;
}

static void join(struct pfl_stitcher *stitcher, const struct pfl_held *answer,
                 struct perflet_sample *sample)
{
    size_t count = (size_t)sample->callchain.nr - 2; /* the marker and the cookie go */
    size_t frames = 0;
    for (size_t i = 0; i < count; i++) {
        stitcher->entries[i] = sample->callchain.ips[i];
        frames += stitcher->entries[i] < (uint64_t)PERF_CONTEXT_MAX;
    }
    for (size_t i = 0; answer && i < answer->size / 8 && frames < stitcher->most_frames;
         i++, frames++) {
        if (i == 0)
            stitcher->entries[count++] = (uint64_t)PERF_CONTEXT_USER;
        stitcher->entries[count++] = answer->words[i];
    }
    sample->callchain = (struct perflet_callchain){count, stitcher->entries};
    sample->deferral = answer ? PERFLET_DEFERRAL_STITCHED : PERFLET_DEFERRAL_UNANSWERED;
}

int pfl_stitcher_next(struct pfl_stitcher *stitcher, struct perflet_record **record,
                      struct perflet_error *error)
{
    free(stitcher->given);
    struct pfl_held *sample = stitcher->given =
        pfl_list_first(&stitcher->ready, struct pfl_held, in_queue);
    if (!sample)
        return 0;
    pfl_list_remove(&sample->in_queue);
    int result = pfl_demux_decode(stitcher->demux, (const void *)sample->words, record, error);
    if (result < 0)
        return result;
    join(stitcher, sample->answer, &(*record)->sample);
    return 1;
}
