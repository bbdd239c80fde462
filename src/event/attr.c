#include "event/attr.h"

#include "base/abi.h"

#include <errno.h>
#include <strings.h>

struct field {
    const char *name;
    uint8_t offset, size; /* of the word that holds it */
    uint8_t shift, width; /* in the order of declaration */
    bool is_alias;
    struct pfl_version since;
};

#define WORD(field, at, bytes) .name = #field, at, bytes, 0, (bytes)*8
#define FLAG(field, bit) .name = #field, 40, 8, bit, 1
#define SINCE(major, minor) .since = {major, minor}

static const struct field fields[] = {
    {WORD(type, 0, 4)},
    {WORD(size, 4, 4)},
    {WORD(config, 8, 8)},
    {WORD(sample_period, 16, 8)},
    {WORD(sample_freq, 16, 8), true},
    {WORD(sample_type, 24, 8)},
    {WORD(read_format, 32, 8)},
    {FLAG(disabled, 0)},
    {FLAG(inherit, 1)},
    {FLAG(pinned, 2)},
    {FLAG(exclusive, 3)},
    {FLAG(exclude_user, 4)},
    {FLAG(exclude_kernel, 5)},
    {FLAG(exclude_hv, 6)},
    {FLAG(exclude_idle, 7)},
    {FLAG(mmap, 8)},
    {FLAG(comm, 9)},
    {FLAG(freq, 10)},
    {FLAG(inherit_stat, 11)},
    {FLAG(enable_on_exec, 12)},
    {FLAG(task, 13)},
    {FLAG(watermark, 14)},
    {.name = "precise_ip", 40, 8, 15, 2},
    {FLAG(mmap_data, 17)},
    {FLAG(sample_id_all, 18)},
    {FLAG(exclude_host, 19)},
    {FLAG(exclude_guest, 20)},
    {FLAG(exclude_callchain_kernel, 21)},
    {FLAG(exclude_callchain_user, 22)},
    {FLAG(mmap2, 23)},
    {FLAG(comm_exec, 24)},
    {FLAG(use_clockid, 25)},
    {FLAG(context_switch, 26)},
    {FLAG(write_backward, 27)},
    {FLAG(namespaces, 28)},
    {FLAG(ksymbol, 29)},
    {FLAG(bpf_event, 30)},
    {FLAG(aux_output, 31), SINCE(5, 4)},
    {FLAG(cgroup, 32), SINCE(5, 7)},
    {FLAG(text_poke, 33), SINCE(5, 9)},
    {FLAG(build_id, 34), SINCE(5, 12)},
    {FLAG(inherit_thread, 35), SINCE(5, 13)},
    {FLAG(remove_on_exec, 36), SINCE(5, 13)},
    {FLAG(sigtrap, 37), SINCE(5, 13)},
    {FLAG(defer_callchain, 38), SINCE(6, 19)},
    {FLAG(defer_output, 39), SINCE(6, 19)},
    {WORD(wakeup_events, 48, 4)},
    {WORD(wakeup_watermark, 48, 4), true},
    {WORD(bp_type, 52, 4)},
    {WORD(config1, 56, 8)},
    {WORD(bp_addr, 56, 8), true},
    {WORD(kprobe_func, 56, 8), true},
    {WORD(uprobe_path, 56, 8), true},
    {WORD(config2, 64, 8)},
    {WORD(bp_len, 64, 8), true},
    {WORD(kprobe_addr, 64, 8), true},
    {WORD(probe_offset, 64, 8), true},
    {WORD(branch_sample_type, 72, 8)},
    {WORD(sample_regs_user, 80, 8)},
    {WORD(sample_stack_user, 88, 4)},
    {WORD(clockid, 92, 4)},
    {WORD(sample_regs_intr, 96, 8)},
    {WORD(aux_watermark, 104, 4)},
    {WORD(sample_max_stack, 108, 2)},
    {WORD(aux_sample_size, 112, 4), SINCE(5, 5)},
    {WORD(aux_action, 116, 4), SINCE(6, 13)},
    {.name = "aux_start_paused", 116, 4, 0, 1, true},
    {.name = "aux_pause", 116, 4, 1, 1, true},
    {.name = "aux_resume", 116, 4, 2, 1, true},
    {WORD(sig_data, 120, 8), SINCE(5, 13)},
    {WORD(config3, 128, 8), SINCE(6, 3)},
    {WORD(config4, 136, 8), SINCE(6, 19)},
};

