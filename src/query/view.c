#include "query/view.h"

#include "base/error.h"
#include "profile/waits.h"
#include "query/frame_choice.h"
#include "query/notices.h"
#include "query/recursion.h"
#include "query/waits/names.h"

enum {
    MOST_MARKS = 4, /* in one path */
};

static void add_up(struct pfl_view *view)
{
    const struct perflet_profile *profile = view->profile;
    view->summary.event = view->measure->event;
    view->summary.lost = profile->summaries.items[0].lost;
    view->summary.dropped = profile->summaries.items[0].dropped;
    view->summary.throttles = profile->summaries.items[0].throttles;
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        if (!view->measure->by_event[key->event].is_shown)
            continue;
        struct pfl_tally tally = profile->tallies.items[i];
        uint64_t weight = pfl_measure_weigh(view->measure, key->event, tally);
        view->unfiltered += weight;
        if (!pfl_filter_passes(&view->filter, i))
            continue;
        view->summary.samples += tally.samples;
        view->summary.period += weight;
        view->blocked += key->wait == PERFLET_WAIT_BLOCKED ? weight : 0;
        view->preempted += key->wait == PERFLET_WAIT_PREEMPTED ? weight : 0;
        pfl_summary_count(&view->summary, key, tally.samples);
    }
}

static int choose_frames(struct pfl_view *view)
{
    enum perflet_frame_choice choice = (enum perflet_frame_choice)view->options.frames;
    if (choice == PERFLET_FRAMES_AUTO)
        choice = view->flags & PFL_VIEW_FOR_PEOPLE ? PERFLET_FRAMES_LANGUAGE : PERFLET_FRAMES_ALL;
    view->given = view->profile;
    int result = pfl_frame_choice_apply(view->given, choice, &view->reduced);
    view->profile = result > 0 ? &view->reduced : view->given;
    return result;
}

static int choose_measure(struct pfl_view *view)
{
    bool is_about_waits = view->options.longest || view->profile->shortest_wait;
    const char *name = view->options.event ?: is_about_waits ? PERFLET_OFF_CPU_EVENT : NULL;
    int result = pfl_measures_find(&view->measures, name, &view->measure, view->error);
    if (result == 0 && view->options.longest && !view->measure->has_waits)
        return pfl_fail(view->error, EINVAL, "%s has no waits to list: choose off-cpu or waker",
                        view->measure->name);
    return result;
}

int pfl_view_open(struct pfl_view *view)
{
    if (choose_frames(view) < 0)
        return pfl_fail_memory(view->error);
    struct perflet_profile *profile = view->profile;
    if ((view->flags & PFL_VIEW_TIMES) && !(profile->flags & PERFLET_PROFILE_TIMES))
        return pfl_fail(view->error, EINVAL, "this format needs a profile that has times");
    view->labels.namesakes = &view->namesakes;
    view->labels.with_lines = view->options.flags & PERFLET_REPORT_LINES;
    view->room_size = profile->current_frames.capacity + MOST_MARKS;
    view->room = calloc(2 * view->room_size, sizeof *view->room);
    view->ranges = calloc(profile->locations.count + 1, sizeof *view->ranges);
    view->thread_sites = calloc(profile->keys.entries.count + 1, sizeof *view->thread_sites);
    if (!view->room || !view->ranges || !view->thread_sites ||
        pfl_namesakes_find(&view->namesakes, profile, view->compared_with) < 0 ||
        pfl_measures_list(profile, &view->arena, &view->measures) < 0)
        return pfl_fail_memory(view->error);

    int result = choose_measure(view);
    if (result == 0)
        result = pfl_sort_keys_read(&view->keys, view->options.keys, profile->selection,
                                    &view->arena, view->error);
    if (result == 0)
        result =
            pfl_filter_open(&view->filter, profile, &view->namesakes, &view->options, view->error);
    if (result < 0)
        return result;
    add_up(view);
    return pfl_view_collect_notices(view) < 0 ? pfl_fail_memory(view->error) : 0;
}

void pfl_view_free(struct pfl_view *view)
{
    pfl_frame_choice_free(&view->reduced);
    free(view->room);
    free(view->ranges);
    free(view->thread_sites);
    free(view->callers);
    pfl_filter_free(&view->filter);
    pfl_notices_free(&view->notices);
    pfl_namesakes_free(&view->namesakes);
    pfl_call_tree_free(&view->merged);
    pfl_vector_free(&view->sites);
    pfl_labels_free(&view->labels);
    pfl_vector_free(&view->measures);
    pfl_arena_free(&view->arena);
}

