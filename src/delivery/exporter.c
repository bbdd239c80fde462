/* The exporter: its caller fills the spool, and its thread empties it. */
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/thread.h"
#include "delivery/clickhouse_tables.h"
#include "delivery/destination.h"
#include "delivery/settings.h"
#include "delivery/spool.h"
#include "store/batch_maker.h"
#include "store/segments.h"

#include <inttypes.h>
#include <sys/random.h>

#define FIRST_PAUSE (PFL_SECOND / 2)
#define LONGEST_PAUSE (60 * PFL_SECOND)
#define PAUSE_IN_FLUSH (PFL_SECOND / 5)

enum {
    TRIES_IN_FLUSH = 3,
    MOST_NOTICES = 50, /* of profiles, whose binaries may change without end */
};

static pfl_deliverer *const deliverers[] = {
    [PFL_ADDRESS_DIRECTORY] = pfl_deliver_to_directory,
    [PFL_ADDRESS_CLICKHOUSE] = pfl_deliver_to_clickhouse,
    [PFL_ADDRESS_PYROSCOPE] = pfl_deliver_to_pyroscope,
    [PFL_ADDRESS_OTLP] = pfl_deliver_to_otlp,
};

struct perflet_exporter {
    struct pfl_export_settings settings;
    struct pfl_spool spool;
    struct pfl_destination destination;
    pthread_t thread;
    bool is_running;

    /* The caller's. */
    struct pfl_notices told;
    bool is_in_memory, is_discarding;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    bool is_closing;
    uint64_t added,
        settled;       /* batches; the second were added before the last pass that succeeded */
    uint64_t fresh_id; /* of the last one, until it is tried */
    struct pfl_tally discarded; /* that the next batch must tell of */
    unsigned failures;          /* of passes, in a row */
    unsigned flush_tries;       /* that are left */
    uint64_t next_try;
    struct perflet_error failure; /* the last */
    bool was_refused;             /* a batch, since the last flush */
};

PFL_PRINTF(2) static void tell(const struct perflet_exporter *exporter, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(line, sizeof line, format, arguments);
    va_end(arguments);
    if (exporter->settings.notice)
        exporter->settings.notice(line, exporter->settings.context);
}

static uint64_t random_number(void)
{
    uint64_t number;
    return getrandom(&number, sizeof number, 0) == sizeof number ? number
                                                                 : pfl_hash(pfl_wall_time());
}

/* False at the time `until`, on the monotonic clock. The caller has the lock. */
static bool wait_for_change(struct perflet_exporter *exporter, uint64_t until)
{
    until = PFL_MIN(until, INT32_MAX * PFL_SECOND);
    struct timespec time = {(time_t)(until / PFL_SECOND), (long)(until % PFL_SECOND)};
    return pthread_cond_timedwait(&exporter->changed, &exporter->lock, &time) == 0;
}

static void give_up(struct perflet_exporter *exporter, const struct pfl_store_batch *batch,
                    const struct perflet_error *error)
{
    struct pfl_tally tally = pfl_store_batch_weigh(batch);
    pthread_mutex_lock(&exporter->lock);
    bool is_news = !exporter->was_refused || strcmp(exporter->failure.message, error->message) != 0;
    exporter->discarded.samples += tally.samples;
    exporter->discarded.period += tally.period;
    exporter->failure = *error;
    exporter->was_refused = true;
    pthread_mutex_unlock(&exporter->lock);
    if (is_news)
        tell(exporter, "discarded a batch of %" PRIu64 " samples: %s", tally.samples,
             error->message);
}

static int deliver(struct perflet_exporter *exporter, const struct pfl_spooled *taken,
                   struct perflet_error *error)
{
    struct pfl_destination *destination = &exporter->destination;
    pthread_mutex_lock(&exporter->lock);
    bool is_fresh = taken->batch.id == exporter->fresh_id && !exporter->failures;
    int result = exporter->is_closing ? pfl_fail(error, ECANCELED, "the exporter is closing") : 0;
    pthread_mutex_unlock(&exporter->lock);
    if (result == 0)
        result = taken->is_damaged ? pfl_fail(error, EBADMSG, "%s is damaged", taken->path)
                                   : deliverers[destination->address.kind](
                                         destination, &taken->batch, !is_fresh, error);
    if (result == -EBADMSG)
        give_up(exporter, &taken->batch, error);
    return result == -EBADMSG ? 0 : result;
}

/* One pass over the spool, up to the first failure. */
static int deliver_all(struct perflet_exporter *exporter, struct perflet_error *error)
{
    struct pfl_spooled taken;
    int result = 0;
    while (result == 0 && pfl_spool_take(&exporter->spool, &taken)) {
        result = deliver(exporter, &taken, error);
        pfl_spool_settle(&exporter->spool, &taken, result == 0);
    }
    return result;
}

