#include "recorder/pace.h"

#include "base/clock.h"
#include "base/macros.h"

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

void pfl_pace_init(struct pfl_pace *pace, const struct perf_event_attr *attr, bool reads_blocked)
{
    uint64_t interval = attr->freq ? PFL_SECOND / attr->sample_freq : PFL_MILLISECOND;
    *pace = (struct pfl_pace){
        .interval = PFL_MIN(PFL_MAX(interval, SHORTEST_INTERVAL), LEISURE),
        .leisure = reads_blocked ? PFL_MILLISECOND : LEISURE,
        .start_until = attr->sample_stack_user ? pfl_now() + HURRY_AT_START : 0,
        .last_unrest = pfl_now(),
    };
}

void pfl_pace_note(struct pfl_pace *pace, const struct perf_event_attr *attr,
                   const struct perflet_record *sample, const struct pfl_chain *chain)
{
    if (++pace->samples == FIRST_SAMPLES)
        pace->start_until = 0;
    if (chain->stack_used <= attr->sample_stack_user / 4 * 3)
        return;

    /* A recursion shows on its way down that it will pass the window. A large frame does not. */
    size_t in_window = chain->status.inference ? chain->status.exact_count : chain->count;
    bool is_sudden =
        chain->stack_used == UINT64_MAX && in_window * USUAL_FRAME < attr->sample_stack_user;
    pace->hurry_until =
        PFL_MAX(pace->hurry_until, pfl_now() + (is_sudden ? HURRY_WHEN_SUDDEN : HURRY_WHEN_DEEP));
    pace->last_deep = pace->last_unrest = sample->time;
}

uint64_t pfl_pace_delay(const struct pfl_pace *pace)
{
    uint64_t now = pfl_now();
    if (now < pace->hurry_until || now < pace->start_until)
        return PFL_MIN(pace->leisure,
                       pace->interval - (now - pace->last_deep - MARGIN) % pace->interval);
    return pace->leisure == LEISURE && now > pace->last_unrest + CALM_AFTER ? CALM_LEISURE
                                                                            : pace->leisure;
}
