#include "query/diff.h"

#include "base/error.h"
#include "base/text.h"
#include "query/heading.h"

#include <math.h>

/* By the number of a name. */
struct sums {
    PFL_VECTOR(struct pfl_cost) self;
    PFL_VECTOR(struct pfl_cost) total;
    PFL_VECTOR(size_t) last_path; /* that added to its total */
    size_t paths;
    PFL_VECTOR(uint32_t) name_of_label; /* for the run that is being added */
    PFL_VECTOR(uint32_t) keys;
};

/* An offset means nothing in another build, so all unnamed code of a binary is one function. */
static int add_name(struct pfl_diff *diff, struct sums *sums, struct pfl_view *view,
                    uint32_t number)
{
    const struct pfl_label *label = pfl_view_label(view, number);
    const char *text = label->text;
    if (label->frame && (label->frame->flags & PERFLET_FRAME_UNNAMED))
        text = pfl_arena_format(&view->arena, "[unnamed in %s]", label->binary);
    int name = text ? pfl_pool_add(&diff->names, text, strlen(text)) : -ENOMEM;
    if (name < 0 || !pfl_vector_push(&sums->name_of_label, (uint32_t)name))
        return -ENOMEM;
    bool fits =
        (size_t)name < sums->self.count || (pfl_vector_push(&sums->self, (struct pfl_cost){0}) &&
                                            pfl_vector_push(&sums->total, (struct pfl_cost){0}) &&
                                            pfl_vector_push(&sums->last_path, 0));
    return fits ? 0 : -ENOMEM;
}

/* What else the machine does decides these, and they come in bursts that pass for a change. */
static bool is_interrupt(const struct pfl_view *view)
{
    static const char *const entries[] = {"asm_sysvec_", "asm_common_interrupt",
                                          "el0t_64_irq", "el1h_64_irq",
                                          "__irq_usr",   "__irq_svc"};
    for (size_t i = view->options.focus ? 0 : view->path.length; i--;) {
        const struct pfl_label *label = pfl_view_label(view, view->path.labels[i]);
        for (size_t j = 0; label->kind == PFL_LABEL_KERNEL && j < PFL_COUNT(entries); j++)
            if (pfl_text_starts_with(label->text, entries[j]))
                return true;
    }
    return false;
}

static int add_path(struct pfl_diff *diff, struct sums *sums, int run)
{
    struct pfl_view *view = &diff->views[run];
    const struct pfl_path *path = &view->path;
    for (size_t i = sums->name_of_label.count; i < view->labels.list.count; i++)
        if (add_name(diff, sums, view, (uint32_t)i) < 0)
            return -ENOMEM;
    if (!pfl_vector_reserve(&sums->keys, path->length))
        return -ENOMEM;

    struct pfl_cost cost = {0};
    cost.weight[run] = (double)path->weight;
    cost.squares[run] = cost.weight[run] * cost.weight[run] / (double)path->samples;
    pfl_cost_add(&diff->noise.whole, &cost);
    sums->paths++;
    bool has_leaf = false;
    bool is_left_out = is_interrupt(view);
    diff->interrupts[run] += is_left_out ? cost.weight[run] : 0;
    for (size_t i = path->length; sums->name_of_label.items && sums->self.items && i--;) {
        uint32_t name = sums->keys.items[i] = sums->name_of_label.items[path->labels[i]];
        if (is_left_out || !pfl_view_label(view, path->labels[i])->frame)
            continue;
        if (!has_leaf)
            pfl_cost_add(&sums->self.items[name], &cost);
        if (sums->last_path.items[name] != sums->paths)
            pfl_cost_add(&sums->total.items[name], &cost);
        sums->last_path.items[name] = sums->paths;
        has_leaf = true;
    }

    int branch =
        pfl_call_tree_add(&diff->tree, sums->keys.items, path->length, false, path->weight);
    while (branch >= 0 && diff->by_branch.count < diff->tree.list.count)
        if (!pfl_vector_push(&diff->by_branch, (struct pfl_cost){0}))
            return -ENOMEM;
    if (branch < 0 || !diff->by_branch.items)
        return -ENOMEM;
    pfl_cost_add(&diff->by_branch.items[branch], &cost);
    return 0;
}

static int compare_changes(const void *left, const void *right)
{
    const struct pfl_change_verdict *a = &((const struct pfl_change *)left)->verdict;
    const struct pfl_change_verdict *b = &((const struct pfl_change *)right)->verdict;
    if ((a->sure > 0) != (b->sure > 0))
        return a->sure > 0 ? -1 : 1;
    if (a->sure != b->sure)
        return PFL_COMPARE(fabs(b->sure), fabs(a->sure));
    if (a->score != b->score)
        return PFL_COMPARE(b->score, a->score);
    return strcmp(((const struct pfl_change *)left)->name,
                  ((const struct pfl_change *)right)->name);
}

