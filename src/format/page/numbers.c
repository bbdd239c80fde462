#include "format/page/page.h"

struct page_stack {
    uint32_t node, inferred_levels, event, trust;
    uint32_t index; /* in the profile */
};

struct packer {
    struct pfl_page *page;
    PFL_VECTOR(struct page_stack) stacks;
    uint32_t *stack_numbers; /* by the profile's index */
    uint32_t *node_numbers;  /* by branch */
    PFL_VECTOR(uint32_t) frame_of_site;
    PFL_VECTOR(uint32_t) keys;
};

static int add_frame(struct pfl_page *page, const struct pfl_view_site *site)
{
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

/* After [small calls] come the innermost function and its wait, so that self figures stay true. */
static int add_innermost(struct packer *packer)
{
    struct pfl_view *view = packer->page->view;
    const struct pfl_path *path = &view->path;
    if (path->leaf == UINT32_MAX ||
        pfl_view_label(view, path->labels[path->length - 1])->kind != PFL_LABEL_SMALL)
        return 0;
    if (!pfl_vector_push(&packer->keys, packer->frame_of_site.items[path->leaf]))
        return -ENOMEM;
    if (!path->key->wait)
        return 0;
    enum pfl_label_kind kind =
        path->key->wait == PERFLET_WAIT_BLOCKED ? PFL_LABEL_BLOCKED : PFL_LABEL_PREEMPTED;
    int label = pfl_labels_of_text(&view->labels, kind, pfl_label_mark(kind));
    int frame = label < 0
                    ? label
                    : add_frame(packer->page, &(struct pfl_view_site){.label = (uint32_t)label});
    return frame >= 0 && pfl_vector_push(&packer->keys, (uint32_t)frame) ? 0 : -ENOMEM;
}

static int add_stack(struct packer *packer)
{
    struct pfl_page *page = packer->page;
    struct pfl_view *view = page->view;
    const struct pfl_path *path = &view->path;
    if (!pfl_vector_reserve(&packer->keys, path->length))
        return -ENOMEM;
    for (size_t site = packer->frame_of_site.count; site < view->sites.count; site++) {
        int frame = add_frame(page, &view->sites.items[site]);
        if (frame < 0 || !pfl_vector_push(&packer->frame_of_site, (uint32_t)frame))
            return -ENOMEM;
    }
    for (size_t i = 0; packer->frame_of_site.items && i < path->length; i++)
        packer->keys.items[i] = packer->frame_of_site.items[path->sites[i]];
    packer->keys.count = path->length;
    if (packer->frame_of_site.items && add_innermost(packer) < 0)
        return -ENOMEM;
    size_t length = packer->keys.count;
    int node = pfl_call_tree_add(&page->tree, packer->keys.items, length, false, path->samples);
    if (node < 0)
        return node;

    struct perflet_summary trust = {0};
    pfl_summary_count(&trust, path->key, 1);
    struct page_stack stack = {
        .node = (uint32_t)node,
        .inferred_levels = path->exact_from ? (uint32_t)(length - path->exact_from + 1) : 0,
        .event = path->key->event,
        .trust = (uint32_t)(trust.inferred + 2 * trust.truncated),
        .index = (uint32_t)path->stack,
    };
    return pfl_vector_push(&packer->stacks, stack) ? 0 : -ENOMEM;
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

void pfl_page_put_nodes(const struct pfl_call_tree *tree, uint32_t *node_numbers,
                        struct pfl_buffer *out)
{
    size_t depth = 0;
    size_t last_depth = 0;
    for (uint32_t at = 0, number = 1; (at = pfl_call_tree_next(tree, at, &depth));) {
        pfl_buffer_uleb(out, last_depth + 1 - depth);
        pfl_buffer_uleb(out, tree->list.items[at].key);
        node_numbers[at] = number++;
        last_depth = depth;
    }
}

static int compare_stacks(const void *left, const void *right)
{
    const struct page_stack *a = left;
    const struct page_stack *b = right;
    return a->node != b->node ? PFL_COMPARE(a->node, b->node)
                              : memcmp(a, b, offsetof(struct page_stack, index));
}

/* Those that differ only in their thread or in addresses within a line become one. */
static void put_stacks(struct packer *packer, struct pfl_buffer *out)
{
    pfl_vector_each (stack, &packer->stacks)
        stack->node = packer->node_numbers[stack->node];
    pfl_vector_sort(&packer->stacks, compare_stacks);
    struct page_stack last = {0};
    pfl_vector_each (stack, &packer->stacks) {
        if (compare_stacks(stack, &last) != 0) {
            pfl_buffer_uleb(out, stack->node - last.node);
            pfl_buffer_uleb(out, stack->inferred_levels);
            pfl_buffer_uleb(out, stack->event);
            pfl_buffer_uleb(out, stack->trust);
            packer->page->stack_count++;
        }
        packer->stack_numbers[stack->index] = (uint32_t)packer->page->stack_count - 1;
        last = *stack;
    }
}

static int split_tracks(struct pfl_page *page)
{
    pfl_vector_each (track, &page->tracks) {
        struct pfl_page_span span = {0};
        pfl_vector_each (moment, &track->moments) {
            const struct pfl_stack_key *key = pfl_profile_key(page->view->profile, moment->stack);
            if (span.key && strcmp(span.key->comm, key->comm) == 0) {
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
                pfl_buffer_uleb(out, column == 0   ? packer->stack_numbers[moment->stack]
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
    int result;
    while ((result = pfl_view_next(page->view)) > 0 && (result = add_stack(packer)) == 0)
        ;
    pfl_call_tree_sum(&page->tree);
    packer->stack_numbers = calloc(page->view->profile->tallies.count + 1, sizeof(uint32_t));
    packer->node_numbers = calloc(page->tree.list.count + 1, sizeof(uint32_t));
    if (result < 0 || !packer->stack_numbers || !packer->node_numbers ||
        pfl_call_tree_link(&page->tree, 0, NULL) < 0 ||
        pfl_tracks_collect(page->view, &page->tracks) < 0 || split_tracks(page) < 0)
        return -ENOMEM;

    put_frames(page, out);
    pfl_page_put_nodes(&page->tree, packer->node_numbers, out);
    put_stacks(packer, out);
    put_samples(packer, out);
    return 0;
}

int pfl_page_write_numbers(struct pfl_page *page, struct pfl_buffer *out)
{
    struct packer packer = {.page = page};
    int result = pack(&packer, out);
    free(packer.stack_numbers);
    free(packer.node_numbers);
    pfl_vector_free(&packer.stacks);
    pfl_vector_free(&packer.frame_of_site);
    pfl_vector_free(&packer.keys);
    return result;
}
