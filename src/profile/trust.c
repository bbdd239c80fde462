#include "profile/trust.h"

#include <inttypes.h>

static const char *const truncations[256] = {
    [PERFLET_TRUNCATION_NOT_RECORDED] = "no call graph was recorded",
    [PERFLET_TRUNCATION_NO_UNWIND_TABLE] = "code has neither an unwind table nor a frame pointer",
    [PERFLET_TRUNCATION_BAD_UNWIND_TABLE] = "an unwind table could not be followed",
    [PERFLET_TRUNCATION_NO_BINARY] = "a binary could not be read",
    [PERFLET_TRUNCATION_UNKNOWN_CODE] = "an address leads to no known code",
    [PERFLET_TRUNCATION_STACK_GONE] = "the rest of the stack was not copied, and was gone",
    [PERFLET_TRUNCATION_STACK_DENIED] =
        "reading the rest from the live thread is not permitted (it needs ptrace rights)",
    [PERFLET_TRUNCATION_STACK_CHANGED] = "the rest of the stack had changed when it was read",
    [PERFLET_TRUNCATION_TOO_DEEP] = "deeper than the limit on frames",
    [PERFLET_TRUNCATION_NO_FRAME_POINTER] =
        "the frame pointers end before the root (--call-graph dwarf needs none)",
    [PERFLET_TRUNCATION_ARCHITECTURE] = "perflet cannot unwind this kind of machine code",
    [PERFLET_TRUNCATION_UNANSWERED] =
        "the thread did not return from the kernel, so its deferred chain never came",
    [PERFLET_TRUNCATION_WAIT_UNSEEN] =
        "a wait ended before its stack could be read (kernel.perf_event_paranoid=1 shows all)",
};

static const char *const inferences[256] = {
    [PFL_INFERENCE_LIVE_STACK] = "outer frames come from reading the live thread",
    [PFL_INFERENCE_RESTLESS_STACK] =
        "outer frames come from a live thread that changes callers, so some are of a moment later",
    [PFL_INFERENCE_MACHINE_CODE] = "code without an unwind table was unwound by its instructions",
    [PFL_INFERENCE_FRAME_POINTER] =
        "a frame pointer was followed that no table vouches for, which can skip a caller",
    [PFL_INFERENCE_BLOCKED_THREAD] =
        "a blocked thread was read from outside, for want of a sample at its switch",
    [PFL_INFERENCE_LAST_SAMPLE] =
        "a preempted thread is shown at its last sample, for want of one at its switch",
};

void pfl_trust_count(struct pfl_trust *trust, struct pfl_status status,
                     struct perflet_summary *summary)
{
    trust->truncated[(uint8_t)status.truncation]++;
    trust->inferred[(uint8_t)status.inference]++;
    if (status.truncation)
        summary->truncated++;
    else if (status.inference)
        summary->inferred++;
    else
        summary->exact++;
}

static void explain_each(const uint64_t counts[256], const char *const reasons[256],
                         const char *state, struct pfl_notices *notices)
{
    for (size_t i = 1; i < 256; i++)
        if (counts[i])
            pfl_notices_add(notices, "%" PRIu64 " %s %s: %s", counts[i],
                            counts[i] == 1 ? "stack is" : "stacks are", state,
                            reasons[i] ? reasons[i] : "for a reason that a later perflet knows");
}

void pfl_trust_explain(const struct pfl_trust *trust, struct pfl_notices *notices)
{
    if (trust->lost)
        pfl_notices_add(notices,
                        "%" PRIu64 " records were lost because a ring was full: sample less often "
                        "(-F) or use larger rings (-m)",
                        trust->lost);
    if (trust->dropped && !trust->lost) /* perf repeats its lost records as these */
        pfl_notices_add(notices, "%" PRIu64 " samples were dropped before they were recorded",
                        trust->dropped);
    if (trust->throttles)
        pfl_notices_add(notices,
                        "the kernel paused sampling %" PRIu64 " times because it cost too much, so "
                        "shares may be off: sample less often (-F)",
                        trust->throttles);
    explain_each(trust->inferred, inferences, "partly inferred", notices);
    explain_each(trust->truncated, truncations, "truncated", notices);
}
