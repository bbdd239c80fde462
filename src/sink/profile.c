#include "sink/profile.h"

#include "profile/caveats.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    PROGRESS_SAMPLES = 1 << 13,
    LOOK_AHEAD_SAMPLES = 1 << 7,
    REPEAT_TRIAL = 1 << 13,            /* samples */
    TRIAL_EVERY = 1 << 17,             /* samples */
    FEWEST_REPEATS = REPEAT_TRIAL / 8, /* in a trial, which pay for the signatures */
};

static uint64_t since(uint64_t origin, uint64_t time)
{
    return time > origin ? time - origin : 0;
}

static void set_origin(struct pfl_profile_sink *sink, uint64_t origin)
{
    struct perflet_profile *profile = pfl_profile_sink_profile(sink);
    uint64_t from = sink->options.from;
    uint64_t until = sink->options.until;
    profile->origin = origin;
    profile->from = from >= origin ? from - origin : from;
    profile->until = !until ? UINT64_MAX : until >= origin ? until - origin : until;
}

/* Gives a sample's time in the profile, and the part of its period that counts. False if none. */
static bool clip(struct pfl_profile_sink *sink, const struct perflet_record *record,
                 const struct pfl_member *member, struct pfl_moment *moment)
{
    struct perflet_profile *profile = pfl_profile_sink_profile(sink);
    bool is_span = pfl_is_off_cpu(profile->summaries.items[member->event].event);
    if (!profile->origin && record->time)
        set_origin(sink, is_span ? PFL_MAX(since(member->period, record->time), 1) : record->time);
    *moment = (struct pfl_moment){since(profile->origin, record->time), member->period, 0, 0};
    profile->duration = PFL_MAX(profile->duration, moment->time);

    if (is_span && moment->time > profile->until &&
        moment->time - profile->until < moment->period) {
        moment->period -= moment->time - profile->until;
        moment->time = profile->until;
    }
    if (moment->time < profile->from || moment->time > profile->until) {
        const struct perflet_event *event = profile->summaries.items[member->event].event;
        ((struct pfl_profile_event *)event)->period_outside += moment->period;
        return false;
    }
    if (is_span && profile->from)
        moment->period = PFL_MIN(moment->period, moment->time - profile->from);
    return true;
}

/*
 * Returns 1 unless the sample is a wait that is too short, or -ENOMEM. The part of a long wait that
 * takes it past the limit gets the period of the earlier parts too.
 */
static int is_long_enough(struct pfl_profile_sink *sink, const struct pfl_sample *sample,
                          struct pfl_member *member)
{
    const struct perflet_profile *profile = pfl_profile_sink_profile(sink);
    uint64_t least = profile->shortest_wait;
    if (!least || !pfl_is_off_cpu(profile->summaries.items[member->event].event))
        return 1;
    if (sample->status.more_waits)
        return member->period / ((uint64_t)sample->status.more_waits + 1) >= least;

    const struct perflet_record *record = sample->record;
    uint64_t thread = (uint64_t)member->event << 32 | record->tid;
    bool goes_on = pfl_map_get(&sink->wait_ends, thread) == record->time - member->period;
    uint64_t before = goes_on ? pfl_map_get(&sink->wait_lengths, thread) : 0;
    uint64_t length = before + member->period;
    if (!record->time || !length)
        return 0;
    if (!pfl_map_set(&sink->wait_ends, thread, record->time) ||
        !pfl_map_set(&sink->wait_lengths, thread, length))
        return -ENOMEM;
    member->period = before < least ? length : member->period;
    return length >= least;
}

static int take_repeat(struct pfl_sink *base, const struct pfl_sample *sample);

/* Where most stacks differ, signatures are only tried now and then. */
static void judge_repeats(struct pfl_profile_sink *sink)
{
    bool pays = sink->repeats >= FEWEST_REPEATS || sink->samples % TRIAL_EVERY == 0;
    sink->sink.take_repeat = pays ? take_repeat : NULL;
    sink->repeats = 0;
}

static int note_sample(struct pfl_profile_sink *sink)
{
    if (++sink->samples % LOOK_AHEAD_SAMPLES)
        return 0;
    if (sink->samples % REPEAT_TRIAL == 0)
        judge_repeats(sink);
    if (sink->samples % PROGRESS_SAMPLES == 0 && sink->options.progress) {
        char text[48];
        snprintf(text, sizeof text, "%" PRIu64 " samples read", sink->samples);
        sink->options.progress(text, sink->options.context);
    }
    return sink->is_from_file ? pfl_stack_counter_look_ahead(&sink->counter) : 0;
}

static uint64_t signature_of(const struct pfl_profile_sink *sink, const struct pfl_sample *sample)
{
    bool by_cpu = sample->signature && (sink->options.flags & PERFLET_PROFILE_CPUS);
    return sample->signature + (by_cpu ? sample->record->cpu : 0);
}

/* Allocations and frees outside the range still tell what is live in it. */
static int take_heap_sample(struct pfl_profile_sink *sink, const struct pfl_sample *sample)
{
    struct pfl_member member = {.event = sample->record->event, .period = sample->period};
    struct pfl_moment moment;
    int64_t found = 0;
    if (clip(sink, sample->record, &member, &moment) && member.event == sink->live.alloc_event) {
        found = pfl_stack_counter_take(&sink->counter, sample, member.event, moment, 0)
                    ?: pfl_stack_counter_flush(&sink->counter);
        if (found < 0)
            return -ENOMEM;
    }
    struct pfl_heap *heap = &pfl_profile_sink_profile(sink)->heap;
    return pfl_live_blocks_take(&sink->live, heap, sample, moment.time, found) ?: note_sample(sink);
}

