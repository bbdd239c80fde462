/* The word that perflet adds to each sample: how its stack was found. See docs/format.md. */
#ifndef PFL_PERFDATA_STATUS_H
#define PFL_PERFDATA_STATUS_H

#include <perflet/profile.h>
#include <perflet/record.h>
#include <string.h>

#define PFL_STATUS_TAG UINT64_C(0x50464c54)

enum pfl_inference {
    PFL_INFERENCE_NONE = 0,
    PFL_INFERENCE_LIVE_STACK = 1,
    PFL_INFERENCE_FRAME_POINTER = 2,
    PFL_INFERENCE_MACHINE_CODE = 3,
    PFL_INFERENCE_BLOCKED_THREAD = 4,
    PFL_INFERENCE_LAST_SAMPLE = 5,
    PFL_INFERENCE_RESTLESS_STACK = 6,
    PFL_INFERENCE_FIBER_ROOT = 7,
    PFL_INFERENCE_SKID = 8,
    PFL_INFERENCE_THROW = 9,
    PFL_INFERENCE_GO_SWITCH = 10,
    PFL_INFERENCE_MOVED_CODE = 13,
    PFL_INFERENCE_UNCONFIRMED = 15, /* the mappings may be out of date */
};

struct pfl_status {
    enum perflet_truncation truncation;
    enum pfl_inference inference;
    uint16_t exact_count; /* with an inference: entries of the chain before it, markers included */
    enum perflet_wait wait;
};

static inline uint64_t pfl_status_pack(struct pfl_status status)
{
    return PFL_STATUS_TAG << 32 | (uint64_t)status.wait << 28 | (uint64_t)status.inference << 24 |
           (uint64_t)status.truncation << 16 | status.exact_count;
}

/* False if the sample has none, as in a file from perf. */
static inline bool pfl_status_unpack(const struct perflet_sample *sample, struct pfl_status *status)
{
    uint64_t word = 0;
    if (sample->rest.size >= sizeof word)
        memcpy(&word, sample->rest.data, sizeof word);
    *status = (struct pfl_status){(uint8_t)(word >> 16), (word >> 24) & 15, (uint16_t)word,
                                  (word >> 28) & 15};
    return word >> 32 == PFL_STATUS_TAG;
}

#endif
