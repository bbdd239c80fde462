#include "recorder/saver.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/thread.h"
#include "recorder/backlog.h"
#include "recorder/long_waits.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define NEVER UINT64_MAX

enum {
    LOOK_MS = 50, /* the queue wakes nobody while it is empty, but time goes on */
};

enum save_reason {
    BY_REQUEST,
    BY_WAIT,
    BY_PROGRAM,
    BY_TIME,
    BY_SIZE,
    AT_THE_END,
};

struct pfl_saver {
    struct perflet_recorder_options options; /* its path is a copy, and other strings are stale */
    struct pfl_part_settings settings;
    struct pfl_ring_source *rings;
    struct pfl_arena arena;
    int request_fd;
    pthread_t thread;
    bool is_running;
    bool must_stop; /* read and written atomically */

    /* The rest is the thread's while it runs. */
    int result;
    struct perflet_error error;
    struct pfl_backlog backlog;
    struct pfl_part *part;    /* that is being written; between a flight recorder's files, NULL */
    uint64_t due[AT_THE_END]; /* for each reason, the time at which a file ends; or NEVER */
    uint64_t bytes;           /* of the records since the last file */
    uint64_t dropped, dropped_at; /* samples for which the queue had no room */
    struct pfl_long_waits waits;
    char wait_text[96];  /* about the wait that made a file due */
    uint64_t next_dump;  /* the earliest end of a file that a program asks for */
    uint64_t last_stamp; /* in a file's name, in hundredths of a second */
    struct pfl_queue_sink queue;
};

static int check_options(const struct perflet_recorder_options *options,
                         const struct pfl_encoder *encoder, struct perflet_error *error)
{
    const char *path = options->path;
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/null") == 0)
        return pfl_fail(error, EINVAL, "a recording in several files needs a name for them");
    if (options->trigger_wait &&
        (!options->keep_time || !(options->flags & PERFLET_RECORDER_OFF_CPU)))
        return pfl_fail(error, EINVAL, "only a flight recorder of waits can be triggered by one");
    pfl_vector_each (event, &encoder->events)
        if (event->attr->sample_type & PERF_SAMPLE_READ)
            return pfl_fail(error, EINVAL,
                            "the counts in samples of %s add up from the start of a recording, so "
                            "it cannot be split into files",
                            event->name);
    return 0;
}

static const char *keep_text(struct pfl_saver *saver, const char *text)
{
    return pfl_arena_copy(&saver->arena, text ?: "", strlen(text ?: ""));
}

static int set_up(struct pfl_saver *saver, struct perflet_error *error)
{
    saver->options.path = keep_text(saver, saver->options.path);
    saver->settings.debug_directories = keep_text(saver, saver->options.debug_directories);
    saver->settings.names->is_beside_recorder = true;
    saver->backlog.queue = &saver->queue;
    saver->waits.least = saver->options.trigger_wait;
    saver->queue.keeps_all = true;
    saver->rings->pipeline->tracker.forgets_command_lines = true;
    saver->rings->watches_cpu_time = !saver->options.keep_time;
    saver->request_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (saver->request_fd < 0 || pfl_queue_sink_begin(&saver->queue, saver->settings.encoder) < 0)
        return pfl_fail_errno(error, "cannot create an event descriptor");
    if (!saver->options.path || !saver->settings.debug_directories ||
        pfl_pipeline_add_sink(saver->rings->pipeline, &saver->queue.sink) < 0)
        return pfl_fail_memory(error);
    return pfl_part_open(&saver->settings, saver->options.path, &saver->part, error);
}

int pfl_saver_open(const struct perflet_recorder_options *options,
                   struct pfl_part_settings settings, struct pfl_ring_source *rings,
                   struct pfl_saver **opened, struct perflet_error *error)
{
    int result = check_options(options, settings.encoder, error);
    struct pfl_saver *saver = *opened = result == 0 ? calloc(1, sizeof *saver) : NULL;
    if (!saver)
        return result ?: pfl_fail_memory(error);
    saver->options = *options;
    saver->settings = settings;
    saver->rings = rings;
    return set_up(saver, error);
}

