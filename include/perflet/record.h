/*
 * The kernel's records, decoded. Fields have the names of <linux/perf_event.h>; one that the
 * event did not ask for is zero. Pointers lead into the record's own bytes.
 */
#ifndef PERFLET_RECORD_H
#define PERFLET_RECORD_H

#include <perflet/event.h>

/* Counter values in a record: one, or one for each member of a group. */
struct perflet_read {
    uint64_t nr;
    uint64_t time_enabled, time_running;
    const uint64_t *value; /* member i is at value[i * stride] */
    const uint64_t *id;    /* likewise, or NULL without PERF_FORMAT_ID */
    const uint64_t *lost;  /* likewise, or NULL without PERF_FORMAT_LOST */
    size_t stride;
};

struct perflet_registers {
    uint64_t abi;           /* PERF_SAMPLE_REGS_ABI_*; with NONE there are no values */
    uint64_t mask;          /* which registers, by their numbers in <asm/perf_regs.h> */
    const uint64_t *values; /* one for each bit of the mask, lowest first */
};

struct perflet_bytes {
    const void *data;
    uint64_t size;
};

/* Addresses, innermost first, with a PERF_CONTEXT_* marker before each part. */
struct perflet_callchain {
    uint64_t nr;
    const uint64_t *ips;
};

struct perflet_branch_stack {
    uint64_t nr;
    uint64_t hw_idx;
    const struct perf_branch_entry *entries;
    const uint64_t *counters; /* one for each entry, or NULL */
};

enum perflet_deferral {
    PERFLET_DEFERRAL_NONE,
    PERFLET_DEFERRAL_STITCHED,   /* `callchain` has the user's part, which came separately */
    PERFLET_DEFERRAL_UNANSWERED, /* that never came, so `callchain` has the kernel's part only */
};

struct perflet_sample {
    uint64_t ip, addr, period;
    struct perflet_read read;
    struct perflet_callchain callchain;
    struct perflet_bytes raw; /* with the kernel's padding */
    struct perflet_branch_stack branch_stack;
    struct perflet_registers regs_user, regs_intr;
    struct perflet_bytes stack_user; /* only the bytes that the kernel could copy */
    uint64_t weight, data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
    struct perflet_bytes aux;
    struct perflet_bytes rest;      /* whatever follows the last field */
    enum perflet_deferral deferral; /* set by a sampler that stitches; `bytes` stay as they were */
};

/* PERF_RECORD_MMAP and PERF_RECORD_MMAP2. */
struct perflet_mmap {
    uint32_t pid, tid;
    uint64_t addr, len, pgoff;
    uint32_t maj, min; /* these four without PERF_RECORD_MISC_MMAP_BUILD_ID */
    uint64_t ino, ino_generation;
    struct perflet_bytes build_id; /* this with it */
    uint32_t prot, flags;
    const char *filename;
};

struct perflet_comm {
    uint32_t pid, tid;
    const char *comm;
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct perflet_task {
    uint32_t pid, ppid, tid, ptid;
    uint64_t time;
};

/* PERF_RECORD_LOST, and PERF_RECORD_LOST_SAMPLES, which has no id. */
struct perflet_lost {
    uint64_t id, lost;
};

/* PERF_RECORD_THROTTLE and PERF_RECORD_UNTHROTTLE. */
struct perflet_throttle {
    uint64_t time, id, stream_id;
};

/* PERF_RECORD_READ: the last counts of an inherited event. */
struct perflet_final_read {
    uint32_t pid, tid;
    struct perflet_read values;
};

/* PERF_RECORD_AUX. From a sampler with AUX rings, `data` is the new bytes, in two parts if they
 * wrap. */
struct perflet_aux {
    uint64_t aux_offset, aux_size, flags;
    struct perflet_bytes data[2];
};

/* PERF_RECORD_ITRACE_START, and the other thread in PERF_RECORD_SWITCH_CPU_WIDE. */
struct perflet_thread_ids {
    uint32_t pid, tid;
};

struct perflet_namespaces {
    uint32_t pid, tid;
    uint64_t nr_namespaces;
    const struct perf_ns_link_info *links;
};

struct perflet_ksymbol {
    uint64_t addr;
    uint32_t len;
    uint16_t ksym_type, flags;
    const char *name;
};

struct perflet_bpf_event {
    uint16_t type, flags;
    uint32_t id;
    uint8_t tag[8];
};

struct perflet_cgroup {
    uint64_t id;
    const char *path;
};

struct perflet_text_poke {
    uint64_t addr;
    struct perflet_bytes old_bytes, new_bytes;
};

/* PERFLET_RECORD_CALLCHAIN_DEFERRED: the user's part of all samples whose chain ends in `cookie`.
 */
struct perflet_deferred {
    uint64_t cookie;
    struct perflet_callchain callchain;
};

/* The kernel's numbers, which older headers lack. A cookie follows the marker in a call chain. */
#define PERFLET_RECORD_CALLCHAIN_DEFERRED 22
#define PERFLET_CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct perflet_record {
    uint32_t type; /* PERF_RECORD_*; an unknown type has only `bytes` and the sample_id */
    uint16_t misc; /* for a SWITCH, all there is: PERF_RECORD_MISC_SWITCH_OUT and its _PREEMPT */
    size_t event;  /* the index of its event in the sampler or the file */
    struct perflet_bytes bytes; /* all of it, from the header on */

    /* Who and when: from a sample's own fields, or from the sample_id of any other record. */
    uint32_t pid, tid, cpu;
    uint64_t time, id, stream_id;

    union {
        struct perflet_mmap mmap;
        struct perflet_comm comm;
        struct perflet_task task;
        struct perflet_lost lost;
        struct perflet_throttle throttle;
        struct perflet_final_read read;
        struct perflet_aux aux;
        struct perflet_thread_ids itrace_start, next_prev;
        struct perflet_namespaces namespaces;
        struct perflet_ksymbol ksymbol;
        struct perflet_bpf_event bpf_event;
        struct perflet_cgroup cgroup;
        struct perflet_text_poke text_poke;
        uint64_t hw_id; /* PERF_RECORD_AUX_OUTPUT_HW_ID */
        struct perflet_deferred deferred;
        uint64_t reserved[16];
    };
    struct perflet_sample sample; /* valid in a PERF_RECORD_SAMPLE only */
};

/* A static name such as "SAMPLE" for a type of the kernel's, or NULL. */
PERFLET_API const char *perflet_record_type_name(uint32_t type);

/* Translates between bytes and records for one event, whose attributes fix the layout. */
struct perflet_codec;

/* `attr->size` says how much of `attr` is valid. */
PERFLET_API int perflet_codec_open(const struct perf_event_attr *attr, struct perflet_codec **codec,
                                   struct perflet_error *error);
PERFLET_API void perflet_codec_close(struct perflet_codec *codec);

/*
 * Decodes the record that starts at `bytes`, which is aligned to 8 and has `size` readable bytes.
 * Nothing outside the record is read; a malformed one gives -EBADMSG. The result belongs to the
 * codec, and lasts until its next decode or until the bytes go away.
 */
PERFLET_API int perflet_codec_decode(struct perflet_codec *codec, const void *bytes, size_t size,
                                     struct perflet_record **record, struct perflet_error *error);

/*
 * Writes a record as the kernel would, and returns its size. Fails with -EMSGSIZE if that is more
 * than `capacity` or than the format allows.
 */
PERFLET_API int perflet_codec_encode(const struct perflet_codec *codec,
                                     const struct perflet_record *record, void *buffer,
                                     size_t capacity, struct perflet_error *error);

#endif
