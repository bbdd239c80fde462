#include "query/filter.h"

#include "base/error.h"
#include "base/label_set.h"
#include "profile/spans.h"
#include "query/word_list.h"
#include "ring/span_ring.h"

/* What is known of a label, a location or a stack. */
enum {
    FOCUSED = 1 << 0,
    IGNORED = 1 << 1,
    IS_CHOSEN_LEAF = 1 << 2, /* the filters on a stack's innermost function accept it */
};

enum {
    HIDING_FLAGS = PERFLET_REPORT_NO_KERNEL | PERFLET_REPORT_NO_USER,
};

/* What is needed only while the stacks are filtered. */
struct filtering {
    struct pfl_filter *filter;
    const struct perflet_profile *profile;
    const struct perflet_report_options *options;
    struct pfl_arena arena;
    struct pfl_map pids, tids;
    pfl_word_list comms, binaries, symbols, spans;
    struct pfl_labels labels; /* a view's own must not have the names that are filtered out */
    PFL_VECTOR(uint32_t) label_of_frame;       /* location by location, innermost first */
    uint8_t *by_label, *by_location, *by_node; /* a node has the bits of its callers too */
};

static bool is_shown(const struct filtering *work, const struct perflet_frame *frame)
{
    return !frame->inlined_into || !(work->profile->flags & PERFLET_PROFILE_NO_INLINE);
}

static bool has_leaf_filter(const struct perflet_report_options *options)
{
    return options->binaries || options->symbols || (options->flags & HIDING_FLAGS);
}

static bool has_code_filter(const struct perflet_report_options *options)
{
    return options->focus || options->ignore || has_leaf_filter(options);
}

static bool label_frames(struct filtering *work)
{
    pfl_vector_each (location, &work->profile->locations) {
        for (const struct perflet_frame *frame = location->frame; frame;
             frame = frame->inlined_into) {
            int label = pfl_labels_of_frame(&work->labels, frame);
            if (label < 0 || !pfl_vector_push(&work->label_of_frame, (uint32_t)label))
                return false;
        }
    }
    return true;
}

static uint8_t match_patterns(const struct pfl_filter *filter, const struct pfl_label *label)
{
    return (pfl_pattern_matches(&filter->focus, label) ? FOCUSED : 0) |
           (pfl_pattern_matches(&filter->ignore, label) ? IGNORED : 0);
}

static uint8_t judge_label(const struct filtering *work, const struct pfl_label *label)
{
    uint32_t hiding =
        label->kind == PFL_LABEL_KERNEL ? PERFLET_REPORT_NO_KERNEL : PERFLET_REPORT_NO_USER;
    /* The second is perf's name for it. */
    const char *path =
        strcmp(label->binary, "[kernel]") ? label->frame->binary : "[kernel.kallsyms]";
    bool is_chosen = !(work->options->flags & hiding) &&
                     pfl_word_list_has(&work->binaries, label->binary, path) &&
                     pfl_word_list_has(&work->symbols, label->text, label->name);
    return match_patterns(work->filter, label) | (is_chosen ? IS_CHOSEN_LEAF : 0);
}

static bool judge_nodes(struct filtering *work)
{
    const struct perflet_profile *profile = work->profile;
    work->by_label = calloc(work->labels.list.count + 1, 1);
    work->by_location = calloc(profile->locations.count + 1, 1);
    work->by_node = calloc(profile->nodes.count + 1, 1);
    if (!work->by_label || !work->by_location || !work->by_node)
        return false;
    for (size_t i = 0; i < work->labels.list.count; i++)
        work->by_label[i] = judge_label(work, &work->labels.list.items[i]);

    const uint32_t *label = work->label_of_frame.items;
    for (size_t i = 0; label && i < profile->locations.count; i++)
        for (const struct perflet_frame *frame = profile->locations.items[i].frame; frame;
             frame = frame->inlined_into, label++)
            work->by_location[i] |= is_shown(work, frame) ? work->by_label[*label] : 0;
    for (size_t i = 0; i < profile->nodes.count; i++) {
        struct pfl_node node = profile->nodes.items[i];
        work->by_node[i + 1] =
            (work->by_node[node.parent] & ~IS_CHOSEN_LEAF) | work->by_location[node.location];
    }
    return true;
}

static bool is_chosen_thread(const struct filtering *work, const struct pfl_stack_key *key)
{
    return pfl_word_list_has_comm(&work->comms, key->comm) &&
           (!work->pids.count || pfl_map_get(&work->pids, key->pid)) &&
           (!work->tids.count || pfl_map_get(&work->tids, key->tid));
}