static int check_writing(struct pfl_saver *saver, int result, const char *path)
{
    if (result < 0)
        pfl_error_set_system(&saver->error, -result, "cannot write %s", path);
    return result;
}

/* As in perf: the local time of its end, to the hundredth of a second. No two get the same. */
static void choose_name(struct pfl_saver *saver, uint64_t end, char name[static PATH_MAX + 32])
{
    uint64_t stamp = (pfl_wall_time() - (pfl_now() - end)) / (10 * PFL_MILLISECOND);
    do {
        saver->last_stamp = PFL_MAX(stamp, saver->last_stamp + 1);
        struct tm local = {0};
        char date[24];
        localtime_r(&(time_t){(time_t)(saver->last_stamp / 100)}, &local);
        strftime(date, sizeof date, "%Y%m%d%H%M%S", &local);
        snprintf(name, PATH_MAX + 32, "%s.%s%02u", saver->options.path, date,
                 (unsigned)(saver->last_stamp % 100));
    } while (access(name, F_OK) == 0);
}

static uint64_t window_start(const struct pfl_saver *saver, uint64_t end)
{
    return end - PFL_MIN(end, saver->options.keep_time);
}

/* A new part gets the backlog up to `end`. Without a flight recorder, that is only the past. */
static int begin_part(struct pfl_saver *saver, const char *path, uint64_t end)
{
    int result = pfl_part_open(&saver->settings, path, &saver->part, &saver->error);
    if (result < 0)
        return result;
    return check_writing(saver,
                         pfl_backlog_trim(&saver->backlog, window_start(saver, end))
                             ?: pfl_backlog_write(&saver->backlog, saver->part),
                         path);
}

static int finish_part(struct pfl_saver *saver, uint64_t end, struct pfl_totals *totals,
                       struct perflet_profile **profile)
{
    bool is_flight = saver->options.keep_time;
    uint64_t start = is_flight ? window_start(saver, end) : 0;
    if (saver->backlog.cut_short_at > start)
        pfl_notices_add(&totals->notices, "only the last %.1f s were kept: they fill %d MiB",
                        (double)(end - PFL_MIN(end, saver->backlog.cut_short_at)) / PFL_SECOND,
                        PFL_LARGEST_BACKLOG >> 20);
    if (saver->options.flags & PERFLET_RECORDER_HEAP)
        pfl_notices_add(&totals->notices, "the file is one part of a recording, so its live memory "
                                          "is only what was allocated within that part");
    totals->end = (uint64_t)time(NULL);
    if (!is_flight)
        totals->cpu_time = pfl_ring_source_take_cpu_time(saver->rings);

    struct perflet_record loss = {.type = PERF_RECORD_LOST_SAMPLES, .time = end};
    loss.lost.lost = saver->dropped_at > start ? saver->dropped : 0;
    saver->dropped = is_flight ? loss.lost.lost : 0;
    int result = loss.lost.lost ? pfl_part_add_made_up(saver->part, &loss) : 0;
    return result ?: pfl_part_finish(saver->part, totals, profile);
}

/* A file gets its last name only when it is whole. Its totals are freed. */
static int save(struct pfl_saver *saver, enum save_reason reason, uint64_t end,
                struct pfl_totals *totals, struct perflet_profile **profile)
{
    const char *path = saver->options.path;
    bool is_flight = saver->options.keep_time;
    char stamped[PATH_MAX + 32];
    choose_name(saver, end, stamped);
    const char *name = is_flight && reason == AT_THE_END ? path : stamped;
    const char *cause = reason == BY_WAIT      ? saver->wait_text
                        : reason == BY_PROGRAM ? "the program asked for it"
                                               : NULL;
    if (cause)
        pfl_notices_add(&totals->notices, "the file was saved because %s", cause);

