#include "query/source_counts.h"

#include "symbol/positions.h"

#include <errno.h>

/* From `address` up to the next step, each instruction ran `count` times. */
struct coverage_step {
    uint64_t address;
    uint64_t count;
};

struct placing {
    struct pfl_source_counts *counts;
    struct pfl_positions *positions;
    const struct pfl_image *image;
    bool is_by_branches;
    PFL_VECTOR(struct coverage_step) steps;
    PFL_VECTOR(uint64_t) functions; /* the starts of those that ran */
};

/* Returns its index + 1, or 0 without memory. `name` may be NULL. */
static uint32_t find_node(struct pfl_source_counts *counts, struct pfl_source_key key,
                          const char *name)
{
    int number = name ? pfl_pool_add(&counts->names, name, strlen(name)) : 0;
    key.name = (uint64_t)number;
    int index = number < 0 ? number : pfl_pool_add(&counts->keys, &key, sizeof key);
    if (index < 0 || ((size_t)index == counts->nodes.count &&
                      !pfl_vector_push(&counts->nodes, (struct pfl_source_node){.key = key})))
        return 0;
    return (uint32_t)index + 1;
}

/* Likewise the node of a row's line. */
static uint32_t find_line(struct pfl_source_counts *counts, const struct pfl_code_row *row)
{
    struct pfl_source_key key = {.kind = PFL_SOURCE_FUNCTION};
    for (size_t i = row->positions.count; i-- > 0;) {
        const struct pfl_source_position *position = &row->positions.items[i];
        key.parent = find_node(counts, key, position->function);
        key.line = position->line;
        key.discriminator = position->discriminator;
        if (!key.parent)
            return 0;
    }
    key.kind = PFL_SOURCE_LINE;
    return find_node(counts, key, NULL);
}

static int find_row(const struct placing *placing, uint64_t offset, uint64_t *address,
                    const struct pfl_code_row **row)
{
    *row = NULL;
    return pfl_image_address(placing->image, offset, address)
               ? pfl_positions_find(placing->positions, *address, row)
               : 0;
}

/* A run that leaves its function is not true: records are missing between its ends. */
static int add_steps(struct placing *placing, const struct pfl_counted_pair *run)
{
    uint64_t first;
    const struct pfl_code_row *row;
    int result = find_row(placing, run->from, &first, &row);
    if (!row || run->to - run->from >= row->function_end - first)
        return result;
    placing->counts->placed += run->count;
    struct coverage_step end = {first + (run->to - run->from) + 1, -run->count};
    return pfl_vector_push(&placing->steps, (struct coverage_step){first, run->count}) &&
                   pfl_vector_push(&placing->steps, end) &&
                   pfl_vector_push(&placing->functions, row->function_start)
               ? 0
               : -ENOMEM;
}

/* Turns the steps from changes into counts, with one step for each address. */
static void accumulate_steps(struct placing *placing)
{
    size_t kept = 0;
    uint64_t count = 0;
    pfl_vector_sort_by_key(&placing->steps);
    pfl_vector_each (step, &placing->steps) {
        count += step->count;
        kept -= kept && placing->steps.items[kept - 1].address == step->address;
        placing->steps.items[kept++] = (struct coverage_step){step->address, count};
    }
    placing->steps.count = kept;
}

/*
 * Every instruction of a line runs as often as the line, so branch records count the most frequent
 * one. A sample hits only one instruction, so samples add up.
 */
static uint64_t combine(const struct placing *placing, uint64_t a, uint64_t b)
{
    return placing->is_by_branches ? PFL_MAX(a, b) : a + b;
}

static uint64_t count_between(const struct placing *placing, uint64_t start, uint64_t end)
{
    size_t at = pfl_vector_count_up_to(&placing->steps, start);
    uint64_t count = at ? placing->steps.items[at - 1].count : 0;
    for (; at < placing->steps.count && placing->steps.items[at].address < end; at++)
        count = combine(placing, count, placing->steps.items[at].count);
    return count;
}

