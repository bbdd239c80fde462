#include "format/page/page.h"

#include "query/growth.h"

/* What tells the page's stacks of one node apart. */
struct stack_variant {
    uint32_t inferred_levels, event, trust;
};

/* One of the profile's stacks. */
struct packed_stack {
    uint32_t inferred_levels;
    uint32_t next; /* the index + 1 of another that ends at its node, or 0 */
    union {
        uint32_t branch; /* until the stacks are put */
        uint32_t number; /* on the page */
    };
};

struct packer {
    struct pfl_page *page;
    struct pfl_growth growth;
    struct packed_stack *stacks;               /* by the profile's index */
    PFL_VECTOR(struct stack_variant) variants; /* of the node that is being put */
};

static int add_frame(void *context, const struct pfl_view_site *site)
{
    struct pfl_page *page = context;
    const struct perflet_frame *source = site->frame;
    struct pfl_page_frame frame = {.label = site->label,
                                   .is_inlined = source && source->inlined_into};
    if (source && source->file) {
        int file = pfl_pool_add(&page->files, source->file, strlen(source->file));
        if (file < 0 ||
            ((size_t)file == page->users.count && !pfl_vector_push(&page->users, source)))
            return -ENOMEM;
        frame.file = (uint32_t)file + 1;
        frame.line = source->line;
    }
    return pfl_pool_add(&page->frames, &frame, sizeof frame);
}

/* Moves the end of a stack on to a site. */
static bool extend(struct pfl_page *page, struct packed_stack *stack, int site)
{
    int frame = site < 0 ? site : add_frame(page, &page->view->sites.items[site]);
    stack->inferred_levels += stack->inferred_levels != 0;
    return frame >= 0 &&
           (stack->branch = pfl_call_tree_child(&page->tree, stack->branch, (uint32_t)frame));
}

/* After [small calls] come the innermost function and its wait, so that self figures stay true. */
static bool add_innermost(struct pfl_page *page, size_t index, struct packed_stack *stack)
{
    struct pfl_view *view = page->view;
    const struct pfl_path *path = &view->path;
    if (path->leaf == UINT32_MAX ||
        pfl_view_label(view, path->labels[path->length - 1])->kind != PFL_LABEL_SMALL)
        return true;
    int wait = pfl_view_mark(view, index, PFL_MARK_WAIT);
    return extend(page, stack, (int)path->leaf) && (wait == -ENOENT || extend(page, stack, wait));
}

static bool add_stack(struct packer *packer, size_t index)
{
    struct pfl_page *page = packer->page;
    struct pfl_view *view = page->view;
    struct packed_stack *stack = &packer->stacks[index];
    int branch = pfl_growth_add(&packer->growth, index, PFL_NO_KEY, 0);
    if (branch < 0)
        return false;
    stack->branch = (uint32_t)branch;

    bool is_cut = pfl_view_cuts(view, index);
    if (is_cut || pfl_profile_key(view->profile, index)->exact_depth != UINT32_MAX) {
        const struct pfl_path *path = &view->path;
        if (!is_cut && pfl_view_visit(view, index) < 0)
            return false;
        if (path->exact_from)
            stack->inferred_levels = (uint32_t)(path->length - path->exact_from + 1);
        if (!add_innermost(page, index, stack))
            return false;
    }
    page->tree.list.items[stack->branch].self += view->profile->tallies.items[index].samples;
    return true;
}

static void put_frames(const struct pfl_page *page, struct pfl_buffer *out)
{
    pfl_vector_each (entry, &page->frames.entries) {
        const struct pfl_page_frame *frame = entry->bytes;
        pfl_buffer_uleb(out, frame->label);
        pfl_buffer_uleb(out, frame->file);
        pfl_buffer_uleb(out, frame->line);
        pfl_buffer_uleb(out, frame->is_inlined);
    }
}

void pfl_page_put_nodes(const struct pfl_call_tree *tree, struct pfl_buffer *out)
{
    uint32_t last_depth = 0;
    for (uint32_t at = 0; (at = pfl_call_tree_next(tree, at));) {
        const struct pfl_branch *branch = &tree->list.items[at];
        pfl_buffer_uleb(out, last_depth + 1 - branch->depth);
        pfl_buffer_uleb(out, branch->key);
        last_depth = branch->depth;
    }
}

/*
 * Puts the list of a node's stacks, of which `first` is the index + 1. Those that differ only in
 * their thread or in addresses within a line become one.
 */
