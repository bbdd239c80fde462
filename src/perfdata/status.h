/* The word that perflet adds to each sample: how its stack was found. See docs/format.md. */
#ifndef PFL_PERFDATA_STATUS_H
#define PFL_PERFDATA_STATUS_H

#include <perflet/profile.h>
#include <perflet/record.h>
#include <string.h>

#define PFL_STATUS_TAG UINT64_C(0x50464c54)
#define PFL_WAIT_TAG UINT64_C(0x5741)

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
    PFL_INFERENCE_LATER_READ = 11,
    PFL_INFERENCE_MOVED_CODE = 13,
    PFL_INFERENCE_SIMILAR_WAIT = 14,
    PFL_INFERENCE_UNCONFIRMED = 15, /* the mappings may be out of date */
};

/* What a thread waited for. Recordings hold these numbers. */
enum pfl_wait_kind {
    PFL_WAIT_UNKNOWN = 0,
    PFL_WAIT_LOCK = 1,
    PFL_WAIT_CONDITION = 2,
    PFL_WAIT_SLEEP = 3,
    PFL_WAIT_DISK = 4,
    PFL_WAIT_NETWORK = 5,
    PFL_WAIT_PIPE = 6,
    PFL_WAIT_CHILD = 7,
    PFL_WAIT_PAGE_FAULT = 8,
    PFL_WAIT_POLL = 9,
    PFL_WAIT_SIGNAL = 10,
    PFL_WAIT_DEVICE = 11,
    PFL_WAIT_PREEMPTED = 12,
    PFL_WAIT_KINDS
};

struct pfl_status {
    enum perflet_truncation truncation;
    enum pfl_inference inference;
    uint16_t exact_count; /* with an inference: entries of the chain before it, markers included */
    uint8_t wait_kind;    /* an enum pfl_wait_kind, if the thread's system call was seen */
    enum perflet_wait wait;
    uint32_t more_waits; /* than one, which are summed into the sample's period */
};

static inline uint64_t pfl_status_pack(struct pfl_status status)
{
    return PFL_STATUS_TAG << 32 | (uint64_t)status.wait << 28 | (uint64_t)status.inference << 24 |
           (uint64_t)status.truncation << 16 | status.exact_count;
}

/* The word that follows that one, or 0 if none is needed. */
static inline uint64_t pfl_status_pack_wait(struct pfl_status status)
{
    uint64_t word = (uint64_t)status.wait_kind << 32 | status.more_waits;
    return word ? PFL_WAIT_TAG << 48 | word : 0;
}

/* False if the sample has none, as in a file from perf. */
static inline bool pfl_status_unpack(const struct perflet_sample *sample, struct pfl_status *status)
{
    uint64_t word = 0;
    uint64_t second = 0;
    if (sample->rest.size >= sizeof word)
        memcpy(&word, sample->rest.data, sizeof word);
    if (sample->rest.size >= 2 * sizeof word)
        memcpy(&second, (const char *)sample->rest.data + sizeof word, sizeof word);
    second = second >> 48 == PFL_WAIT_TAG ? second : 0;
    *status = (struct pfl_status){.truncation = (uint8_t)(word >> 16),
                                  .inference = (word >> 24) & 15,
                                  .exact_count = (uint16_t)word,
                                  .wait_kind = (uint8_t)(second >> 32),
                                  .wait = (word >> 28) & 15,
                                  .more_waits = (uint32_t)second};
    return word >> 32 == PFL_STATUS_TAG;
}

#endif
