/* Where the fields of records lie. The decoder and the encoder both follow these tables. */
#ifndef PFL_CODEC_LAYOUT_H
#define PFL_CODEC_LAYOUT_H

#include "base/abi.h"

#include <perflet/record.h>

enum pfl_field_kind {
    PFL_FIELD_END,
    PFL_FIELD_U16,
    PFL_FIELD_U32,
    PFL_FIELD_U64,
    PFL_FIELD_TAG,    /* 8 bytes that are no number */
    PFL_FIELD_TID,    /* pid and tid */
    PFL_FIELD_CPU,    /* a u32 and its padding */
    PFL_FIELD_STRING, /* padded to 8 */
    PFL_FIELD_FILE,   /* device and inode, or build id */
    PFL_FIELD_READ,
    PFL_FIELD_CALLCHAIN,
    PFL_FIELD_RAW,
    PFL_FIELD_BRANCHES,
    PFL_FIELD_REGS_USER,
    PFL_FIELD_REGS_INTR,
    PFL_FIELD_STACK,
    PFL_FIELD_AUX,
    PFL_FIELD_NAMESPACES,
    PFL_FIELD_POKE, /* two lengths, and as many bytes */
};

struct pfl_field {
    uint16_t kind;   /* enum pfl_field_kind */
    uint16_t offset; /* in struct perflet_record */
};

struct perflet_codec {
    union perflet_attr attr;
    /* The fields that this event has, each list closed by PFL_FIELD_END. */
    struct pfl_field sample[28];
    struct pfl_field sample_id[8];
    size_t sample_id_size;
    /* A sample's first fields are words that only need copying to these places in the record. */
    size_t leading_words;
    uint16_t leading_offsets[28];
    bool empty_branches_have_index; /* while a sample is decoded the second way */
    struct perflet_record record;
};

/* The fields between header and sample_id, or NULL for a sample or an unknown type. */
const struct pfl_field *pfl_record_fields(uint32_t type);

#define PFL_FIELD_IN(record, field) ((void *)((char *)(record) + (field)->offset))

#endif
