/* The fixed parts of a perf.data file. docs/format.md describes what perflet puts in one. */
#ifndef PFL_PERFDATA_FORMAT_H
#define PFL_PERFDATA_FORMAT_H

#include "base/cursor.h"

#include <linux/perf_event.h>

#define PFL_FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" on a little-endian machine */
#define PFL_KERNEL_MAPPING "[kernel.kallsyms]"
#define PFL_FRAME_TAG "perflet" /* with its zero byte */

struct pfl_file_section {
    uint64_t offset, size;
};

struct pfl_file_header {
    uint64_t magic;
    uint64_t size;      /* of this header */
    uint64_t attr_size; /* of an entry in `attrs`: attributes, then the section of their ids */
    struct pfl_file_section attrs, data, event_types;
    uint64_t features[4]; /* a section for each bit follows the data */
};

enum pfl_feature {
    PFL_FEATURE_TRACING_DATA = 1,
    PFL_FEATURE_BUILD_ID = 2,
    PFL_FEATURE_HOSTNAME = 3,
    PFL_FEATURE_OSRELEASE = 4,
    PFL_FEATURE_VERSION = 5,
    PFL_FEATURE_ARCH = 6,
    PFL_FEATURE_NRCPUS = 7,
    PFL_FEATURE_CMDLINE = 11,
    PFL_FEATURE_EVENT_DESC = 12,
    PFL_FEATURE_PMU_MAPPINGS = 16,
    PFL_FEATURE_GROUP_DESC = 17,
    PFL_FEATURE_DIR_FORMAT = 24,
    PFL_FEATURE_COMPRESSED = 27,
    PFL_FEATURE_HYBRID_TOPOLOGY = 30,
    PFL_FEATURE_FIRST_UNKNOWN = 35,
};

/* The records that perf adds to the kernel's. Those up to 67, and 80, are a pipe's header. */
enum {
    PFL_RECORD_ATTR = 64,
    PFL_RECORD_EVENT_TYPE = 65,
    PFL_RECORD_TRACING_DATA = 66, /* followed by as many bytes as its first field, a u32, says */
    PFL_RECORD_BUILD_ID = 67,
    PFL_RECORD_FINISHED_ROUND = 68,
    PFL_RECORD_AUXTRACE = 71, /* followed by as many bytes as its first field says */
    PFL_RECORD_EVENT_UPDATE = 78,
    PFL_RECORD_FEATURE = 80,
    PFL_RECORD_COMPRESSED = 81,  /* the next part of one zstd stream of records */
    PFL_RECORD_COMPRESSED2 = 83, /* the same after its size, and padded */
    PFL_RECORD_FIRST_UNKNOWN = 87,
};

/* The header of the record at the cursor, in our byte order; zeros if there is none. */
static inline struct perf_event_header pfl_header_at(struct pfl_cursor cursor, bool is_swapped)
{
    struct perf_event_header header;
    pfl_cursor_copy(&cursor, &header, sizeof header);
    if (!is_swapped)
        return header;
    return (struct perf_event_header){__builtin_bswap32(header.type),
                                      __builtin_bswap16(header.misc),
                                      __builtin_bswap16(header.size)};
}

/* Whether the body of an EVENT_TYPE record, which perf ignores, defines a language's frame. */
static inline bool pfl_take_frame_tag(struct pfl_cursor *body)
{
    const void *tag = pfl_cursor_take(body, sizeof PFL_FRAME_TAG);
    return tag && memcmp(tag, PFL_FRAME_TAG, sizeof PFL_FRAME_TAG) == 0;
}

#endif
