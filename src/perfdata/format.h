/* The fixed parts of a perf.data file. docs/format.md describes what perflet puts in one. */
#ifndef PFL_PERFDATA_FORMAT_H
#define PFL_PERFDATA_FORMAT_H

#include <stdint.h>

#define PFL_FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" on a little-endian machine */
#define PFL_KERNEL_MAPPING "[kernel.kallsyms]"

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
    PFL_FEATURE_DIR_FORMAT = 24,
    PFL_FEATURE_COMPRESSED = 27,
};

enum {
    PFL_RECORD_FINISHED_ROUND = 68,
    PFL_RECORD_AUXTRACE = 71, /* followed by as many bytes as its first field says */
};

#endif
