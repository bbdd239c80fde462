#include "language/splice.h"

#define USER ((uint64_t)PERF_CONTEXT_USER)

void pfl_splice_edit(struct pfl_splice *splice, const struct pfl_chain *chain, size_t entry,
                     enum pfl_edit_kind kind, uint64_t value)
{
    if (entry >= chain->count || chain->entries[entry] >= (uint64_t)PERF_CONTEXT_MAX)
        return;
    struct pfl_chain_edit edit = {(uint64_t)entry << 32 | splice->edits.count,
                                  chain->entries[entry], value, kind};
    splice->has_failed |= !pfl_vector_push(&splice->edits, edit);
}

void pfl_splice_cut_callers(struct pfl_splice *splice, const struct pfl_chain *chain, size_t entry,
                            enum perflet_truncation truncation)
{
    while (splice->edits.count && splice->edits.items[splice->edits.count - 1].place >> 32 >= entry)
        splice->edits.count--;
    pfl_splice_edit(splice, chain, entry, PFL_EDIT_CUT, truncation);
}

struct splicing {
    uint64_t *entries;
    size_t count;
    struct pfl_status status;
    bool is_cut;
};

static void cut(struct splicing *out, enum perflet_truncation truncation)
{
    out->is_cut = true;
    out->status.truncation = truncation;
}

static void put(struct splicing *out, uint64_t entry)
{
    if (out->count == PFL_CHAIN_LONGEST)
        cut(out, PERFLET_TRUNCATION_TOO_DEEP);
    if (!out->is_cut)
        out->entries[out->count++] = entry;
}

static void infer(struct splicing *out, enum pfl_inference inference)
{
    if (!out->status.inference) {
        out->status.inference = inference;
        out->status.exact_count = (uint16_t)out->count;
    }
}

/* Puts an entry and what its edits add. Returns the first edit of a later entry. */
static const struct pfl_chain_edit *put_edited(struct splicing *out, const struct pfl_chain *chain,
                                               size_t index, const struct pfl_chain_edit *edit,
                                               const struct pfl_chain_edit *end)
{
    bool is_kept = true;
    size_t before = out->count;
    for (; edit < end && edit->place >> 32 == index; edit++) {
        if (edit->pc != chain->entries[index] || out->is_cut)
            continue;
        if (edit->kind == PFL_EDIT_ADD)
            put(out, edit->value);
        else if (edit->kind == PFL_EDIT_INFER)
            infer(out, (enum pfl_inference)edit->value);
        else if (edit->kind == PFL_EDIT_CUT)
            cut(out, (enum perflet_truncation)edit->value);
        else
            is_kept = false;
    }

    /* Only a marker tells an exact address from a return address. */
    bool has_added = out->count > before;
    bool is_exact = index && chain->entries[index - 1] == USER;
    if (is_kept && is_exact && has_added)
        put(out, USER);
    if (is_kept || (is_exact && !has_added))
        put(out, chain->entries[index]);
    return edit;
}

bool pfl_splice_apply(struct pfl_splice *splice, struct pfl_chain *chain)
{
    if (!splice->edits.count && !splice->has_failed)
        return false;
    pfl_vector_sort_by_key(&splice->edits);
    const struct pfl_chain_edit *edit = splice->edits.items;
    const struct pfl_chain_edit *end = edit ? edit + splice->edits.count : NULL;
    struct splicing out = {splice->entries, .status = {.truncation = chain->status.truncation}};
    for (size_t i = 0; i < chain->count && !out.is_cut; i++) {
        if (chain->status.inference && i == chain->status.exact_count)
            infer(&out, chain->status.inference);
        edit = put_edited(&out, chain, i, edit, end);
        if (splice->has_failed && i && chain->entries[i - 1] == USER)
            cut(&out, PERFLET_TRUNCATION_NOT_RECORDED);
    }

    /* A cut before the first user frame keeps that frame, since a sample needs a place. */
    size_t count = out.count;
    if (count && count < chain->count && out.entries[count - 1] == USER &&
        memcmp(out.entries, chain->entries, count * sizeof *out.entries) == 0)
        out.entries[out.count++] = chain->entries[count];
    while (out.count && out.entries[out.count - 1] == USER)
        out.count--;

    memcpy(chain->entries, out.entries, out.count * sizeof *out.entries);
    chain->status = out.status;
    chain->is_from_window = false;
    pfl_chain_cut(chain, out.count, out.status.truncation);
    pfl_splice_clear(splice);
    return true;
}
