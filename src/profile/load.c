/* Takes the records of a file that lie in the wanted range of time into the profile. */
#include "base/error.h"
#include "profile/builder.h"
#include "profile/namer.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    PROGRESS_SAMPLES = 1 << 13,
    LOOK_AHEAD_SAMPLES = 1 << 7,
};

struct loader {
    const struct perflet_profile_options *options;
    struct pfl_replay replay;
    uint64_t origin; /* on the recording's clock; 0 until a record has a time */
    uint64_t samples;
    struct pfl_builder builder;
};

static uint64_t since(uint64_t origin, uint64_t time)
{
    return time > origin ? time - origin : 0;
}

static void set_range(struct perflet_profile *profile, const struct loader *loader)
{
    uint64_t origin = loader->origin;
    uint64_t from = loader->options->from;
    uint64_t until = loader->options->until;
    profile->from = from >= origin ? from - origin : from;
    profile->until = !until ? UINT64_MAX : until >= origin ? until - origin : until;
}

static int add_sample(struct loader *loader, struct pfl_replayed *step, bool is_wait, uint64_t time)
{
    struct perflet_profile *profile = loader->builder.profile;
    profile->duration = PFL_MAX(profile->duration, time);
    if (++loader->samples % LOOK_AHEAD_SAMPLES == 0) {
        profile->kernel_text = loader->replay.kernel_text;
        if (pfl_namer_look_ahead(profile) < 0)
            return -ENOMEM;
    }
    if (loader->samples % PROGRESS_SAMPLES == 0 && loader->options->progress) {
        char text[48];
        snprintf(text, sizeof text, "%" PRIu64 " samples read", loader->samples);
        loader->options->progress(text, loader->options->context);
    }

    /* A wait counts with the part of it that lies in the range. */
    if (is_wait && time > profile->until && time - profile->until < step->period) {
        step->period -= time - profile->until;
        time = profile->until;
    }
    if (time < profile->from || time > profile->until)
        return 0;
    if (is_wait && profile->from)
        step->period = PFL_MIN(step->period, time - profile->from);
    int result = step->signature ? pfl_builder_repeat(&loader->builder, step, time) : -ENOENT;
    if (result != -ENOENT)
        return result;
    result = step->signature ? pfl_replay_find_stack(&loader->replay, step) : 0;
    return result < 0 ? result : pfl_builder_add(&loader->builder, step, time);
}

static int add_record(struct loader *loader, struct pfl_replayed *step)
{
    struct perflet_profile *profile = loader->builder.profile;
    struct pfl_trust *trust = &loader->builder.trust;
    const struct perflet_record *record = step->record;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    bool is_wait = is_sample && pfl_is_off_cpu(profile->summaries.items[record->event].event);
    if (!loader->origin && record->time) {
        loader->origin = is_wait ? PFL_MAX(since(step->period, record->time), 1) : record->time;
        set_range(profile, loader);
    }

    uint64_t time = since(loader->origin, record->time);
    if (is_sample)
        return add_sample(loader, step, is_wait, time);
    if (record->time && (time < profile->from || time > profile->until))
        return 0;
    trust->dropped += record->type == PERF_RECORD_LOST_SAMPLES ? record->lost.lost : 0;
    trust->throttles += record->type == PERF_RECORD_THROTTLE;
    if (record->type != PERF_RECORD_LOST)
        return 0;
    trust->lost += record->lost.lost;
    if ((profile->flags & PERFLET_PROFILE_TIMES) &&
        !pfl_vector_push(&profile->losses, (struct pfl_loss){time, record->lost.lost}))
        return -ENOMEM;
    return 0;
}

static int add_records(struct loader *loader, struct perflet_error *error)
{
    struct perflet_profile *profile = loader->builder.profile;
    struct perflet_reader *reader = profile->reader;
    pfl_vector_each (event, &reader->events)
        if (!pfl_vector_push(&profile->summaries, (struct perflet_summary){.event = event}))
            return pfl_fail_memory(error);

    struct pfl_replayed step;
    int result;
    set_range(profile, loader);
    while ((result = pfl_replay_next(&loader->replay, &step, error)) > 0)
        if (add_record(loader, &step) < 0)
            return pfl_fail_memory(error);
    profile->kernel_text = loader->replay.kernel_text;

    for (size_t i = 0; perflet_reader_notice(reader, i); i++)
        pfl_notices_add(&profile->notices, "%s", perflet_reader_notice(reader, i));
    pfl_vector_each (summary, &profile->summaries)
        summary->lost = loader->builder.trust.lost;
    pfl_trust_explain(&loader->builder.trust, &profile->notices);
    if (loader->samples && !profile->tallies.count)
        pfl_notices_add(&profile->notices,
                        "no sample lies in that range of time: the recording lasts %.3f s",
                        (double)profile->duration / 1e9);
    return result;
}

int pfl_profile_load(struct perflet_profile *profile, const struct perflet_profile_options *options,
                     struct perflet_error *error)
{
    struct loader *loader = calloc(1, sizeof *loader);
    if (!loader)
        return pfl_fail_memory(error);
    loader->options = options;
    loader->builder.profile = profile;
    int result = pfl_replay_begin(&loader->replay, profile->reader, &profile->binaries, error);
    loader->replay.gives_signatures = true;
    if (result == 0)
        result = add_records(loader, error);

    pfl_builder_free(&loader->builder);
    pfl_replay_end(&loader->replay);
    free(loader);
    return result;
}