/* Lines that did not run get a count too, which tells the compiler that they are cold. */
static int add_function(struct placing *placing, uint64_t address)
{
    const struct pfl_segment *code = pfl_image_segment(placing->image, address);
    for (uint64_t end = address + 1; code && address < PFL_MIN(end, code->address + code->size);) {
        const struct pfl_code_row *row;
        if (pfl_positions_find(placing->positions, address, &row) < 0)
            return -ENOMEM;
        if (row && row->has_line) {
            uint32_t line = find_line(placing->counts, row);
            if (!line)
                return -ENOMEM;
            uint64_t *count = &placing->counts->nodes.items[line - 1].count;
            *count =
                combine(placing, *count, count_between(placing, address, row->end) * row->copies);
        }
        end = row ? row->function_end : end;
        address = row ? row->end : address + 1;
    }
    return 0;
}

/* A jump to the start of a function is a call. */
static int add_call(struct placing *placing, const struct pfl_counted_pair *jump)
{
    struct pfl_source_counts *counts = placing->counts;
    uint64_t address;
    const struct pfl_code_row *row;
    int result = find_row(placing, jump->to, &address, &row);
    if (!row || address != row->function_start)
        return result;
    const char *name = row->positions.items[row->positions.count - 1].function;
    uint32_t node = find_node(counts, (struct pfl_source_key){.kind = PFL_SOURCE_FUNCTION}, name);
    if (!node)
        return -ENOMEM;
    counts->nodes.items[node - 1].entries += jump->count;

    result = find_row(placing, jump->from, &address, &row);
    if (!row || !row->has_line)
        return result;
    struct pfl_source_key callee = {.parent = find_line(counts, row), .kind = PFL_SOURCE_CALLEE};
    if (!callee.parent || !(node = find_node(counts, callee, name)))
        return -ENOMEM;
    counts->nodes.items[node - 1].count += jump->count;
    return 0;
}

static int place(struct placing *placing, const struct pfl_binary_counts *code)
{
    pfl_vector_each (run, &code->runs.list)
        if (add_steps(placing, run) < 0)
            return -ENOMEM;
    accumulate_steps(placing);
    pfl_vector_sort_by_key(&placing->functions);
    pfl_vector_each (start, &placing->functions)
        if ((start == placing->functions.items || start[-1] != *start) &&
            add_function(placing, *start) < 0)
            return -ENOMEM;
    pfl_vector_each (jump, &code->jumps.list)
        if (add_call(placing, jump) < 0)
            return -ENOMEM;
    placing->counts->has_discriminators |= pfl_positions_saw_discriminators(placing->positions);
    return 0;
}

int pfl_source_counts_add(struct pfl_source_counts *counts, const struct pfl_binary_counts *code,
                          bool is_by_branches, struct pfl_notices *notices)
{
    struct placing placing = {.counts = counts,
                              .image = pfl_binary_image(code->binary),
                              .is_by_branches = is_by_branches};
    if (!placing.image && code->binary->kind == PFL_BINARY_FILE)
        pfl_notices_add(notices, "%s is not in the profile: it %s", code->binary->path,
                        code->binary->failure == ESTALE ? "has changed since it ran"
                                                        : "cannot be read");
    int result = placing.image ? pfl_positions_open(code->binary, notices, &placing.positions) : 0;
    if (placing.positions)
        result = place(&placing, code);
    pfl_positions_close(placing.positions);
    pfl_vector_free(&placing.steps);
    pfl_vector_free(&placing.functions);
    return result;
}

void pfl_source_counts_sum(struct pfl_source_counts *counts)
{
    for (size_t i = counts->nodes.count; i-- > 0;) {
        const struct pfl_source_node *node = &counts->nodes.items[i];
        if (node->key.parent && node->key.kind != PFL_SOURCE_CALLEE)
            counts->nodes.items[node->key.parent - 1].count += node->count;
    }
}

void pfl_source_counts_free(struct pfl_source_counts *counts)
{
    pfl_vector_free(&counts->nodes);
    pfl_pool_free(&counts->keys);
    pfl_pool_free(&counts->names);
}
