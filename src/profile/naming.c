/* Names the locations for which the file held no names, and says what kept some from it. */
#include "profile/identify.h"
#include "profile/namer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    NOTABLE_PERCENT = 5,
};

static void note_missing_symbols(struct perflet_profile *profile, uint64_t *unnamed_samples)
{
    uint64_t all = 0;
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        all += profile->tallies.items[i].samples;
        if (!key->node)
            continue;
        const struct pfl_location *leaf =
            &profile->locations.items[profile->nodes.items[key->node - 1].location];
        if (leaf->frame->flags & PERFLET_FRAME_UNNAMED)
            unnamed_samples[leaf->binary->index] += profile->tallies.items[i].samples;
    }
    for (size_t i = 0; all && i < profile->binaries.list.count; i++) {
        uint64_t percent = unnamed_samples[i] * 100 / all;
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

static void note_missing_binaries(struct perflet_profile *profile, const struct pfl_namer *namer)
{
    const struct pfl_naming_job *most = NULL;
    size_t count = 0;
    pfl_vector_each (each, &namer->jobs) {
        const struct pfl_naming_job *job = *each;
        if (!job || !job->offsets.count || job->names->binary->failure != ENOENT)
            continue;
        count++;
        most = !most || job->offsets.count > most->offsets.count ? job : most;
    }
    if (most)
        pfl_identify_note_missing(&profile->notices, most->names->binary, count);
}

int pfl_profile_name(struct perflet_profile *profile)
{
    int result = pfl_namer_finish(profile);
    if (result == 0)
        note_missing_binaries(profile, profile->namer);
    pfl_namer_free(profile);

    uint64_t *unnamed_samples =
        result == 0 ? calloc(profile->binaries.list.count + 1, sizeof(uint64_t)) : NULL;
    if (!unnamed_samples)
        return -ENOMEM;
    pfl_vector_each (location, &profile->locations)
        location->frame = pfl_names_find(profile->names.by_binary.items[location->binary->index],
                                         location->offset);
    note_missing_symbols(profile, unnamed_samples);
    free(unnamed_samples);
    return 0;
}
