#include "profile/namer.h"

#include "base/thread.h"
#include "profile/identify.h"

#include <errno.h>
#include <unistd.h>

enum {
    MOST_THREADS = 4,
    EARLY_OFFSETS = 8,
};

/* The caller has the lock. */
static void begin(struct pfl_naming_job *job)
{
    if (!job->is_begun)
        job->result = pfl_resolver_open(job->names, &job->options, &job->notices, &job->resolver);
    job->is_begun = true;
}

static void *begin_jobs(void *argument)
{
    struct pfl_namer *namer = argument;
    for (size_t i = 0; PFL_RETRY(sem_wait(&namer->offers)) == 0 && namer->early[i]; i++) {
        if (pthread_mutex_trylock(&namer->early[i]->lock) == 0) {
            begin(namer->early[i]);
            pthread_mutex_unlock(&namer->early[i]->lock);
        }
    }
    return NULL;
}

static void *finish_jobs(void *argument)
{
    /* A job that the early thread is at comes round a second time. */
    struct pfl_namer *namer = argument;
    size_t count = namer->jobs.count;
    for (size_t i; (i = __atomic_fetch_add(&namer->next_job, 1, __ATOMIC_RELAXED)) < 2 * count;) {
        struct pfl_naming_job *job = namer->jobs.items[i % count];
        if (!job || !job->offsets.count ||
            (i < count ? pthread_mutex_trylock : pthread_mutex_lock)(&job->lock) != 0)
            continue;
        begin(job);
        if (job->resolver)
            pfl_vector_sort_by_key(&job->offsets);
        for (size_t at = 0; job->resolver && job->result == 0 && at < job->offsets.count; at++)
            job->result = pfl_resolver_resolve(job->resolver, job->offsets.items[at]);
        pfl_resolver_close(job->resolver);
        job->resolver = NULL;
        pthread_mutex_unlock(&job->lock);
    }
    return NULL;
}

static struct pfl_resolver_options options_of(const struct perflet_profile *profile)
{
    return (struct pfl_resolver_options){
        .kernel_text = profile->kernel_text,
        .kernel_id = pfl_binaries_kernel_id(&profile->binaries),
        .is_other_kernel = profile->reader && pfl_identify_is_other_kernel(profile->reader),
        .skips_lines = profile->flags & PERFLET_PROFILE_NO_LINES,
        .skips_inlined = profile->flags & PERFLET_PROFILE_NO_INLINE,
    };
}

static void offer(struct perflet_profile *profile, struct pfl_naming_job *job)
{
    struct pfl_namer *namer = profile->namer;
    struct pfl_binary *binary = job->names->binary;
    if (namer->early_count == PFL_MOST_EARLY_JOBS || !pfl_resolver_reads_files)
        return;

    /* A pipe tells the kernel's build id last. */
    job->options = options_of(profile);
    if (binary->kind == PFL_BINARY_FILE && pfl_binary_image(binary))
        job->options.twin = pfl_image_open_twin(binary->image);
    if (!job->options.twin && !(binary->kind == PFL_BINARY_KERNEL && profile->kernel_text &&
                                pfl_cursor_left(&profile->reader->file)))
        return;
    job->was_offered = true;
    if (namer->early_count || pfl_thread_start(&namer->early_thread, begin_jobs, namer) == 0) {
        namer->early[namer->early_count++] = job;
        sem_post(&namer->offers);
    }
}

static struct pfl_naming_job *job_of(struct pfl_namer *namer, struct pfl_names *names)
{
    while (namer->jobs.count <= names->binary->index)
        if (!pfl_vector_push(&namer->jobs, NULL))
            return NULL;
    struct pfl_naming_job **job = &namer->jobs.items[names->binary->index];
    if (!*job && (*job = malloc(sizeof **job)))
        **job = (struct pfl_naming_job){.names = names, .lock = PTHREAD_MUTEX_INITIALIZER};
    return *job;
}

static int take_locations(struct perflet_profile *profile, bool is_early)
{
    if (!profile->namer && (profile->namer = calloc(1, sizeof *profile->namer)))
        sem_init(&profile->namer->offers, 0, 0);
    struct pfl_namer *namer = profile->namer;
    for (; namer && namer->locations_seen < profile->locations.count; namer->locations_seen++) {
        const struct pfl_location *location = &profile->locations.items[namer->locations_seen];
        struct pfl_names *names = pfl_name_set_get(&profile->names, location->binary);
        if (names && pfl_names_find(names, location->offset))
            continue;
        struct pfl_naming_job *job = names ? job_of(namer, names) : NULL;
        if (!job || !pfl_vector_push(&job->offsets, location->offset))
            return -ENOMEM;
        if (is_early && job->offsets.count == EARLY_OFFSETS)
            offer(profile, job);
    }
    return namer ? 0 : -ENOMEM;
}

int pfl_namer_look_ahead(struct perflet_profile *profile)
{
    return take_locations(profile, true);
}

int pfl_namer_finish(struct perflet_profile *profile)
{
    int result = take_locations(profile, false);
    if (result < 0)
        return result;
    struct pfl_namer *namer = profile->namer;
    struct pfl_resolver_options options = options_of(profile);
    long count = 0;
    pfl_vector_each (job, &namer->jobs) {
        count += *job != NULL;
        if (*job && !(*job)->was_offered)
            (*job)->options = options;
    }

    pthread_t helpers[MOST_THREADS];
    long wanted =
        count > 1 ? PFL_MIN(sysconf(_SC_NPROCESSORS_ONLN), PFL_MIN(count, MOST_THREADS)) : 1;
    long started = 0;
    while (started + 1 < wanted && pfl_thread_start(&helpers[started], finish_jobs, namer) == 0)
        started++;
    finish_jobs(namer);
    while (started)
        pthread_join(helpers[--started], NULL);

    pfl_vector_each (job, &namer->jobs) {
        for (size_t i = 0; *job && pfl_notices_get(&(*job)->notices, i); i++)
            pfl_notices_add(&profile->notices, "%s", pfl_notices_get(&(*job)->notices, i));
        result = PFL_MIN(result, *job ? (*job)->result : 0);
    }
    return result;
}

void pfl_namer_free(struct perflet_profile *profile)
{
    struct pfl_namer *namer = profile->namer;
    if (!namer)
        return;
    if (namer->early_count) {
        sem_post(&namer->offers);
        pthread_join(namer->early_thread, NULL);
    }
    pfl_vector_each (each, &namer->jobs) {
        struct pfl_naming_job *job = *each;
        if (!job)
            continue;
        if (!job->is_begun)
            pfl_image_close(job->options.twin);
        pfl_resolver_close(job->resolver);
        pfl_notices_free(&job->notices);
        pfl_vector_free(&job->offsets);
        free(job);
    }
    sem_destroy(&namer->offers);
    pfl_vector_free(&namer->jobs);
    free(namer);
    profile->namer = NULL;
}
