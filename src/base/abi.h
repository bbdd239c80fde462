/*
 * The parts of the kernel's interface that the system's <linux/perf_event.h> may lack. Whether the
 * running kernel has them is found out at run time.
 */
#ifndef PFL_BASE_ABI_H
#define PFL_BASE_ABI_H

#include "base/macros.h"

#include <perflet/attr.h>

#include <string.h>

#define PFL_SAMPLE_CGROUP (1ULL << 21)
#define PFL_SAMPLE_DATA_PAGE_SIZE (1ULL << 22)
#define PFL_SAMPLE_CODE_PAGE_SIZE (1ULL << 23)
#define PFL_SAMPLE_WEIGHT_STRUCT (1ULL << 24)
#define PFL_SAMPLE_KNOWN ((1ULL << 25) - 1)
#define PFL_FORMAT_LOST (1ULL << 4)
#define PFL_BRANCH_HW_INDEX (1ULL << 17)
#define PFL_BRANCH_COUNTERS (1ULL << 19)
#define PFL_MISC_MMAP_BUILD_ID (1U << 14)

enum {
    PFL_RECORD_LARGEST = 65528,
    PFL_RECORD_FIRST_USER_TYPE = 64, /* from here on, types are made by tools */
    PFL_BUILD_ID_LARGEST = 20,
    PFL_COUNT_CGROUP_SWITCHES = 11,
    PFL_PMU_TYPE_SHIFT = 32, /* in the config of a generic event, which PMU is meant */
};

#define PFL_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Where a bit field lies in its word. A big-endian compiler fills the word from the top. */
static inline unsigned pfl_bit_field_shift(unsigned word_bits, unsigned bits_before, unsigned width)
{
    return PFL_BIG_ENDIAN ? word_bits - bits_before - width : bits_before;
}

/* Copies attributes of any age. Size 0 is how the first version of the struct named its own. */
static inline void pfl_attr_copy(union perflet_attr *copy, const struct perf_event_attr *attr)
{
    size_t size = attr->size ? attr->size : PERF_ATTR_SIZE_VER0;
    memset(copy, 0, sizeof *copy);
    memcpy(copy, attr, PFL_MIN(size, sizeof *copy));
}

/* The smallest size ever published that holds every field in use: old readers refuse more. */
static inline uint32_t pfl_attr_smallest_size(const union perflet_attr *attr)
{
    static const uint8_t published[] = {64, 72, 80, 96, 104, 112, 120, 128, 136, 144};
    uint32_t used = sizeof attr->bytes;
    while (used && !attr->bytes[used - 1])
        used--;
    for (size_t i = 0; i < PFL_COUNT(published); i++)
        if (used <= published[i])
            return published[i];
    return (uint32_t)pfl_align(used, 8);
}

static inline bool pfl_attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The unit of an event's counts and periods, where its attributes alone tell. */
static inline const char *pfl_attr_unit(const struct perf_event_attr *attr)
{
    return pfl_attr_is_clock(attr) ? "ns" : "";
}

#endif
