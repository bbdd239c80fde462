#include "recorder/pace.h"

#include "base/clock.h"
#include "base/macros.h"

#define LEISURE (10 * PFL_MILLISECOND) /* also how long a mapped binary may go unopened */
#define SHORTEST_INTERVAL (PFL_MILLISECOND / 4)
#define MARGIN (PFL_MILLISECOND / 50) /* for the kernel to finish writing a sample */
#define HURRY_WHEN_NEAR (100 * PFL_MILLISECOND)
#define HURRY_WHEN_PAST (500 * PFL_MILLISECOND)

void pfl_pace_init(struct pfl_pace *pace, const struct perf_event_attr *attr, bool reads_blocked)
{
    uint64_t interval = attr->freq ? PFL_SECOND / attr->sample_freq : PFL_MILLISECOND;
    *pace = (struct pfl_pace){
        .interval = PFL_MIN(PFL_MAX(interval, SHORTEST_INTERVAL), LEISURE),
        .leisure = reads_blocked ? PFL_MILLISECOND : LEISURE,
        .hurry_until = attr->sample_stack_user ? pfl_now() + HURRY_WHEN_NEAR : 0,
    };
}

void pfl_pace_note(struct pfl_pace *pace, const struct perf_event_attr *attr,
                   const struct perflet_record *sample, uint64_t stack_used)
{
    bool went_past = stack_used == UINT64_MAX;
    if (stack_used <= attr->sample_stack_user / 4 * 3)
        return;
    pace->hurry_until =
        PFL_MAX(pace->hurry_until, pfl_now() + (went_past ? HURRY_WHEN_PAST : HURRY_WHEN_NEAR));
    pace->last_deep = sample->time;
}

uint64_t pfl_pace_delay(const struct pfl_pace *pace)
{
    uint64_t now = pfl_now();
    if (now >= pace->hurry_until)
        return pace->leisure;
    return PFL_MIN(pace->leisure,
                   pace->interval - (now - pace->last_deep - MARGIN) % pace->interval);
}
