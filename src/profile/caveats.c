#include "profile/caveats.h"

#include "base/clock.h"

#include <perflet/sampler.h>

#include <errno.h>
#include <inttypes.h>

#define NOTABLE_TIME (20 * PFL_MILLISECOND)

enum {
    NOTABLE_PERCENT = 5,
};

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
        "the frame pointers end before the root (unwinding by DWARF needs none)",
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

static const char *const unsampled_causes[] = {
    [PERFLET_UNSAMPLED_KERNEL] = "it was in the kernel, and only user space was sampled",
    [PERFLET_UNSAMPLED_SHORT_TASKS] = "tasks ended before their next sample was due",
    [PERFLET_UNSAMPLED_LOST] = "samples were lost",
    [PERFLET_UNSAMPLED_THROTTLED] = "the kernel paused sampling",
    [PERFLET_UNSAMPLED_EXITS] = "the kernel tears a process down after it removes the events",
    [PERFLET_UNSAMPLED_UNFOLLOWED] = "a program was setuid or unreadable",
};

struct pfl_loss pfl_loss_of(const struct perflet_record *record)
{
    if (record->type == PERF_RECORD_LOST)
        return (struct pfl_loss){.count = record->lost.lost, .kind = PFL_LOSS_LOST};
    if (record->type == PERF_RECORD_LOST_SAMPLES)
        return (struct pfl_loss){.count = record->lost.lost, .kind = PFL_LOSS_DROPPED};
    return (struct pfl_loss){.count = record->type == PERF_RECORD_THROTTLE,
                             .kind = PFL_LOSS_THROTTLED};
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

void pfl_caveats_explain(const struct pfl_caveats *caveats, struct pfl_notices *notices)
{
    const uint64_t *losses = caveats->losses;
    if (losses[PFL_LOSS_LOST])
        pfl_notices_add(notices,
                        "%" PRIu64 " records were lost because a ring was full: use larger rings, "
                        "or sample less often",
                        losses[PFL_LOSS_LOST]);
    if (losses[PFL_LOSS_DROPPED])
        pfl_notices_add(notices, "%" PRIu64 " samples were dropped before they were recorded",
                        losses[PFL_LOSS_DROPPED]);
    if (losses[PFL_LOSS_THROTTLED])
        pfl_notices_add(notices,
                        "the kernel paused sampling %" PRIu64 " times because it cost too much, so "
                        "shares may be off: sample less often",
                        losses[PFL_LOSS_THROTTLED]);
    explain_each(caveats->inferred, inferences, "partly inferred", notices);
    explain_each(caveats->truncated, truncations, "truncated", notices);
}

static void explain_unsampled(struct pfl_cpu_time time, struct pfl_notices *notices)
{
    if (time.unsampled < NOTABLE_TIME || time.unsampled < time.used / 100 * NOTABLE_PERCENT)
        return;
    const char *cause =
        time.cause < PFL_COUNT(unsampled_causes) ? unsampled_causes[time.cause] : NULL;
    pfl_notices_add(notices, "no sample stands for %.2f s of the %.2f s of CPU time%s%s",
                    (double)time.unsampled / 1e9, (double)time.used / 1e9,
                    cause ? ", mostly because " : "", cause ? cause : "");
}

/* `unnamed` has, for each binary, the weight of the stacks whose leaf is there and has no name. */
static void explain_missing_symbols(const struct perflet_profile *profile, const uint64_t *unnamed,
                                    uint64_t all, struct pfl_notices *notices)
{
    for (size_t i = 0; all && i < profile->binaries.count; i++) {
        unsigned percent = (unsigned)((double)unnamed[i] * 100 / (double)all);
        const struct pfl_profile_binary *binary = profile->binaries.items[i];
        if (percent >= NOTABLE_PERCENT && (binary->names->flags & PERFLET_FRAME_JIT))
            pfl_notices_add(notices,
                            "%u%% of the samples are in JIT code without names: try node "
                            "--perf-basic-prof, python -X perf, or for Java jcmd %" PRIu64
                            " Compiler.perfmap",
                            percent, binary->identity.inode);
        else if (percent >= NOTABLE_PERCENT && binary->kind == PFL_BINARY_FILE &&
                 !binary->is_unreadable)
            pfl_notices_add(notices,
                            "%u%% of the samples are in functions of %s that have no symbols: "
                            "install its debug package, which will name them in this recording too",
                            percent, binary->path);
    }
}

int pfl_caveats_of_profile(const struct perflet_profile *profile, pfl_stack_weigher *weigh,
                           const void *context, struct pfl_notices *notices)
{
    struct pfl_caveats caveats = {0};
    uint64_t all = 0;
    uint64_t *unnamed = calloc(profile->binaries.count + 1, sizeof *unnamed);
    if (!unnamed)
        return -ENOMEM;

    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        uint64_t samples = profile->tallies.items[i].samples;
        uint64_t weight = weigh ? weigh(context, i) : samples;
        if (!weight)
            continue;
        all += weight;
        caveats.inferred[key->inference] += samples;
        if (key->truncation != PERFLET_TRUNCATION_INFERRED)
            caveats.truncated[(uint8_t)key->truncation] += samples;
        const struct pfl_location *leaf =
            key->node ? &profile->locations.items[profile->nodes.items[key->node - 1].location]
                      : NULL;
        if (leaf && (leaf->frame->flags & PERFLET_FRAME_UNNAMED))
            unnamed[leaf->binary->position] += weight;
    }
    pfl_vector_each (loss, &profile->losses)
        caveats.losses[loss->kind] += loss->count;

    pfl_caveats_explain(&caveats, notices);
    explain_unsampled(profile->cpu_time, notices);
    explain_missing_symbols(profile, unnamed, all, notices);
    free(unnamed);
    return 0;
}