static bool cuts_waits(const struct pfl_view *view)
{
    return (view->flags & PFL_VIEW_OWN_WAITS) && view->measure->has_waits;
}

int pfl_view_add_sites(struct pfl_view *view, uint32_t location)
{
    bool with_inlined = !(view->profile->flags & PERFLET_PROFILE_NO_INLINE);
    struct pfl_site_range *range = &view->ranges[location];
    range->first = (uint32_t)view->sites.count;
    for (const struct perflet_frame *frame = view->profile->locations.items[location].frame; frame;
         frame = frame->inlined_into) {
        if (!with_inlined && frame->inlined_into)
            continue;
        int label = pfl_labels_of_frame(&view->labels, frame);
        uint32_t rank = cuts_waits(view) ? pfl_frame_rank_of(frame) : 0;
        if (label < 0 ||
            !pfl_vector_push(&view->sites, (struct pfl_view_site){(uint32_t)label, rank, frame}))
            return -ENOMEM;
        range->count++;
    }
    return 0;
}

/* `*known` is the site + 1, or 0 the first time. */
static int site_of_text(struct pfl_view *view, uint32_t *known, enum pfl_label_kind kind,
                        const char *text)
{
    if (*known)
        return (int)*known - 1;
    int label = pfl_labels_of_text(&view->labels, kind, text ?: pfl_label_mark(kind));
    if (label < 0 ||
        !pfl_vector_push(&view->sites, (struct pfl_view_site){.label = (uint32_t)label}))
        return -ENOMEM;
    *known = (uint32_t)view->sites.count;
    return (int)*known - 1;
}

static int site_of_kind(struct pfl_view *view, enum pfl_label_kind kind)
{
    return site_of_text(view, &view->mark_sites[kind], kind, NULL);
}

int pfl_view_mark(struct pfl_view *view, size_t stack, enum pfl_path_mark mark)
{
    if (!(view->flags & (mark == PFL_MARK_THREAD ? PFL_VIEW_THREADS : PFL_VIEW_MARKS)))
        return -ENOENT;
    const struct pfl_stack_key *key = pfl_profile_key(view->profile, stack);
    if (mark == PFL_MARK_THREAD)
        return site_of_text(view, &view->thread_sites[view->profile->stacks.items[stack].key],
                            PFL_LABEL_THREAD, pfl_thread_name(key));
    if (mark == PFL_MARK_TRUNCATED)
        return key->truncation ? site_of_kind(view, PFL_LABEL_TRUNCATED) : -ENOENT;
    return key->wait == PERFLET_WAIT_BLOCKED     ? site_of_kind(view, PFL_LABEL_BLOCKED)
           : key->wait == PERFLET_WAIT_PREEMPTED ? site_of_kind(view, PFL_LABEL_PREEMPTED)
                                                 : -ENOENT;
}

static void put_site(struct pfl_view *view, size_t at, uint32_t site)
{
    view->room[at] = view->sites.items[site].label;
    view->room[view->room_size + at] = site;
}

static bool prepend_mark(struct pfl_view *view, size_t *at, enum pfl_path_mark mark)
{
    int site = pfl_view_mark(view, view->path.stack, mark);
    if (site >= 0)
        put_site(view, --*at, (uint32_t)site);
    return site != -ENOMEM;
}

/*
 * Nodes link from the innermost frame outwards, so the buffer is filled from its end. `callers`
 * replaces those links, unless it is NULL.
 */
static bool trace(struct pfl_view *view, size_t stack, const uint32_t *callers)
{
    const struct perflet_profile *profile = view->profile;
    const struct pfl_node *nodes = profile->nodes.items;
    struct pfl_path *path = &view->path;
    path->stack = stack;
    path->key = pfl_profile_key(profile, stack);
    path->samples = profile->tallies.items[stack].samples;
    path->weight = pfl_view_weight(view, stack);

    size_t at = view->room_size;
    bool fits = prepend_mark(view, &at, PFL_MARK_WAIT);
    uint32_t leaf = pfl_profile_node(profile, stack);
    uint32_t exact_depth = callers ? UINT32_MAX : path->key->exact_depth;
    size_t exact_from = 0;
    for (uint32_t node = leaf, depth = 0; node;
         node = callers ? callers[node] : nodes[node - 1].parent) {
        const struct pfl_site_range *sites = pfl_view_sites(view, nodes[node - 1].location);
        if (!sites)
            return false;
        exact_from = depth++ == exact_depth ? at : exact_from;
        for (uint32_t site = sites->first, end = site + sites->count; site < end; site++)
            put_site(view, --at, site);
    }
    fits &= prepend_mark(view, &at, PFL_MARK_TRUNCATED) && prepend_mark(view, &at, PFL_MARK_THREAD);

    path->leaf = leaf ? view->ranges[nodes[leaf - 1].location].first : UINT32_MAX;
    path->labels = view->room + at;
    path->sites = path->labels + view->room_size;
    path->length = view->room_size - at;
    path->exact_from = exact_from ? exact_from - at : 0;
    return fits;
}