/* Pauses double, and are random so that a fleet does not come back all at once. */
static void plan_next_try(struct perflet_exporter *exporter, const struct perflet_error *error)
{
    uint64_t pause = PFL_MIN(FIRST_PAUSE << PFL_MIN(exporter->failures, 8), LONGEST_PAUSE);
    pause = exporter->flush_tries ? PAUSE_IN_FLUSH : pause / 2 + random_number() % (pause / 2);
    exporter->next_try = pfl_now() + pause;
    exporter->flush_tries -= exporter->flush_tries > 0;
    exporter->failures++;
    exporter->failure = *error;
}

static void make_pass(struct perflet_exporter *exporter)
{
    struct perflet_error error;
    uint64_t added = exporter->added;
    int last_code = exporter->failures ? exporter->failure.code : 0;
    pthread_mutex_unlock(&exporter->lock);
    int result = deliver_all(exporter, &error);
    if (result < 0 && error.code != last_code &&
        !__atomic_load_n(&exporter->is_closing, __ATOMIC_RELAXED))
        tell(exporter, "batches wait in %s: %s", exporter->spool.directory ?: "memory",
             error.message);
    else if (result == 0 && last_code)
        tell(exporter, "delivering to %s again", exporter->settings.address.name);

    pthread_mutex_lock(&exporter->lock);
    if (result < 0) {
        plan_next_try(exporter, &error);
    } else {
        exporter->settled = added;
        exporter->failures = 0;
    }
    pthread_cond_broadcast(&exporter->changed);
}

static void *run(void *argument)
{
    struct perflet_exporter *exporter = argument;
    pthread_mutex_lock(&exporter->lock);
    while (!exporter->is_closing) {
        if (exporter->settled == exporter->added)
            wait_for_change(exporter, UINT64_MAX);
        else if (exporter->failures && pfl_now() < exporter->next_try)
            wait_for_change(exporter, exporter->next_try);
        else
            make_pass(exporter);
    }
    pthread_mutex_unlock(&exporter->lock);
    return NULL;
}

static int prepare(struct perflet_exporter *exporter, struct perflet_error *error)
{
    const struct pfl_export_settings *settings = &exporter->settings;
    struct pfl_destination *destination = &exporter->destination;
    destination->address = settings->address;
    destination->most_bytes = exporter->spool.most_bytes = settings->most_bytes;
    destination->keep = settings->keep;
    exporter->spool.directory = settings->spool;
    exporter->added = 1; /* for what an earlier exporter has left */

    int result = settings->spool ? pfl_http_open(&destination->address, &exporter->is_closing,
                                                 &destination->http, error)
                                 : pfl_directory_make(settings->address.name, 0750, error);
    if (result == 0 && settings->creates_tables)
        result = pfl_clickhouse_tables_prepare(destination->http, &destination->address, error);
    if (result == 0)
        result = pfl_spool_open(&exporter->spool, error);
    if (result == 0 && (result = pfl_thread_start(&exporter->thread, run, exporter)) < 0)
        pfl_error_set_system(error, -result, "cannot start the thread that delivers");
    exporter->is_running = result == 0;
    return result;
}

int perflet_exporter_open(const char *address, const struct perflet_exporter_options *options,
                          struct perflet_exporter **opened, struct perflet_error *error)
{
    struct perflet_exporter *exporter = *opened = calloc(1, sizeof *exporter);
    if (!exporter)
        return pfl_fail_memory(error);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&exporter->changed, &attributes);
    pthread_mutex_init(&exporter->lock, NULL);
    exporter->destination.segment_fd = -1;

    int result = pfl_export_settings_read(&exporter->settings, address, options, error);
    if (result == 0)
        result = prepare(exporter, error);
    if (result < 0) {
        perflet_exporter_close(exporter);
        *opened = NULL;
    }
    return result;
}

void perflet_exporter_close(struct perflet_exporter *exporter)
{
    if (!exporter)
        return;
    if (exporter->is_running) {
        pthread_mutex_lock(&exporter->lock);
        __atomic_store_n(&exporter->is_closing, true, __ATOMIC_RELAXED);
        pthread_cond_broadcast(&exporter->changed);
        pthread_mutex_unlock(&exporter->lock);
        pthread_join(exporter->thread, NULL);
        pfl_spool_save(&exporter->spool);
    }
    pfl_spool_close(&exporter->spool);
    pfl_http_close(exporter->destination.http);
    pfl_file_close(&exporter->destination.segment_fd);
    pfl_map_free(&exporter->destination.known);
    pfl_notices_free(&exporter->told);
    pfl_arena_free(&exporter->settings.arena);
    free(exporter);
}