static bool is_chosen_span(const struct filtering *work, const struct pfl_stack_key *key)
{
    pfl_label_set_each (label, work->spans.count ? pfl_profile_labels(work->profile, key) : NULL)
        pfl_vector_each (name, &work->spans)
            if (pfl_is_span_key(label) &&
                strncasecmp(*name, pfl_label_value(label), PFL_SPAN_NAME_SIZE) == 0)
                return true;
    return !work->spans.count;
}

static void judge_stacks(const struct filtering *work)
{
    uint8_t by_mark[PFL_LABEL_KINDS] = {0};
    for (enum pfl_label_kind kind = PFL_LABEL_TRUNCATED; kind <= PFL_LABEL_PREEMPTED; kind++)
        by_mark[kind] =
            match_patterns(work->filter, &(struct pfl_label){.text = pfl_label_mark(kind)});
    unsigned wanted = (work->options->focus ? FOCUSED : 0) |
                      (has_leaf_filter(work->options) ? IS_CHOSEN_LEAF : 0);

    for (size_t i = 0; i < work->profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(work->profile, i);
        unsigned bits = work->by_node[pfl_profile_node(work->profile, i)];
        bits |= key->truncation ? by_mark[PFL_LABEL_TRUNCATED] : 0;
        bits |= key->wait == PERFLET_WAIT_BLOCKED ? by_mark[PFL_LABEL_BLOCKED] : 0;
        bits |= key->wait == PERFLET_WAIT_PREEMPTED ? by_mark[PFL_LABEL_PREEMPTED] : 0;
        work->filter->passes[i] = (bits & (wanted | IGNORED)) == wanted &&
                                  is_chosen_thread(work, key) && is_chosen_span(work, key);
    }
}

static int apply(struct filtering *work, struct perflet_error *error)
{
    const struct perflet_report_options *options = work->options;
    struct pfl_filter *filter = work->filter;
    if (!pfl_word_list_split(&work->comms, &work->arena, options->comms) ||
        !pfl_word_list_split(&work->spans, &work->arena, options->spans) ||
        !pfl_word_list_split(&work->binaries, &work->arena, options->binaries) ||
        !pfl_word_list_split(&work->symbols, &work->arena, options->symbols) ||
        (has_code_filter(options) && !label_frames(work)))
        return pfl_fail_memory(error);

    int result = pfl_word_list_read_ids(&work->pids, &work->arena, options->pids, error);
    if (result == 0)
        result = pfl_word_list_read_ids(&work->tids, &work->arena, options->tids, error);
    if (result == 0)
        result = pfl_pattern_open(&filter->focus, options->focus, &work->labels, error);
    if (result == 0)
        result = pfl_pattern_open(&filter->ignore, options->ignore, &work->labels, error);
    if (result < 0)
        return result;

    filter->passes = calloc(work->profile->tallies.count + 1, sizeof *filter->passes);
    if (!filter->passes || !judge_nodes(work))
        return pfl_fail_memory(error);
    judge_stacks(work);
    return 0;
}

int pfl_filter_open(struct pfl_filter *filter, const struct perflet_profile *profile,
                    const struct pfl_namesakes *namesakes,
                    const struct perflet_report_options *options, struct perflet_error *error)
{
    if (!options->pids && !options->tids && !options->comms && !options->spans &&
        !has_code_filter(options))
        return 0;

    struct filtering work = {
        .filter = filter,
        .profile = profile,
        .options = options,
        .labels = {.namesakes = namesakes, .with_lines = options->flags & PERFLET_REPORT_LINES},
    };
    int result = apply(&work, error);
    free(work.by_label);
    free(work.by_location);
    free(work.by_node);
    pfl_vector_free(&work.label_of_frame);
    pfl_labels_free(&work.labels);
    pfl_map_free(&work.pids);
    pfl_map_free(&work.tids);
    pfl_vector_free(&work.comms);
    pfl_vector_free(&work.spans);
    pfl_vector_free(&work.binaries);
    pfl_vector_free(&work.symbols);
    pfl_arena_free(&work.arena);
    return result;
}

void pfl_filter_free(struct pfl_filter *filter)
{
    free(filter->passes);
    pfl_pattern_free(&filter->focus);
    pfl_pattern_free(&filter->ignore);
}
