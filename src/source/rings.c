#include "source/rings.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/thread.h"
#include "ring/sampler.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SETTLE_MS = 100,        /* between writes to the file */
    CPUS_PER_THREAD = 4,    /* at least */
    MEASURING_SHARE = 5000, /* one part in so many of the time goes to measuring CPU time */
};

int pfl_ring_source_init(struct pfl_ring_source *source, struct perflet_error *error)
{
    pthread_mutex_init(&source->lock, NULL);
    source->stop_fd = eventfd(0, EFD_CLOEXEC);
    source->stopped_fd = eventfd(0, EFD_CLOEXEC);
    if (source->stop_fd < 0 || source->stopped_fd < 0)
        return pfl_fail_errno(error, "cannot create an event descriptor");
    return 0;
}

void pfl_ring_source_free(struct pfl_ring_source *source)
{
    pfl_ring_source_stop(source, NULL);
    pfl_file_close(&source->stop_fd);
    pfl_file_close(&source->stopped_fd);
}

/*
 * From Linux 6.12 on, a thread that asks for short time slices runs sooner after it wakes, at no
 * higher priority. With all CPUs busy, that keeps the live stacks fresh. Older kernels ignore it.
 */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = {0};
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) < 0 || attr.policy != SCHED_OTHER)
        return;
    attr.runtime = PFL_MILLISECOND / 10;
    syscall(SYS_sched_setattr, 0, &attr, 0);
}

static int check(struct pfl_ring_source *source, int result)
{
    if (result < 0)
        pfl_error_set_system(&source->error, -result, "cannot write %s", source->file_name);
    return result;
}

/* Backwards: a tracepoint can take milliseconds to wake, in which the others would fill the rings.
 */
static int rest_triggers(struct pfl_ring_source *source)
{
    for (size_t i = source->pipeline->derivation_count; i-- > 0;) {
        struct pfl_derivation *derivation = &source->pipeline->derivations[i];
        if (derivation->wants_rest == (derivation->rested_at > derivation->woke_at))
            continue;
        uint64_t before = pfl_now();
        int result =
            pfl_sampler_rest_event(source->sampler, derivation->event, derivation->wants_rest);
        if (result < 0) {
            pfl_error_set_system(&source->error, -result, "cannot switch the event of %s",
                                 derivation->kind->name);
            return result;
        }
        if (derivation->wants_rest)
            derivation->rested_at = PFL_MAX(before, derivation->woke_at + 1);
        else
            derivation->woke_at = pfl_now();
    }
    return 0;
}

static int take_round(struct pfl_ring_source *source, bool is_last)
{
    uint64_t began = pfl_now();
    const struct perflet_record *record;
    int result;
    while ((result = perflet_sampler_next(source->sampler, &record, &source->error)) > 0) {
        source->lost += record->type == PERF_RECORD_LOST ? record->lost.lost : 0;
        source->dropped += record->type == PERF_RECORD_LOST_SAMPLES ? record->lost.lost : 0;
        source->latest = PFL_MAX(source->latest, record->time);
        result = check(source, pfl_pipeline_take(source->pipeline, record));
        if (result < 0)
            return result;
        pfl_sampler_hold(source->sampler, pfl_pipeline_holds_records(source->pipeline));
    }
    if (result == 0)
        result = check(source, pfl_pipeline_end_round(source->pipeline, began, is_last));
    pfl_sampler_hold(source->sampler, false);
    return result < 0 || is_last ? result : rest_triggers(source);
}

static uint64_t own_cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * PFL_SECOND + (uint64_t)time.tv_nsec;
}

/* A thread that is busy half of the time would not get through a burst. */
static void keep_up(struct pfl_ring_source *source, uint64_t elapsed)
{
    if (pfl_batch_threads(&source->pipeline->batch) >= source->most_threads)
        return;
    uint64_t before = source->cpu_time;
    source->cpu_time = own_cpu_time();
    if (source->cpu_time - before > elapsed / 2 && !pfl_pipeline_add_thread(source->pipeline))
        source->most_threads = 0;
}

static void keep_cpu_time(struct pfl_ring_source *source,
                          const struct perflet_sampler_totals *totals)
{
    pthread_mutex_lock(&source->lock);
    source->measured =
        (struct pfl_cpu_time){totals->cpu_time, totals->unsampled_time, totals->unsampled_cause};
    pthread_mutex_unlock(&source->lock);
}

