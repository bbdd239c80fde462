#include "source/pace.h"

#include "base/clock.h"
#include "base/macros.h"
#include "unwind/guide.h"

#define LEISURE (10 * PFL_MILLISECOND) /* also how long a mapped binary may go unopened */
#define CALM_LEISURE (25 * PFL_MILLISECOND)
#define CALM_AFTER (250 * PFL_MILLISECOND) /* without a mapping or a deep stack */
#define SHORTEST_INTERVAL (PFL_MILLISECOND / 4)
#define MARGIN (PFL_MILLISECOND / 50) /* for the kernel to finish writing a sample */
#define HURRY_AT_START (100 * PFL_MILLISECOND)
#define HURRY_WHEN_DEEP (15 * PFL_MILLISECOND)
#define HURRY_WHEN_SUDDEN (500 * PFL_MILLISECOND)

enum {
    FIRST_SAMPLES = 20, /* that show what kind of program it is */
    USUAL_FRAME = 2048, /* bytes, at most */
};

static int take_sample(struct pfl_sink *sink, const struct pfl_sample *sample)
{
    struct pfl_pace *pace = (struct pfl_pace *)sink;
    const struct perf_event_attr *attr = pace->pipeline->attrs.items[sample->record->event];
    const struct pfl_chain *chain = sample->unwound;
    if (chain && ++pace->samples == FIRST_SAMPLES)
        pace->start_until = 0;
    bool is_urgent = chain && sample->space->guide && sample->space->guide->needs_prompt_reads;
    if (!is_urgent && (!chain || chain->stack_used <= attr->sample_stack_user / 4 * 3))
        return 0;

    /* A recursion shows on its way down that it will pass the window. A large frame does not. */
    size_t in_window = chain->status.inference ? chain->status.exact_count : chain->count;
    bool is_sudden =
        chain->stack_used == UINT64_MAX && in_window * USUAL_FRAME < attr->sample_stack_user;
    pace->hurry_until =
        PFL_MAX(pace->hurry_until, pfl_now() + (is_sudden ? HURRY_WHEN_SUDDEN : HURRY_WHEN_DEEP));
    pace->last_deep = pace->last_unrest = sample->record->time;
    return 0;
}

static int take_record(struct pfl_sink *sink, const struct perflet_record *record)
{
    struct pfl_pace *pace = (struct pfl_pace *)sink;
    if (record->type == PERF_RECORD_MMAP2)
        pace->last_unrest = PFL_MAX(pace->last_unrest, record->time);
    return 0;
}

void pfl_pace_init(struct pfl_pace *pace, const struct pfl_pipeline *pipeline)
{
    const struct perf_event_attr *attr = pipeline->attrs.items[0];
    uint64_t interval = attr->freq ? PFL_SECOND / attr->sample_freq : PFL_MILLISECOND;
    *pace = (struct pfl_pace){
        .sink = {.take_sample = take_sample, .take_record = take_record, .wants_triggers = true},
        .pipeline = pipeline,
        .interval = PFL_MIN(PFL_MAX(interval, SHORTEST_INTERVAL), LEISURE),
        .start_until = attr->sample_stack_user ? pfl_now() + HURRY_AT_START : 0,
        .last_unrest = pfl_now(),
    };
}

/* Short rounds last a millisecond on average, and vary so as not to keep step with the target. */
static uint64_t leisure_at(const struct pfl_pace *pace, uint64_t now)
{
    for (size_t i = 0; i < pace->pipeline->derivation_count; i++)
        if (pace->pipeline->derivations[i].needs_short_rounds)
            return PFL_MILLISECOND / 2 + (uint32_t)pfl_hash(now) % (uint32_t)PFL_MILLISECOND;
    return now > pace->last_unrest + CALM_AFTER ? CALM_LEISURE : LEISURE;
}

uint64_t pfl_pace_delay(const struct pfl_pace *pace)
{
    uint64_t now = pfl_now();
    uint64_t leisure = leisure_at(pace, now);
    if (now < pace->hurry_until || now < pace->start_until)
        return PFL_MIN(leisure, pace->interval - (now - pace->last_deep - MARGIN) % pace->interval);
    return leisure;
}
