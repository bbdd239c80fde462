#include "recorder/drain.h"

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
    SETTLE_MS = 100,     /* between writes to the file */
    CPUS_PER_THREAD = 4, /* at least */
};

int pfl_drain_init(struct pfl_drain *drain, struct perflet_error *error)
{
    drain->stop_fd = eventfd(0, EFD_CLOEXEC);
    drain->stopped_fd = eventfd(0, EFD_CLOEXEC);
    if (drain->stop_fd < 0 || drain->stopped_fd < 0)
        return pfl_fail_errno(error, "cannot create an event descriptor");
    return 0;
}

void pfl_drain_free(struct pfl_drain *drain)
{
    pfl_drain_stop(drain, NULL);
    pfl_file_close(&drain->stop_fd);
    pfl_file_close(&drain->stopped_fd);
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

static int check(struct pfl_drain *drain, int result)
{
    if (result < 0)
        pfl_error_set_system(&drain->error, -result, "cannot write %s", drain->file_name);
    return result;
}

static int take_round(struct pfl_drain *drain, bool is_last)
{
    uint64_t began = pfl_now();
    const struct perflet_record *record;
    int result;
    while ((result = perflet_sampler_next(drain->sampler, &record, &drain->error)) > 0) {
        result = check(drain, pfl_pipeline_add(drain->pipeline, record));
        if (result < 0)
            return result;
        pfl_sampler_hold(drain->sampler, pfl_pipeline_holds_records(drain->pipeline));
    }
    if (result == 0)
        result = check(drain, pfl_pipeline_end_round(drain->pipeline, began, is_last));
    pfl_sampler_hold(drain->sampler, false);
    return result;
}

static uint64_t own_cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * PFL_SECOND + (uint64_t)time.tv_nsec;
}

/* A thread that is busy half of the time would not get through a burst. */
static void keep_up(struct pfl_drain *drain, uint64_t elapsed)
{
    if (pfl_batch_threads(&drain->pipeline->batch) >= drain->most_threads)
        return;
    uint64_t before = drain->cpu_time;
    drain->cpu_time = own_cpu_time();
    if (drain->cpu_time - before > elapsed / 2 && !pfl_pipeline_add_thread(drain->pipeline))
        drain->most_threads = 0;
}

/* False once the thread is to stop. */
static bool wait_for_records(struct pfl_drain *drain)
{
    struct pollfd watched[] = {{drain->stop_fd, POLLIN, 0},
                               {perflet_sampler_fd(drain->sampler), POLLIN, 0}};
    struct timespec delay = {.tv_nsec = (long)pfl_pace_delay(&drain->pipeline->pace)};
    ppoll(watched, PFL_COUNT(watched), &delay, NULL);
    if (watched[1].revents)
        perflet_sampler_wait(drain->sampler, 0);
    return !watched[0].revents;
}

static void *run(void *argument)
{
    struct pfl_drain *drain = argument;
    uint64_t settled = pfl_now();
    int result = 0;

    ask_for_short_slices();
    for (size_t count = 1; count < drain->threads && pfl_pipeline_add_thread(drain->pipeline);
         count++)
        ;
    drain->most_threads =
        drain->threads ? 0 : (size_t)sysconf(_SC_NPROCESSORS_ONLN) / CPUS_PER_THREAD;
    while (result == 0 && wait_for_records(drain)) {
        result = take_round(drain, false);
        uint64_t now = pfl_now();
        if (result == 0 && now - settled >= SETTLE_MS * PFL_MILLISECOND) {
            keep_up(drain, now - settled);
            settled = now;
            result = check(drain, pfl_pipeline_settle(drain->pipeline));
        }
    }
    perflet_sampler_stop(drain->sampler);
    drain->result = result < 0 ? result : take_round(drain, true);
    if (drain->result < 0)
        eventfd_write(drain->stopped_fd, 1);
    return NULL;
}

int pfl_drain_start(struct pfl_drain *drain, struct perflet_error *error)
{
    int result = pfl_thread_start(&drain->thread, run, drain);
    if (result < 0)
        pfl_error_set_system(error, -result, "cannot start the recording thread");
    drain->running = result == 0;
    return result;
}

int pfl_drain_stop(struct pfl_drain *drain, struct perflet_error *error)
{
    if (drain->running) {
        eventfd_write(drain->stop_fd, 1);
        pthread_join(drain->thread, NULL);
        drain->running = false;
    }
    if (drain->result < 0 && error)
        *error = drain->error;
    return drain->result;
}