static int take_sample(struct pfl_sink *base, const struct pfl_sample *sample)
{
    struct pfl_profile_sink *sink = (struct pfl_profile_sink *)base;
    struct pfl_sample labelled;
    if (sink->spans.threads.count) {
        labelled = *sample;
        labelled.signature = 0;
        sample = &labelled;
        if (pfl_open_spans_label(&sink->spans, pfl_profile_sink_profile(sink), &labelled) < 0)
            return -ENOMEM;
    }
    size_t event = sample->record->event;
    if (event == sink->live.alloc_event || event == sink->live.free_event)
        return take_heap_sample(sink, sample);
    struct pfl_member member = {0};
    struct pfl_moment moment;
    int result;
    while ((result = pfl_members_next(&sink->members, sample, &member)) > 0) {
        int is_long = is_long_enough(sink, sample, &member);
        if (is_long < 0)
            return is_long;
        if (!clip(sink, sample->record, &member, &moment) || !is_long)
            continue;
        moment.more_samples = sample->status.more_waits;
        if (pfl_stack_counter_take(&sink->counter, sample, member.event, moment,
                                   signature_of(sink, sample)) < 0)
            return -ENOMEM;
    }
    return result < 0 ? result : note_sample(sink);
}

static int take_repeat(struct pfl_sink *base, const struct pfl_sample *sample)
{
    struct pfl_profile_sink *sink = (struct pfl_profile_sink *)base;
    struct pfl_member member = {.event = sample->record->event, .period = sample->period};
    struct pfl_moment moment;
    if (clip(sink, sample->record, &member, &moment)) {
        int is_known = pfl_stack_counter_repeat(&sink->counter, signature_of(sink, sample), moment);
        if (is_known <= 0)
            return is_known;
    }
    sink->repeats++;
    return note_sample(sink) < 0 ? -ENOMEM : 1;
}

static int take_record(struct pfl_sink *base, const struct perflet_record *record)
{
    struct pfl_profile_sink *sink = (struct pfl_profile_sink *)base;
    struct perflet_profile *profile = pfl_profile_sink_profile(sink);
    if (!profile->origin && record->time)
        set_origin(sink, record->time);
    if (pfl_open_spans_take_record(&sink->spans, profile, record,
                                   since(profile->origin, record->time)) < 0)
        return -ENOMEM;
    struct pfl_loss loss = pfl_loss_of(record);
    loss.time = since(profile->origin, record->time);
    bool is_outside = record->time && (loss.time < profile->from || loss.time > profile->until);
    return !loss.count || is_outside || pfl_vector_push(&profile->losses, loss) ? 0 : -ENOMEM;
}

struct pfl_profile_sink *pfl_profile_sink_open(const struct perflet_event *events, size_t count,
                                               const struct perflet_profile_options *options,
                                               struct pfl_name_cache *names)
{
    struct pfl_profile_sink *sink = calloc(1, sizeof *sink);
    if (!sink)
        return NULL;
    sink->sink = (struct pfl_sink){take_sample, take_record, take_repeat, NULL, false};
    sink->options = *options;
    sink->members = (struct pfl_members){.events = events, .event_count = count};
    sink->counter.names = names;
    struct perflet_profile *profile = pfl_profile_create(options->flags);
    sink->counter.builder.profile = profile;

    int result = profile ? 0 : -ENOMEM;
    pfl_live_blocks_init(&sink->live, events, count);
    for (size_t i = 0; result == 0 && i < count; i++) {
        struct perflet_event event = events[i];
        event.name = i == sink->live.free_event ? PERFLET_LIVE_EVENT : event.name;
        result = pfl_profile_add_event(profile, &event);
    }
    if (result < 0) {
        pfl_profile_sink_close(sink);
        return NULL;
    }
    set_origin(sink, 0);
    profile->shortest_wait = options->shortest_wait;
    return sink;
}

void pfl_profile_sink_close(struct pfl_profile_sink *sink)
{
    if (!sink)
        return;
    pfl_stack_counter_free(&sink->counter);
    perflet_profile_close(pfl_profile_sink_profile(sink));
    pfl_members_free(&sink->members);
    pfl_live_blocks_free(&sink->live);
    pfl_open_spans_free(&sink->spans);
    pfl_map_free(&sink->wait_ends);
    pfl_map_free(&sink->wait_lengths);
    free(sink);
}

static void drop_repeated_losses(struct perflet_profile *profile)
{
    bool has_lost = false;
    pfl_vector_each (loss, &profile->losses)
        has_lost |= loss->kind == PFL_LOSS_LOST;
    size_t kept = 0;
    pfl_vector_each (loss, &profile->losses)
        if (!has_lost || loss->kind != PFL_LOSS_DROPPED)
            profile->losses.items[kept++] = *loss;
    profile->losses.count = kept;
}

int pfl_profile_sink_finish(struct pfl_profile_sink *sink, struct perflet_profile **finished)
{
    struct perflet_profile *profile = pfl_profile_sink_profile(sink);
    if (sink->repeats_losses)
        drop_repeated_losses(profile);
    if (sink->options.progress)
        sink->options.progress("looking up names", sink->options.context);
    if (pfl_stack_counter_flush(&sink->counter) < 0 ||
        pfl_open_spans_finish(&sink->spans, profile) < 0 ||
        pfl_live_blocks_finish(&sink->live, &sink->counter) < 0 ||
        pfl_stack_counter_finish(&sink->counter) < 0)
        return -ENOMEM;
    if (sink->samples && !profile->tallies.count && (profile->from || sink->options.until))
        pfl_notices_add(&profile->notices,
                        "no sample lies in that range of time: the recording lasts %.3f s",
                        (double)profile->duration / 1e9);
    sink->counter.builder.profile = NULL;
    *finished = profile;
    return 0;
}