static void put_stacks_of_node(struct packer *packer, uint32_t first, uint32_t change_in_node,
                               struct pfl_buffer *out)
{
    packer->variants.count = 0;
    for (uint32_t at = first; at; at = packer->stacks[at - 1].next) {
        const struct pfl_stack_key *key = pfl_profile_key(packer->page->view->profile, at - 1);
        struct perflet_summary trust = {0};
        pfl_summary_count(&trust, key, 1);
        struct stack_variant own = {packer->stacks[at - 1].inferred_levels, key->event,
                                    (uint32_t)(trust.inferred + 2 * trust.truncated)};
        size_t i = 0;
        while (i < packer->variants.count &&
               memcmp(&packer->variants.items[i], &own, sizeof own) != 0)
            i++;
        packer->stacks[at - 1].number = (uint32_t)(packer->page->stack_count + i);
        if (i < packer->variants.count)
            continue;
        out->failed |= !pfl_vector_push(&packer->variants, own);
        pfl_buffer_uleb(out, i ? 0 : change_in_node);
        pfl_buffer_uleb(out, own.inferred_levels);
        pfl_buffer_uleb(out, own.event);
        pfl_buffer_uleb(out, own.trust);
    }
    packer->page->stack_count += packer->variants.count;
}

static void put_stacks(struct packer *packer, struct pfl_buffer *out)
{
    const struct pfl_view *view = packer->page->view;
    const struct pfl_call_tree *tree = &packer->page->tree;
    uint32_t *firsts = calloc(tree->order.count + 1 + PFL_CALL_TREE_LOOKAHEAD, sizeof *firsts);
    out->failed |= !firsts;
    for (uint32_t i = 0; firsts && i < view->profile->stacks.count; i++) {
        if (!pfl_view_shows(view, i))
            continue;
        uint32_t *first = &firsts[tree->list.items[packer->stacks[i].branch].place];
        packer->stacks[i].next = *first;
        *first = i + 1;
    }
    for (uint32_t node = 0, last = 0; firsts && node <= tree->order.count; node++) {
        uint32_t coming = firsts[node + PFL_CALL_TREE_LOOKAHEAD];
        if (coming) {
            __builtin_prefetch(&packer->stacks[coming - 1]);
            __builtin_prefetch(&view->profile->stacks.items[coming - 1]);
        }
        if (firsts[node]) {
            put_stacks_of_node(packer, firsts[node], node - last, out);
            last = node;
        }
    }
    free(firsts);
}

static int split_tracks(struct pfl_page *page)
{
    pfl_vector_each (track, &page->tracks) {
        struct pfl_page_span span = {0};
        pfl_vector_each (moment, &track->moments) {
            const struct pfl_stack_key *key = pfl_profile_key(page->view->profile, moment->stack);
            if (span.key && (span.key == key || strcmp(span.key->comm, key->comm) == 0)) {
                span.count++;
                continue;
            }
            if (span.key && !pfl_vector_push(&page->spans, span))
                return -ENOMEM;
            span = (struct pfl_page_span){key, moment, 1};
        }
        if (!pfl_vector_push(&page->spans, span))
            return -ENOMEM;
    }
    return 0;
}

static void put_samples(const struct packer *packer, struct pfl_buffer *out)
{
    const struct perflet_profile *profile = packer->page->view->profile;
    for (int column = 0; column < (profile->step || profile->has_waits ? 4 : 3); column++) {
        pfl_vector_each (span, &packer->page->spans) {
            struct pfl_moment last = {0};
            for (const struct pfl_moment *moment = span->moments;
                 moment < span->moments + span->count; moment++) {
                pfl_buffer_uleb(out, column == 0   ? packer->stacks[moment->stack].number
                                     : column == 1 ? moment->time / 1000 - last.time / 1000
                                     : column == 2 ? pfl_zigzag(moment->period - last.period)
                                                   : moment->more_samples);
                last = *moment;
            }
        }
    }
}

static int pack(struct packer *packer, struct pfl_buffer *out)
{
    struct pfl_page *page = packer->page;
    bool fits = true;
    for (size_t i = 0; fits && i < page->view->profile->stacks.count; i++)
        fits = !pfl_view_shows(page->view, i) || add_stack(packer, i);
    pfl_growth_free(&packer->growth);
    pfl_call_tree_sum(&page->tree);
    if (!fits || pfl_call_tree_order(&page->tree, 0, NULL) < 0)
        return -ENOMEM;

    put_frames(page, out);
    pfl_page_put_nodes(&page->tree, out);
    put_stacks(packer, out);
    if (pfl_tracks_collect(page->view, &page->tracks) < 0 || split_tracks(page) < 0)
        return -ENOMEM;
    put_samples(packer, out);
    return 0;
}

int pfl_page_write_numbers(struct pfl_page *page, struct pfl_buffer *out)
{
    struct packer packer = {
        .page = page,
        .growth = {page->view, &page->tree, add_frame, .context = page},
        .stacks = calloc(page->view->profile->stacks.count + 1, sizeof *packer.stacks),
    };
    int result = packer.stacks ? pack(&packer, out) : -ENOMEM;
    free(packer.stacks);
    pfl_vector_free(&packer.variants);
    return result;
}
