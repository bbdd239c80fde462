/* Where a memory access found its data, in the words that perf uses for the kernel's bits. */
#include "script/script.h"

#include "common/cli.h"

#include <perflet/fields.h>

enum {
    HIT = 1 << 1, /* these two in both the level and the TLB */
    MISS = 1 << 2,
};

static void add_choice(struct text_buffer *out, size_t start, const char *name)
{
    buffer_text(out, out->length > start ? " or " : "");
    buffer_text(out, name);
}

/* `names` has one for each bit, ends with NULL, and has "" for bits that are told otherwise. */
static void add_choices(struct text_buffer *out, size_t start, unsigned bits,
                        const char *const *names)
{
    for (; *names; names++, bits >>= 1)
        if ((bits & 1) && **names)
            add_choice(out, start, *names);
}

static void end_choices(struct text_buffer *out, size_t start, unsigned outcome)
{
    buffer_text(out, out->length == start ? "N/A" : "");
    buffer_text(out, outcome & HIT ? " hit" : "");
    buffer_text(out, outcome & MISS ? " miss" : "");
}

static void print_level(struct text_buffer *out, struct perflet_data_source source)
{
    static const char *const bits[] = {"N/A",
                                       "",
                                       "",
                                       "L1",
                                       "LFB/MAB",
                                       "L2",
                                       "L3",
                                       "Local RAM",
                                       "Remote RAM (1 hop)",
                                       "Remote RAM (2 hops)",
                                       "Remote Cache (1 hop)",
                                       "Remote Cache (2 hops)",
                                       "I/O",
                                       "Uncached",
                                       NULL};
    static const char *const numbers[16] = {
        "",     "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
        "L0",   "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
        "PMEM", "N/A"};
    static const char *const hops[8] = {
        "", "core, same node ", "node, same socket ", "socket, same board ", "board ", "", "", ""};

    size_t start = out->length;
    buffer_text(out, source.remote ? "Remote " : "");
    buffer_text(out, hops[source.hops]);
    size_t choices = out->length;
    add_choices(out, choices, source.hops ? 0 : source.lvl, bits);
    if (source.lvl_num)
        add_choice(out, choices, numbers[source.lvl_num]);
    end_choices(out, start, source.lvl);
}

void script_print_source(struct text_buffer *out, uint64_t data_src)
{
    static const char *const operations[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC", "No"};
    static const char *const snoops[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer", NULL};
    static const char *const tlbs[] = {"N/A", "", "", "L1", "L2", "Walker", "Fault", NULL};

    struct perflet_data_source source = perflet_data_source_unpack(data_src);
    buffer_hex(out, data_src, 16);
    buffer_text(out, " |OP ");
    buffer_text(out, operations[__builtin_ctz(source.op | 1U << (COUNT(operations) - 1))]);
    buffer_text(out, "|LVL ");
    print_level(out, source);

    buffer_text(out, "|SNP ");
    size_t start = out->length;
    add_choices(out, start, source.snoop | (unsigned)source.snoopx << 5, snoops);
    end_choices(out, start, 0);

    buffer_text(out, "|TLB ");
    start = out->length;
    add_choices(out, start, source.dtlb, tlbs);
    end_choices(out, start, source.dtlb);

    buffer_text(out, "|LCK ");
    buffer_text(out, source.lock & 1 ? "N/A" : source.lock & 2 ? "Yes" : "No");
    bool is_unknown = !source.blk || (source.blk & 1);
    buffer_text(out, is_unknown ? "|BLK  N/A" : "|BLK ");
    buffer_text(out, !is_unknown && (source.blk & 2) ? " Data" : "");
    buffer_text(out, !is_unknown && (source.blk & 4) ? " Addr" : "");
}