    int result = is_flight ? begin_part(saver, name, end) : 0;
    if (result == 0)
        result =
            check_writing(saver, finish_part(saver, end, totals, profile), is_flight ? name : path);
    if (result == 0)
        result = pfl_part_publish(saver->part, &saver->error);
    if (result == 0 && !is_flight && rename(path, name) < 0)
        result = pfl_fail_errno(&saver->error, "cannot rename %s to %s", path, name);
    pfl_part_close(saver->part);
    pfl_notices_free(&totals->notices);
    saver->part = NULL;
    saver->bytes = 0;
    if (result == 0 && saver->options.saved)
        saver->options.saved(name, cause, saver->options.context);
    return result;
}

static enum save_reason next_reason(const struct pfl_saver *saver)
{
    enum save_reason next = BY_REQUEST;
    for (enum save_reason each = next; each < AT_THE_END; each++)
        next = saver->due[each] < saver->due[next] ? each : next;
    return next;
}

static uint64_t next_switch(const struct pfl_saver *saver, uint64_t time)
{
    uint64_t interval = saver->options.switch_time;
    return interval && interval < NEVER - time ? time + interval : NEVER;
}

/* Saves the files that end before `time`, once all earlier records have been taken. */
static int save_due(struct pfl_saver *saver, uint64_t time)
{
    int result = 0;
    for (enum save_reason reason; result == 0 && saver->due[reason = next_reason(saver)] < time;) {
        uint64_t end = saver->due[reason];
        struct perflet_profile *profile = NULL;
        saver->due[reason] = reason == BY_TIME ? next_switch(saver, end) : NEVER;
        result = save(saver, reason, end, &(struct pfl_totals){0}, &profile);
        perflet_profile_close(profile);
        if (result == 0 && !saver->options.keep_time)
            result = begin_part(saver, saver->options.path, end)
                         ?: pfl_part_publish(saver->part, &saver->error);
    }
    return result;
}

/* The file goes on a little, to show what followed the wait. Other waits until then share it. */
static int watch_waits(struct pfl_saver *saver, const struct pfl_queued *item,
                       const struct perflet_record *record)
{
    struct pfl_long_wait wait;
    int result = pfl_long_waits_take(&saver->waits, record, &item->sample, &wait);
    if (wait.end && saver->due[BY_WAIT] == NEVER) {
        saver->due[BY_WAIT] =
            PFL_MAX(item->time, wait.end + PFL_MIN(saver->options.keep_time / 4, PFL_SECOND));
        snprintf(saver->wait_text, sizeof saver->wait_text, "thread %" PRIu32 " waited %.1f ms",
                 record->tid, (double)(wait.end - wait.start) / PFL_MILLISECOND);
    }
    return result;
}

/* However often a program asks, its files are half a window apart, and each request is in one. */
static void take_dump_request(struct pfl_saver *saver, uint64_t time)
{
    if (saver->due[BY_PROGRAM] != NEVER)
        return;
    saver->due[BY_PROGRAM] = PFL_MAX(time, saver->next_dump);
    saver->next_dump = saver->due[BY_PROGRAM] + saver->options.keep_time / 2;
}

static int follow(struct pfl_saver *saver, struct pfl_queued *item)
{
    const struct perflet_recorder_options *options = &saver->options;
    struct perflet_record *record;
    int result = pfl_queue_sink_unpack(&saver->queue, item, &record);
    if (result < 0)
        return result;
    saver->bytes += record->bytes.size;
    if (options->switch_size && saver->bytes >= options->switch_size &&
        saver->due[BY_SIZE] == NEVER)
        saver->due[BY_SIZE] = item->time;
    if (options->keep_time && pfl_record_is_dump_request(record))
        take_dump_request(saver, item->time);
    if (options->trigger_wait)
        result = watch_waits(saver, item, record);
    return result < 0 || !saver->part ? result : pfl_part_add(saver->part, item, record);
}

/* Takes over the item. */
static int take(struct pfl_saver *saver, struct pfl_queued *item)
{
    const char *path = saver->options.path;
    uint64_t start = saver->options.keep_time ? window_start(saver, item->time) : NEVER;
    int result = save_due(saver, item->time) ?: check_writing(saver, follow(saver, item), path);
    if (result < 0) {
        pfl_queued_free(item);
        return result;
    }
    return check_writing(
        saver, pfl_backlog_add(&saver->backlog, item) ?: pfl_backlog_trim(&saver->backlog, start),
        path);
}

