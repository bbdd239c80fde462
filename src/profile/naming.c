/*
 * Names the locations for which the file held no names. Binaries share nothing, so several are
 * done at once, and each one's tables are let go as soon as it is done.
 */
#include "profile/profile.h"

#include "base/thread.h"
#include "profile/identify.h"
#include "symbol/resolver.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MOST_THREADS = 4,
    NOTABLE_PERCENT = 5,
};

struct job {
    struct pfl_names *names;
    PFL_VECTOR(uint64_t) offsets;
    struct pfl_notices notices;
    int result;
    uint64_t unnamed_samples;
};

struct work {
    struct pfl_resolver_options options;
    struct job *jobs; /* by the index of the binary */
    size_t count;
    size_t next; /* taken atomically */
};

static int run_job(struct job *job, const struct pfl_resolver_options *options)
{
    struct pfl_resolver *resolver;
    int result = pfl_resolver_open(job->names, options, &job->notices, &resolver);
    pfl_vector_sort(&job->offsets, pfl_compare_keys);
    for (size_t i = 0; result == 0 && i < job->offsets.count; i++)
        result = pfl_resolver_resolve(resolver, job->offsets.items[i]);
    pfl_resolver_close(resolver);
    return result;
}

static void *run_jobs(void *argument)
{
    struct work *work = argument;
    for (size_t i; (i = __atomic_fetch_add(&work->next, 1, __ATOMIC_RELAXED)) < work->count;)
        if (work->jobs[i].offsets.count)
            work->jobs[i].result = run_job(&work->jobs[i], &work->options);
    return NULL;
}

static void run_in_parallel(struct work *work)
{
    long jobs = 0;
    for (size_t i = 0; i < work->count; i++)
        jobs += work->jobs[i].offsets.count > 0;
    long wanted =
        jobs > 1 ? PFL_MIN(sysconf(_SC_NPROCESSORS_ONLN), PFL_MIN(jobs, MOST_THREADS)) : 1;

    pthread_t helpers[MOST_THREADS];
    long started = 0;
    while (started + 1 < wanted && pfl_thread_start(&helpers[started], run_jobs, work) == 0)
        started++;
    run_jobs(work);
    while (started)
        pthread_join(helpers[--started], NULL);
}

static int plan_jobs(struct perflet_profile *profile, struct work *work)
{
    pfl_vector_each (location, &profile->locations) {
        struct job *job = &work->jobs[location->binary->index];
        job->names = pfl_name_set_get(&profile->names, location->binary);
        if (!job->names || (!pfl_names_find(job->names, location->offset) &&
                            !pfl_vector_push(&job->offsets, location->offset)))
            return -ENOMEM;
    }
    return 0;
}

static void note_missing_symbols(struct perflet_profile *profile, struct work *work)
{
    uint64_t all = 0;
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = profile->stack_keys.entries.items[i].bytes;
        all += profile->tallies.items[i].samples;
        if (!key->node)
            continue;
        const struct pfl_location *leaf =
            &profile->locations.items[profile->nodes.items[key->node - 1].location];
        if (leaf->frame->flags & PERFLET_FRAME_UNNAMED)
            work->jobs[leaf->binary->index].unnamed_samples += profile->tallies.items[i].samples;
    }
    for (size_t i = 0; all && i < work->count; i++) {
        uint64_t percent = work->jobs[i].unnamed_samples * 100 / all;
        const struct pfl_binary *binary = profile->binaries.list.items[i];
        if (percent >= NOTABLE_PERCENT && binary->jit)
            pfl_notices_add(&profile->notices,
                            "%" PRIu64 "%% of the samples are in JIT code without names: try node "
                            "--perf-basic-prof, python -X perf, or java -XX:+DumpPerfMapAtExit",
                            percent);
        else if (percent >= NOTABLE_PERCENT && binary->kind == PFL_BINARY_FILE && !binary->failure)
            pfl_notices_add(&profile->notices,
                            "%" PRIu64 "%% of the samples are in functions of %s that have no "
                            "symbols: install its debug package and record again",
                            percent, binary->path);
    }
}

static void note_missing_binaries(struct perflet_profile *profile, const struct work *work)
{
    const struct job *most = NULL;
    size_t count = 0;
    for (size_t i = 0; i < work->count; i++) {
        const struct job *job = &work->jobs[i];
        if (!job->offsets.count || job->names->binary->failure != ENOENT)
            continue;
        count++;
        most = !most || job->offsets.count > most->offsets.count ? job : most;
    }
    char others[48] = " is";
    if (count > 1)
        snprintf(others, sizeof others, " and %zu other %s are", count - 1,
                 count > 2 ? "binaries" : "binary");
    if (most)
        pfl_notices_add(&profile->notices,
                        "%s%s missing, so frames show binary and offset: supply the recorded "
                        "machine's files with --symfs DIR, or in ~/.debug",
                        most->names->binary->path, others);
}

int pfl_profile_name(struct perflet_profile *profile)
{
    struct work work = {
        .options = {profile->kernel_text, pfl_binaries_kernel_id(&profile->binaries),
                    pfl_identify_is_other_kernel(profile->reader)},
        .jobs = calloc(profile->binaries.list.count + 1, sizeof *work.jobs),
        .count = profile->binaries.list.count,
    };
    if (!work.jobs)
        return -ENOMEM;
    int result = plan_jobs(profile, &work);
    if (result == 0)
        run_in_parallel(&work);
    if (result == 0)
        note_missing_binaries(profile, &work);

    for (struct job *job = work.jobs; job < work.jobs + work.count; job++) {
        result = PFL_MIN(result, job->result);
        for (size_t i = 0; pfl_notices_get(&job->notices, i); i++)
            pfl_notices_add(&profile->notices, "%s", pfl_notices_get(&job->notices, i));
        pfl_notices_free(&job->notices);
        pfl_vector_free(&job->offsets);
    }
    for (size_t i = 0; result == 0 && i < profile->locations.count; i++) {
        struct pfl_location *location = &profile->locations.items[i];
        location->frame =
            pfl_names_find(work.jobs[location->binary->index].names, location->offset);
    }
    if (result == 0)
        note_missing_symbols(profile, &work);
    free(work.jobs);
    return result;
}