static int list_changes(struct pfl_diff *diff, const struct pfl_cost *costs)
{
    double least = diff->views->options.least_percent / 100 * diff->noise.whole.weight[0];
    for (size_t i = 0; i < diff->names.entries.count; i++) {
        struct pfl_change change = {diff->names.entries.items[i].bytes, costs[i],
                                    pfl_noise_judge(&diff->noise, &costs[i])};
        double larger = fmax(costs[i].weight[0], costs[i].weight[1]);
        if (larger <= 0 || larger < least)
            continue;
        diff->real_count += change.verdict.sure != 0;
        if (!pfl_vector_push(&diff->changes, change))
            return -ENOMEM;
    }
    pfl_vector_sort(&diff->changes, compare_changes);
    return 0;
}

/*
 * Growth is seen in functions' own code, or in one function's total where it is spread thinly over
 * its callees, or in the whole. What went away offsets it, since code may only have moved.
 */
static double find_growth(const struct pfl_diff *diff, const struct sums *sums)
{
    double own = 0;
    double gone = 0;
    double under_one = 0;
    for (size_t i = 0; i < sums->self.count; i++) {
        double sure = pfl_noise_judge(&diff->noise, &sums->self.items[i]).sure;
        own += fmax(sure, 0);
        gone += sums->total.items[i].weight[1] > 0 ? 0 : fmax(-sure, 0);
        under_one = fmax(under_one, pfl_noise_judge(&diff->noise, &sums->total.items[i]).sure);
    }
    double growth = fmax(fmax(own, under_one) - gone, pfl_noise_judge_whole(&diff->noise).sure);
    return 100 * fmax(growth, 0) / diff->noise.whole.weight[0];
}

static int check_views(const struct pfl_view *views)
{
    const struct pfl_measure *old = views[0].measure;
    const struct pfl_measure *new = views[1].measure;
    for (int run = 0; run < 2; run++)
        if (!views[run].summary.period)
            return pfl_fail(views->error, ENODATA, "%s has no samples to compare",
                            pfl_heading_title(&views[run]));

    /* Modifiers such as :u depend on who recorded. */
    size_t length = strcspn(old->name, ":");
    bool is_same =
        old->event->attr->type == PERF_TYPE_TRACEPOINT
            ? strcmp(old->name, new->name) == 0
            : strncmp(old->name, new->name, length) == 0 && strchr(":", new->name[length]);
    if (is_same || (old->is_time && new->is_time && !old->has_waits && !new->has_waits) ||
        (views->options.flags & PERFLET_REPORT_SHARES))
        return 0;
    pfl_error_set(views->error, EDOM, "cannot compare %s with %s", old->name, new->name);
    pfl_error_remedy(views->error, "choose one event with --event, or compare --shares");
    return -EDOM;
}

static bool counts_work(const struct pfl_measure *measure)
{
    const struct perf_event_attr *attr = measure->event->attr;
    uint32_t kind = (uint32_t)attr->config;
    if (attr->type == PERF_TYPE_HARDWARE)
        return kind == PERF_COUNT_HW_INSTRUCTIONS || kind == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
    return attr->type == PERF_TYPE_BREAKPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && kind == PERF_COUNT_SW_PAGE_FAULTS);
}

int pfl_diff_compare(struct pfl_diff *diff)
{
    uint32_t flags = diff->views->options.flags;
    struct sums sums = {0};
    int result = check_views(diff->views);
    for (int run = 0; result == 0 && run < 2; run++) {
        sums.name_of_label.count = 0;
        while ((result = pfl_view_next(&diff->views[run])) > 0 &&
               (result = add_path(diff, &sums, run)) == 0)
            ;
    }
    if (result == 0) {
        diff->noise.shares_only = flags & PERFLET_REPORT_SHARES;
        diff->noise.is_steady = counts_work(diff->views->measure);
        pfl_noise_learn(&diff->noise, sums.self.items, sums.self.count);
        pfl_call_tree_sum(&diff->tree);
        diff->growth = find_growth(diff, &sums);
        if (sums.self.count)
            result = list_changes(diff, flags & PERFLET_REPORT_BY_TOTAL ? sums.total.items
                                                                        : sums.self.items);
    }
    pfl_vector_free(&sums.self);
    pfl_vector_free(&sums.total);
    pfl_vector_free(&sums.last_path);
    pfl_vector_free(&sums.name_of_label);
    pfl_vector_free(&sums.keys);
    return result;
}

void pfl_diff_free(struct pfl_diff *diff)
{
    pfl_pool_free(&diff->names);
    pfl_call_tree_free(&diff->tree);
    pfl_vector_free(&diff->by_branch);
    pfl_vector_free(&diff->changes);
}