static const struct field *find_field(const char *name)
{
    for (size_t i = 0; i < PFL_COUNT(fields); i++)
        if (strcasecmp(fields[i].name, name) == 0)
            return &fields[i];
    return NULL;
}

/* Where the bytes of a shorter word lie in a uint64_t of the same value. */
static size_t low_bytes(const struct field *field)
{
    return PFL_BIG_ENDIAN ? 8U - field->size : 0;
}

static uint64_t load_word(const void *attr, const struct field *field)
{
    uint64_t word = 0;
    memcpy((char *)&word + low_bytes(field), (const char *)attr + field->offset, field->size);
    return word;
}

static unsigned shift_of(const struct field *field)
{
    return pfl_bit_field_shift(field->size * 8U, field->shift, field->width);
}

static uint64_t load(const void *attr, const struct field *field)
{
    return load_word(attr, field) >> shift_of(field) & UINT64_MAX >> (64 - field->width);
}

int perflet_attr_get(const struct perf_event_attr *attr, const char *name, uint64_t *value)
{
    const struct field *field = find_field(name);
    if (!field)
        return -ENOENT;
    bool is_there = field->offset + field->size <= PFL_MAX(attr->size, PERF_ATTR_SIZE_VER0);
    *value = is_there ? load(attr, field) : 0;
    return 0;
}

int perflet_attr_set(union perflet_attr *attr, const char *name, uint64_t value)
{
    const struct field *field = find_field(name);
    if (!field)
        return -ENOENT;
    uint64_t mask = UINT64_MAX >> (64 - field->width);
    if (value > mask)
        return -ERANGE;
    uint64_t word = (load_word(attr, field) & ~(mask << shift_of(field))) | value
                                                                                << shift_of(field);
    memcpy(attr->bytes + field->offset, (char *)&word + low_bytes(field), field->size);
    attr->known.size = PFL_MAX(attr->known.size, pfl_attr_smallest_size(attr));
    return 0;
}

const char *perflet_attr_field(size_t index)
{
    for (size_t i = 0; i < PFL_COUNT(fields); i++)
        if (!fields[i].is_alias && index-- == 0)
            return fields[i].name;
    return NULL;
}

uint64_t pfl_attr_value(const union perflet_attr *attr, const char *field)
{
    return load(attr, find_field(field));
}

const char *pfl_attr_newest(const union perflet_attr *attr, struct pfl_version *since)
{
    const char *newest = NULL;
    *since = (struct pfl_version){0};
    for (const struct field *field = fields; field < fields + PFL_COUNT(fields); field++) {
        if (pfl_version_is_before(*since, field->since) && load(attr, field)) {
            newest = field->name;
            *since = field->since;
        }
    }
    return newest;
}

static uint64_t reverse_bits(uint64_t word)
{
    uint64_t reversed = 0;
    for (unsigned i = 0; i < 64; i++)
        reversed |= (word >> i & 1) << (63 - i);
    return reversed;
}

void pfl_attr_swap(union perflet_attr *attr)
{
    for (const struct field *field = fields; field < fields + PFL_COUNT(fields); field++)
        if (!field->is_alias && !field->shift)
            pfl_reverse_bytes(attr->bytes + field->offset, field->size);

    /* The other compiler filled the word of flags from the other end. */
    const struct field *flags = find_field("disabled");
    uint64_t word = reverse_bits(load_word(attr, flags));
    memcpy(attr->bytes + flags->offset, &word, sizeof word);
    unsigned precise = attr->known.precise_ip;
    attr->known.precise_ip = (precise >> 1 | precise << 1) & 3;
}