/* Drops the code that the innermost of the highest rank calls, and keeps the marks after that. */
static void cut_at_own_function(struct pfl_view *view, struct pfl_path *path)
{
    const struct pfl_view_site *sites = view->sites.items;
    size_t own = SIZE_MAX;
    for (size_t i = 0; i < path->length; i++)
        if (sites[path->sites[i]].frame &&
            (own == SIZE_MAX || sites[path->sites[i]].rank >= sites[path->sites[own]].rank))
            own = i;
    if (own == SIZE_MAX)
        return;
    size_t length = own + 1;
    for (size_t i = length; i < path->length; i++)
        if (!sites[path->sites[i]].frame)
            put_site(view, (size_t)(path->labels - view->room) + length++, path->sites[i]);
    path->leaf = path->sites[own];
    path->length = length;
    path->exact_from = PFL_MIN(path->exact_from, own + 1);
}

static int merge_small_calls(struct pfl_view *view, struct pfl_path *path)
{
    uint64_t least = pfl_view_least(view);
    for (uint32_t i = 0, branch = 0; i < path->length; i++) {
        if (!(branch = pfl_call_tree_child(&view->merged, branch, path->labels[i])))
            return -ENOMEM;
        if (view->merged.list.items[branch].total >= least)
            continue;
        int site = site_of_kind(view, PFL_LABEL_SMALL);
        if (site < 0)
            return site;
        put_site(view, (size_t)(path->labels - view->room) + i, (uint32_t)site);
        path->length = i + 1;
        path->exact_from = PFL_MIN(path->exact_from, i);
    }
    return 0;
}

static bool ends_at_own_function(const struct pfl_view *view, size_t stack)
{
    return cuts_waits(view) && pfl_profile_is_span(view->profile, stack);
}

static bool may_end_in_small_calls(const struct pfl_view *view, size_t stack)
{
    return pfl_view_merges(view) && pfl_view_counts(view, stack);
}

bool pfl_view_cuts(const struct pfl_view *view, size_t stack)
{
    return ends_at_own_function(view, stack) || may_end_in_small_calls(view, stack);
}

/* Where a wait is cut depends on all its frames, so it goes without `callers`. */
static int visit_unmerged(struct pfl_view *view, size_t stack, const uint32_t *callers)
{
    bool is_cut = ends_at_own_function(view, stack);
    if (!trace(view, stack, is_cut ? NULL : callers))
        return -ENOMEM;
    if (is_cut)
        cut_at_own_function(view, &view->path);
    return 0;
}

int pfl_view_visit(struct pfl_view *view, size_t stack)
{
    if (visit_unmerged(view, stack, NULL) < 0)
        return -ENOMEM;
    return may_end_in_small_calls(view, stack) ? merge_small_calls(view, &view->path) : 0;
}

/* Moves `next_stack` past one that the view shows, or back to the start. */
static bool advance(struct pfl_view *view)
{
    while (view->next_stack < view->profile->tallies.count)
        if (pfl_view_shows(view, view->next_stack++))
            return true;
    view->next_stack = 0;
    return false;
}

int pfl_view_next(struct pfl_view *view)
{
    return advance(view) ? pfl_view_visit(view, view->next_stack - 1) ?: 1 : 0;
}

int pfl_view_next_for_sums(struct pfl_view *view)
{
    if (!view->callers && !(view->callers = pfl_recursion_skip(view->profile)))
        return -ENOMEM;
    return advance(view) ? visit_unmerged(view, view->next_stack - 1, view->callers) ?: 1 : 0;
}

double pfl_view_percent(const struct pfl_view *view, uint64_t weight)
{
    return weight && view->summary.period ? 100.0 * (double)weight / (double)view->summary.period
                                          : 0;
}

uint64_t pfl_view_least(const struct pfl_view *view)
{
    double least = view->options.least_percent * (double)view->summary.period / 100;
    if (!(least > 0) || least >= (double)UINT64_MAX)
        return least > 0 ? UINT64_MAX : 0;
    return (uint64_t)least + ((double)(uint64_t)least < least);
}
