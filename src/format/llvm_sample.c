/*
 * The text form of LLVM's sample profiles. Each level of inlining is one space further in.
 *
 *     FUNCTION:TOTAL:CALLS
 *      LINE[.DISCRIMINATOR]: COUNT [CALLEE:CALLS]...
 *      LINE[.DISCRIMINATOR]: INLINED_FUNCTION:TOTAL
 */
#include "base/error.h"
#include "format/analyses.h"
#include "query/quote.h"
#include "query/source_counts.h"

#include <inttypes.h>

/* Links are indices + 1. The entry 0 is the root's, and the others follow the nodes. */
struct node_links {
    uint32_t first_child, next;
};

/* Siblings in the order in which they are written: those without a line, by their counts. */
static int compare_nodes(const void *left, const void *right)
{
    const struct pfl_source_node *a = *(const struct pfl_source_node *const *)left;
    const struct pfl_source_node *b = *(const struct pfl_source_node *const *)right;
    return PFL_COMPARE(a->key.kind, b->key.kind)
               ?: PFL_COMPARE(a->key.line, b->key.line)
               ?: PFL_COMPARE(a->key.discriminator, b->key.discriminator)
               ?: PFL_COMPARE(b->count, a->count) ?: PFL_COMPARE(a, b);
}

/* For the caller to free. NULL without memory. */
static struct node_links *link_nodes(const struct pfl_source_counts *counts)
{
    PFL_VECTOR(const struct pfl_source_node *) sorted = {0};
    struct node_links *links = calloc(counts->nodes.count + 1, sizeof *links);
    if (!links || !pfl_vector_reserve(&sorted, counts->nodes.count + 1)) {
        free(links);
        return NULL;
    }
    pfl_vector_each (node, &counts->nodes)
        if (node->count || node->key.parent)
            sorted.items[sorted.count++] = node;
    pfl_vector_sort(&sorted, compare_nodes);
    while (sorted.count) {
        const struct pfl_source_node *node = sorted.items[--sorted.count];
        uint32_t number = (uint32_t)(node - counts->nodes.items) + 1;
        links[number].next = links[node->key.parent].first_child;
        links[node->key.parent].first_child = number;
    }
    pfl_vector_free(&sorted);
    return links;
}

/* Each node but a callee starts a new line of text. */
static void write_node(const struct pfl_source_counts *counts, const struct pfl_source_node *node,
                       int depth, FILE *stream)
{
    const struct pfl_source_key *key = &node->key;
    if (key->parent && key->kind != PFL_SOURCE_CALLEE) {
        fprintf(stream, "\n%*s%" PRIu32, depth, "", key->line);
        if (key->discriminator)
            fprintf(stream, ".%" PRIu32, key->discriminator);
        fputc(':', stream);
    }
    if (key->parent)
        fputc(' ', stream);
    if (key->kind != PFL_SOURCE_LINE) {
        pfl_quote_cut(stream, counts->names.entries.items[key->name].bytes, SIZE_MAX);
        fputc(':', stream);
    }
    fprintf(stream, "%" PRIu64, node->count);
    if (!key->parent)
        fprintf(stream, ":%" PRIu64, node->entries);
}

static int write_tree(const struct pfl_source_counts *counts, FILE *stream)
{
    struct node_links *links = link_nodes(counts);
    if (!links)
        return -ENOMEM;
    int depth = 0;
    for (uint32_t at = links[0].first_child; at;) {
        write_node(counts, &counts->nodes.items[at - 1], depth, stream);
        if (links[at].first_child) {
            at = links[at].first_child;
            depth++;
            continue;
        }
        for (; depth && !links[at].next; depth--)
            at = counts->nodes.items[at - 1].key.parent;
        at = links[at].next;
        if (!depth)
            fputc('\n', stream);
    }
    free(links);
    return 0;
}

static int judge(struct pfl_sample_walk *walk, const struct pfl_code_counts *code,
                 const struct pfl_source_counts *source)
{
    static const char advice[] = "build with clang -gline-tables-only -fdebug-info-for-profiling";
    const char *what = code->is_by_branches ? "branch records" : "samples";
    if (!source->placed) {
        pfl_error_set(walk->error, ENODATA, "none of the %s in %s is in code with line numbers",
                      what, walk->reader->name);
        pfl_error_remedy(walk->error, "%s", advice);
        return -ENODATA;
    }
    double missing = 100 - 100 * (double)source->placed / (double)code->runs;
    if (missing >= 1)
        pfl_notices_add(
            &walk->notices,
            "%.0f%% of the %s in user space are left out: their code has no line numbers", missing,
            what);
    if (!source->has_discriminators)
        pfl_notices_add(&walk->notices,
                        "the code has no discriminators, so the paths through one line share a "
                        "count: %s",
                        advice);
    return 0;
}

int pfl_write_llvm_sample(struct pfl_sample_walk *walk, FILE *stream)
{
    struct pfl_code_counts code = {0};
    struct pfl_source_counts source = {0};
    int result = pfl_code_counts_read(&code, walk);
    pfl_vector_each (binary, &code.binaries)
        if (result == 0)
            result = pfl_source_counts_add(&source, binary, code.is_by_branches, &walk->notices);
    pfl_source_counts_sum(&source);
    if (result == 0)
        result = judge(walk, &code, &source) ?: write_tree(&source, stream);
    pfl_source_counts_free(&source);
    pfl_code_counts_free(&code);
    return result;
}
