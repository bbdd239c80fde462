#include "profile/caveats.h"

#include "base/clock.h"
#include "binary/provider.h"

#include <perflet/sampler.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define LEAST_SAID_PERCENT 0.05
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
    [PERFLET_TRUNCATION_RECORDS_LOST] = "records of switches were lost, so the thread may have "
                                        "waited elsewhere, or run, for part of this time",
    [PERFLET_TRUNCATION_SKID] =
        "a precise address does not fit the stack, which is from a later moment",
    [PERFLET_TRUNCATION_RUNTIME] =
        "a language runtime's frame could not be followed, or its code was gone when it was read",
};

static const char *const inferences[256] = {
    [PFL_INFERENCE_LIVE_STACK] = "outer frames come from reading the live thread",
    [PFL_INFERENCE_RESTLESS_STACK] =
        "outer frames come from a live thread that changes callers, so some are of a moment later",
    [PFL_INFERENCE_MACHINE_CODE] = "code without an unwind table was unwound by its instructions",
    [PFL_INFERENCE_FRAME_POINTER] =
        "a frame pointer was followed that no unwind table confirms, which can skip a caller",
    [PFL_INFERENCE_BLOCKED_THREAD] =
        "a blocked thread was read from outside, because its context switch was not sampled",
    [PFL_INFERENCE_LAST_SAMPLE] = "a preempted thread is shown at its last sample, because its "
                                  "context switch was not sampled",
    [PFL_INFERENCE_SIMILAR_WAIT] = "a wait whose stack was not seen has that of a like wait of its "
                                   "thread, so these totals are estimates",
    [PFL_INFERENCE_UNCONFIRMED] = "the process's mappings could not be confirmed, so frames may be "
                                  "named after a library that was replaced",
    [PFL_INFERENCE_GO_SWITCH] = "Go had switched stacks, and the call that did so was worked out",
    [PFL_INFERENCE_MOVED_CODE] =
        "a runtime moved or freed code, or ended, before it was read, so a "
        "function is named as it was a moment before or after",
    [PFL_INFERENCE_LATER_READ] =
        "Python's callers are not in the sample, and come from reading the thread a moment later; "
        "with root, or CAP_BPF and CAP_PERFMON, nearly all are exact where Python is the command "
        "itself or is attached to",
    [PFL_INFERENCE_FIBER_ROOT] =
        "a function without a caller on its stack is taken for the entry of a fiber",
    [PFL_INFERENCE_SKID] = "a precise address is from an earlier moment than the stack, so its "
                           "callers were worked out",
    [PFL_INFERENCE_THROW] =
        "a C++ exception was overwriting the stack, so callers were checked by their calls",
};

static const char *const unsampled_causes[] = {
    [PERFLET_UNSAMPLED_KERNEL] = "it was in the kernel, and only user space was sampled",
    [PERFLET_UNSAMPLED_SHORT_TASKS] = "tasks ended before their next sample was due",
    [PERFLET_UNSAMPLED_LOST] = "samples were lost",
    [PERFLET_UNSAMPLED_THROTTLED] = "the kernel paused sampling",
    [PERFLET_UNSAMPLED_EXITS] = "the kernel does not measure all of an exit or a context switch",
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

/* Beside the counts of a struct pfl_caveats, the same by weight. */
struct caveat_weights {
    uint64_t truncated[256], inferred[256];
    uint64_t all; /* 0 to say no shares */
};

static void explain_each(const uint64_t counts[256], const uint64_t weights[256], uint64_t all,
                         const char *const reasons[256], const char *state,
                         struct pfl_notices *notices)
{
    for (size_t i = 1; i < 256; i++) {
        if (!counts[i])
            continue;
        char share[40] = "";
        double percent = all ? 100 * (double)weights[i] / (double)all : 0;
        if (percent >= LEAST_SAID_PERCENT)
            snprintf(share, sizeof share, " (%.1f%% by weight)", percent);
        pfl_notices_add(notices, "%" PRIu64 " %s %s%s: %s", counts[i],
                        counts[i] == 1 ? "stack is" : "stacks are", state, share,
                        reasons[i] ? reasons[i] : "for a reason that a later perflet knows");
    }
}

static void explain_stacks(const struct pfl_caveats *caveats, const struct caveat_weights *weights,
                           struct pfl_notices *notices)
{
    explain_each(caveats->inferred, weights->inferred, weights->all, inferences, "partly inferred",
                 notices);
    explain_each(caveats->truncated, weights->truncated, weights->all, truncations, "truncated",
                 notices);
}

/* `profile` may be NULL. */
static const char *about_lost_records(const struct perflet_profile *profile)
{
    bool has_waits = false;
    for (size_t i = 0; profile && i < profile->summaries.count; i++)
        has_waits |= pfl_is_off_cpu(profile->summaries.items[i].event);
    if (has_waits) /* switches are recorded whatever the rate */
        return ", as happens when many threads switch at once: use larger rings";
    if (profile && profile->is_by_perf)
        return ", and if mappings were among them, later names may be wrong: use larger rings, or "
               "sample less often";
    return ": use larger rings, or sample less often";
}

static void explain_losses(const uint64_t losses[PFL_LOSS_KINDS],
                           const struct perflet_profile *profile, struct pfl_notices *notices)
{
    if (losses[PFL_LOSS_LOST])
        pfl_notices_add(notices, "%" PRIu64 " records were lost because a ring was full%s",
                        losses[PFL_LOSS_LOST], about_lost_records(profile));
    if (losses[PFL_LOSS_DROPPED])
        pfl_notices_add(notices, "%" PRIu64 " samples were dropped before they were recorded",
                        losses[PFL_LOSS_DROPPED]);
    if (losses[PFL_LOSS_THROTTLED])
        pfl_notices_add(notices,
                        "the kernel paused sampling %" PRIu64 " times because it cost too much, so "
                        "shares may be off: sample less often",
                        losses[PFL_LOSS_THROTTLED]);
}

void pfl_caveats_explain(const struct pfl_caveats *caveats, struct pfl_notices *notices)
{
    explain_losses(caveats->losses, NULL, notices);
    explain_stacks(caveats, &(struct caveat_weights){0}, notices);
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
                            "%u%% of the samples are in JIT code without names: its runtime may "
                            "have an option to write /tmp/perf-%" PRIu64 ".map or a jitdump",
                            percent, binary->identity.inode);
        else if (percent >= NOTABLE_PERCENT && binary->kind == PFL_BINARY_FILE &&
                 !binary->is_unreadable && pfl_elf_provider.open)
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
    struct caveat_weights weights = {0};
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
        weights.inferred[key->inference] += weight;
        if (key->truncation != PERFLET_TRUNCATION_INFERRED) {
            caveats.truncated[(uint8_t)key->truncation] += samples;
            weights.truncated[(uint8_t)key->truncation] += weight;
        }
        uint32_t node = pfl_profile_node(profile, i);
        const struct pfl_location *leaf =
            node ? &profile->locations.items[profile->nodes.items[node - 1].location] : NULL;
        if (leaf && (leaf->frame->flags & PERFLET_FRAME_UNNAMED))
            unnamed[leaf->binary->position] += weight;
    }
    pfl_vector_each (loss, &profile->losses)
        caveats.losses[loss->kind] += loss->count;
    weights.all = weigh ? all : 0;

    explain_losses(caveats.losses, profile, notices);
    explain_stacks(&caveats, &weights, notices);
    explain_unsampled(profile->cpu_time, notices);
    explain_missing_symbols(profile, unnamed, all, notices);
    free(unnamed);
    return 0;
}