/* It reads every descriptor, of which a process with many threads has thousands. */
static void measure_cpu_time(struct pfl_ring_source *source, uint64_t now)
{
    if (!source->watches_cpu_time || now < source->next_measurement)
        return;
    uint64_t before = own_cpu_time();
    keep_cpu_time(source, perflet_sampler_totals(source->sampler));
    uint64_t cost = own_cpu_time() - before;
    source->next_measurement = now + PFL_MAX(PFL_SECOND, cost * MEASURING_SHARE);
}

/* Unsampled time can shrink, as when a period that was under way gets its sample. */
struct pfl_cpu_time pfl_ring_source_take_cpu_time(struct pfl_ring_source *source)
{
    pthread_mutex_lock(&source->lock);
    struct pfl_cpu_time part = source->measured;
    part.used -= PFL_MIN(part.used, source->taken.used);
    part.unsampled -= PFL_MIN(part.unsampled, source->taken.unsampled);
    source->taken.used += part.used;
    source->taken.unsampled += part.unsampled;
    pthread_mutex_unlock(&source->lock);
    return part;
}

/* False once the thread is to stop. */
static bool wait_for_records(struct pfl_ring_source *source)
{
    struct pollfd watched[] = {{source->stop_fd, POLLIN, 0},
                               {perflet_sampler_fd(source->sampler), POLLIN, 0}};
    struct timespec delay = {.tv_nsec = (long)pfl_pace_delay(&source->pace)};
    ppoll(watched, PFL_COUNT(watched), &delay, NULL);
    if (watched[1].revents)
        perflet_sampler_wait(source->sampler, 0);
    return !watched[0].revents;
}

/* The kernel tells of a loss only with the ring's next record, which may never come. */
static int add_untold(struct pfl_ring_source *source, uint32_t type, uint64_t all, uint64_t told)
{
    struct perflet_record rest = {.type = type, .time = source->latest};
    rest.id = perflet_sampler_event(source->sampler, 0)->ids[0];
    rest.lost = (struct perflet_lost){rest.id, all - told};
    return all > told ? pfl_pipeline_take_made_up(source->pipeline, &rest) : 0;
}

static int finish(struct pfl_ring_source *source)
{
    int result = take_round(source, true);
    if (result < 0)
        return result;
    const struct perflet_sampler_totals *totals = perflet_sampler_totals(source->sampler);
    keep_cpu_time(source, totals);
    result = add_untold(source, PERF_RECORD_LOST, totals->lost, source->lost);
    if (result == 0)
        result = add_untold(source, PERF_RECORD_LOST_SAMPLES, totals->dropped, source->dropped);
    return check(source, result < 0 ? result : pfl_pipeline_settle(source->pipeline, true));
}

static void *run(void *argument)
{
    struct pfl_ring_source *source = argument;
    uint64_t settled = pfl_now();
    int result = 0;

    ask_for_short_slices();
    for (size_t count = 1; count < source->threads && pfl_pipeline_add_thread(source->pipeline);
         count++)
        ;
    source->most_threads =
        source->threads ? 0 : (size_t)sysconf(_SC_NPROCESSORS_ONLN) / CPUS_PER_THREAD;
    while (result == 0 && wait_for_records(source)) {
        result = take_round(source, false);
        uint64_t now = pfl_now();
        if (result == 0 && now - settled >= SETTLE_MS * PFL_MILLISECOND) {
            keep_up(source, now - settled);
            measure_cpu_time(source, now);
            settled = now;
            result = check(source, pfl_pipeline_settle(source->pipeline, false));
        }
    }
    perflet_sampler_stop(source->sampler);
    source->result = result < 0 ? result : finish(source);
    if (source->result < 0) {
        __atomic_store_n(&source->has_failed, true, __ATOMIC_RELAXED);
        eventfd_write(source->stopped_fd, 1);
    }
    return NULL;
}

int pfl_ring_source_start(struct pfl_ring_source *source, struct perflet_error *error)
{
    struct pfl_pipeline *pipeline = source->pipeline;
    pfl_pace_init(&source->pace, pipeline);
    pipeline->languages.copier.sampler = source->sampler;
    if (pfl_pipeline_add_sink(pipeline, &source->pace.sink) < 0 ||
        pfl_sampler_report_gaps(source->sampler) < 0)
        return pfl_fail_memory(error);
    int result = pfl_thread_start(&source->thread, run, source);
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot start the recording thread");
    source->running = result == 0;
    return result;
}

int pfl_ring_source_stop(struct pfl_ring_source *source, struct perflet_error *error)
{
    if (source->running) {
        eventfd_write(source->stop_fd, 1);
        pthread_join(source->thread, NULL);
        source->running = false;
    }
    if (source->result < 0 && error)
        *error = source->error;
    return source->result;
}