/* A request that comes while another is due waits for its turn. */
static void wait_for_work(struct pfl_saver *saver)
{
    struct pollfd watched[] = {{saver->queue.ready_fd, POLLIN, 0}, {saver->request_fd, POLLIN, 0}};
    poll(watched, saver->due[BY_REQUEST] == NEVER ? 2 : 1, LOOK_MS);
    if (watched[1].revents && eventfd_read(saver->request_fd, &(eventfd_t){0}) == 0)
        saver->due[BY_REQUEST] = pfl_now();
}

static int take_fetched(struct pfl_saver *saver)
{
    struct pfl_queue_sink *queue = &saver->queue;
    int result = 0;
    for (struct pfl_queued *item; result == 0 && (item = pfl_queue_sink_take(queue));)
        result = take(saver, item);
    if (queue->fetched_drops) {
        saver->dropped += queue->fetched_drops;
        saver->dropped_at = queue->until;
        queue->fetched_drops = 0;
    }
    if (result == 0 && saver->part && queue->fetched.count)
        result = check_writing(saver, pfl_part_end_round(saver->part), saver->options.path);

    /* What was asked for just before the end is still saved. */
    for (size_t i = 0; queue->is_at_end && i < BY_TIME; i++)
        if (saver->due[i] != NEVER)
            saver->due[i] = PFL_MIN(saver->due[i], queue->until - 1);
    return result ?: save_due(saver, queue->until);
}

static void *run(void *argument)
{
    struct pfl_saver *saver = argument;
    for (bool is_last = false; saver->result == 0 && !is_last;) {
        is_last = __atomic_load_n(&saver->must_stop, __ATOMIC_ACQUIRE);
        wait_for_work(saver);
        pfl_queue_sink_fetch(&saver->queue);
        is_last |= saver->queue.is_at_end;
        saver->result = take_fetched(saver);
    }
    if (saver->result < 0)
        eventfd_write(saver->rings->stopped_fd, 1);
    return NULL;
}

int pfl_saver_start(struct pfl_saver *saver, struct perflet_error *error)
{
    for (size_t i = 0; i < PFL_COUNT(saver->due); i++)
        saver->due[i] = i == BY_TIME ? next_switch(saver, pfl_now()) : NEVER;
    if (saver->options.keep_time) { /* that part only showed that the file can be written */
        pfl_part_close(saver->part);
        saver->part = NULL;
    }
    int result = saver->part ? pfl_part_publish(saver->part, error) : 0;
    if (result == 0 && (result = pfl_thread_start(&saver->thread, run, saver)) < 0)
        pfl_error_set_system(error, -result, "cannot start the thread that writes the files");
    saver->is_running = result == 0;
    return result;
}

void pfl_saver_request(const struct pfl_saver *saver)
{
    int code = errno;
    eventfd_write(saver->request_fd, 1);
    errno = code;
}

int pfl_saver_stop(struct pfl_saver *saver, struct perflet_error *error)
{
    __atomic_store_n(&saver->must_stop, true, __ATOMIC_RELEASE);
    if (saver->is_running)
        pthread_join(saver->thread, NULL);
    saver->is_running = false;
    if (saver->result < 0 && error)
        *error = saver->error;
    return saver->result;
}

int pfl_saver_finish(struct pfl_saver *saver, const struct pfl_notices *notices,
                     struct perflet_profile **profile, struct perflet_error *error)
{
    struct pfl_totals totals = {0};
    pfl_notices_add_all(&totals.notices, notices);
    saver->result = save(saver, AT_THE_END, saver->queue.until, &totals, profile);
    return pfl_saver_stop(saver, error);
}

void pfl_saver_close(struct pfl_saver *saver)
{
    if (!saver)
        return;
    pfl_saver_stop(saver, NULL);
    pfl_part_close(saver->part);
    pfl_backlog_free(&saver->backlog);
    pfl_long_waits_free(&saver->waits);
    pfl_queue_sink_free(&saver->queue);
    pfl_file_close(&saver->request_fd);
    pfl_arena_free(&saver->arena);
    free(saver);
}
