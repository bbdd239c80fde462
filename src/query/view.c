#include "query/view.h"

#include "base/error.h"
#include "profile/waits.h"
#include "query/frame_choice.h"
#include "query/notices.h"
#include "query/waits/names.h"

enum {
    MOST_MARKS = 4, /* in one path */
};

struct pfl_site_range {
    uint32_t first, count;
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
    view->spans = calloc(profile->locations.count + 1, sizeof *view->spans);
    if (!view->room || !view->spans ||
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
    if (pfl_view_collect_notices(view) < 0)
        return pfl_fail_memory(view->error);

    uint32_t merges = view->options.least_percent > 0 ? view->flags & PFL_VIEW_MERGE : 0;
    view->flags &= ~(uint32_t)PFL_VIEW_MERGE;
    if (merges && pfl_view_grow(view, &view->merged, false) < 0)
        return pfl_fail_memory(view->error);
    view->flags |= merges;
    return 0;
}

void pfl_view_free(struct pfl_view *view)
{
    pfl_frame_choice_free(&view->reduced);
    free(view->room);
    free(view->spans);
    pfl_filter_free(&view->filter);
    pfl_notices_free(&view->notices);
    pfl_namesakes_free(&view->namesakes);
    pfl_call_tree_free(&view->merged);
    pfl_map_free(&view->text_sites);
    pfl_vector_free(&view->sites);
    pfl_labels_free(&view->labels);
    pfl_vector_free(&view->measures);
    pfl_arena_free(&view->arena);
}

static bool cuts_waits(const struct pfl_view *view)
{
    return (view->flags & PFL_VIEW_OWN_WAITS) && view->measure->has_waits;
}

static int add_sites(struct pfl_view *view, uint32_t location)
{
    bool with_inlined = !(view->profile->flags & PERFLET_PROFILE_NO_INLINE);
    struct pfl_site_range *span = &view->spans[location];
    span->first = (uint32_t)view->sites.count;
    for (const struct perflet_frame *frame = view->profile->locations.items[location].frame; frame;
         frame = frame->inlined_into) {
        if (!with_inlined && frame->inlined_into)
            continue;
        int label = pfl_labels_of_frame(&view->labels, frame);
        uint32_t rank = cuts_waits(view) ? pfl_frame_rank_of(frame) : 0;
        if (label < 0 ||
            !pfl_vector_push(&view->sites, (struct pfl_view_site){(uint32_t)label, rank, frame}))
            return -ENOMEM;
        span->count++;
    }
    return 0;
}

static void put_site(struct pfl_view *view, size_t at, uint32_t site)
{
    view->room[at] = view->sites.items[site].label;
    view->room[view->room_size + at] = site;
}

static bool put_text(struct pfl_view *view, size_t at, enum pfl_label_kind kind, const char *text)
{
    int label = pfl_labels_of_text(&view->labels, kind, text);
    if (label < 0)
        return false;
    if (!pfl_map_get(&view->text_sites, (uint64_t)label) &&
        (!pfl_vector_push(&view->sites, (struct pfl_view_site){.label = (uint32_t)label}) ||
         !pfl_map_set(&view->text_sites, (uint64_t)label, view->sites.count)))
        return false;
    put_site(view, at, (uint32_t)pfl_map_get(&view->text_sites, (uint64_t)label) - 1);
    return true;
}

static bool put_mark(struct pfl_view *view, size_t at, enum pfl_label_kind kind)
{
    return put_text(view, at, kind, pfl_label_mark(kind));
}

/* Nodes link from the innermost frame outwards, so the buffer is filled from its end. */
static bool trace(struct pfl_view *view, struct pfl_path *path)
{
    const struct pfl_stack_key *key = path->key;
    const struct pfl_node *nodes = view->profile->nodes.items;
    uint32_t leaf = pfl_profile_node(view->profile, path->stack);
    bool with_marks = view->flags & PFL_VIEW_MARKS;
    size_t at = view->room_size;
    bool fits = true;
    if (with_marks && key->wait == PERFLET_WAIT_BLOCKED)
        fits = put_mark(view, --at, PFL_LABEL_BLOCKED);
    if (with_marks && key->wait == PERFLET_WAIT_PREEMPTED)
        fits = put_mark(view, --at, PFL_LABEL_PREEMPTED);

    size_t exact_from = 0;
    for (uint32_t node = leaf, depth = 0; node; node = nodes[node - 1].parent) {
        const struct pfl_site_range *span = &view->spans[nodes[node - 1].location];
        if (!span->count && add_sites(view, nodes[node - 1].location) < 0)
            return false;
        exact_from = depth++ == key->exact_depth ? at : exact_from;
        for (uint32_t i = 0; i < span->count; i++)
            put_site(view, --at, span->first + i);
    }

    if (with_marks && key->truncation)
        fits &= put_mark(view, --at, PFL_LABEL_TRUNCATED);
    if (view->flags & PFL_VIEW_THREADS)
        fits &= put_text(view, --at, PFL_LABEL_THREAD, *key->comm ? key->comm : "[no name]");
    path->leaf = leaf ? view->spans[nodes[leaf - 1].location].first : UINT32_MAX;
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

static bool merge_small_calls(struct pfl_view *view, struct pfl_path *path)
{
    struct pfl_call_tree *tree = &view->merged;
    if (pfl_call_tree_add(tree, path->labels, path->length, false, 0) < 0)
        return false;
    uint64_t least = pfl_view_least(view);
    for (size_t i = 0; i < path->length; i++) {
        if (tree->list.items[tree->trail.items[i]].total < least) {
            path->length = i + 1;
            path->exact_from = PFL_MIN(path->exact_from, i);
            return put_mark(view, (size_t)(path->labels - view->room) + i, PFL_LABEL_SMALL);
        }
    }
    return true;
}

bool pfl_view_shows(const struct pfl_view *view, size_t stack)
{
    return pfl_filter_passes(&view->filter, stack) &&
           ((view->flags & PFL_VIEW_ALL_EVENTS) ||
            view->measure->by_event[pfl_profile_key(view->profile, stack)->event].is_shown);
}

int pfl_view_visit(struct pfl_view *view, size_t stack)
{
    const struct pfl_stack_key *key = pfl_profile_key(view->profile, stack);
    struct pfl_tally tally = view->profile->tallies.items[stack];
    bool counts = view->measure->by_event[key->event].is_shown;
    view->path = (struct pfl_path){.stack = stack, .key = key, .samples = tally.samples};
    view->path.weight = counts ? pfl_measure_weigh(view->measure, key->event, tally) : 0;
    bool merges = counts && (view->flags & PFL_VIEW_MERGE);
    if (!trace(view, &view->path))
        return -ENOMEM;
    if (cuts_waits(view) && pfl_profile_is_span(view->profile, stack))
        cut_at_own_function(view, &view->path);
    return !merges || merge_small_calls(view, &view->path) ? 0 : -ENOMEM;
}

int pfl_view_next(struct pfl_view *view)
{
    while (view->next_stack < view->profile->tallies.count)
        if (pfl_view_shows(view, view->next_stack++))
            return pfl_view_visit(view, view->next_stack - 1) < 0 ? -ENOMEM : 1;
    view->next_stack = 0;
    return 0;
}

int pfl_view_next_whole(struct pfl_view *view)
{
    uint32_t flags = view->flags;
    view->flags &= ~(uint32_t)PFL_VIEW_MERGE;
    int result = pfl_view_next(view);
    view->flags = flags;
    return result;
}

int pfl_view_grow(struct pfl_view *view, struct pfl_call_tree *tree, bool backwards)
{
    const struct pfl_path *path = &view->path;
    int result;
    while ((result = pfl_view_next(view)) > 0)
        if (pfl_call_tree_add(tree, path->labels, path->length, backwards, path->weight) < 0)
            return -ENOMEM;
    pfl_call_tree_sum(tree);
    return result;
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