static void pass_on_notices(struct perflet_exporter *exporter,
                            const struct perflet_profile *profile)
{
    const char *line;
    for (size_t i = 0; (line = pfl_notices_get(&profile->notices, i)); i++) {
        size_t count = exporter->told.lines.entries.count;
        if (count < MOST_NOTICES)
            pfl_notices_add(&exporter->told, "%s", line);
        if (exporter->told.lines.entries.count > count)
            tell(exporter, "%s", line);
    }
}

/* A batch itself counts what was discarded to make room for it, so that the count is safe too. */
static int pack(struct perflet_exporter *exporter, struct pfl_store_batch *batch,
                struct pfl_buffer *packed)
{
    struct pfl_tally discarded = {0};
    if (pfl_store_batch_pack(batch, packed) < 0)
        return -ENOMEM;
    pfl_spool_make_room(&exporter->spool, packed->size, &discarded);
    if (discarded.samples && !exporter->is_discarding)
        tell(exporter, "the spool is full, so its oldest batches are discarded and counted");
    exporter->is_discarding |= discarded.samples > 0;

    pthread_mutex_lock(&exporter->lock);
    discarded.samples += exporter->discarded.samples;
    discarded.period += exporter->discarded.period;
    exporter->discarded = (struct pfl_tally){0};
    exporter->fresh_id = batch->id;
    exporter->is_discarding &= exporter->failures > 0;
    pthread_mutex_unlock(&exporter->lock);
    if (!discarded.samples)
        return 0;
    pfl_store_batch_add_total(batch, PFL_TOTAL_DISCARDED, exporter->settings.labels, discarded);
    packed->size = 0;
    return pfl_store_batch_pack(batch, packed);
}

static int check_events(const struct perflet_profile *profile, struct perflet_error *error)
{
    pfl_vector_each (summary, &profile->summaries)
        if (summary->samples && strcmp(summary->event->unit, "ns") != 0 &&
            !pfl_is_off_cpu(summary->event))
            return pfl_fail(error, EINVAL, "a store keeps time, which %s is not",
                            summary->event->name);
    return 0;
}

int perflet_exporter_add(struct perflet_exporter *exporter, const struct perflet_profile *profile,
                         struct perflet_error *error)
{
    int result = check_events(profile, error);
    if (result < 0)
        return result;
    pass_on_notices(exporter, profile);
    struct pfl_store_batch batch = {.id = random_number()};
    struct pfl_buffer packed = {0};
    result = pfl_store_batch_make(&batch, profile, exporter->settings.labels);
    if (result == 0)
        result = pack(exporter, &batch, &packed);
    pfl_store_batch_free(&batch);
    if (result < 0)
        pfl_buffer_free(&packed);
    if (result < 0 || (result = pfl_spool_add(&exporter->spool, packed)) == -ENOMEM)
        return pfl_fail_memory(error);

    const char *directory = exporter->spool.directory;
    if (directory && result < 0 && !exporter->is_in_memory)
        tell(exporter, "batches wait in memory: cannot write in %s: %s", directory,
             strerror(-result));
    exporter->is_in_memory = result < 0;
    pthread_mutex_lock(&exporter->lock);
    exporter->added++;
    pthread_cond_broadcast(&exporter->changed);
    pthread_mutex_unlock(&exporter->lock);
    return 0;
}

int perflet_exporter_flush(struct perflet_exporter *exporter, int timeout_ms,
                           struct perflet_error *error)
{
    uint64_t end = timeout_ms < 0 ? UINT64_MAX : pfl_now() + (uint64_t)timeout_ms * PFL_MILLISECOND;
    pthread_mutex_lock(&exporter->lock);
    exporter->flush_tries = TRIES_IN_FLUSH;
    exporter->next_try = 0;
    pthread_cond_broadcast(&exporter->changed);
    while (exporter->settled < exporter->added && exporter->flush_tries &&
           wait_for_change(exporter, end))
        ;
    bool is_settled = exporter->settled == exporter->added;
    struct perflet_error failure = exporter->failure;
    if (is_settled && !exporter->was_refused)
        failure.code = 0;
    else if (!is_settled && !exporter->failures)
        pfl_error_set(&failure, EAGAIN, "%s is slow", exporter->settings.address.name);
    exporter->flush_tries = 0;
    exporter->was_refused = false;
    pthread_mutex_unlock(&exporter->lock);

    if (!failure.code)
        return 0;
    if (is_settled)
        return pfl_fail(error, EBADMSG, "batches were discarded: %s", failure.message);
    if (pfl_spool_save(&exporter->spool) < 0)
        return pfl_fail(error, EIO, "batches could be neither delivered nor saved: %s",
                        failure.message);
    pfl_error_set(error, failure.code, "batches are left in %s: %s", exporter->spool.directory,
                  failure.message);
    pfl_error_remedy(error, "the next agent with that spool delivers them");
    return -failure.code;
}
