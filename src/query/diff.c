#include "query/diff.h"

#include "base/error.h"
#include "query/diff_costs.h"
#include "query/heading.h"

#include <math.h>

/* For a part of a function's cost, if the function has changed in the same direction. */
#define PART_BAR 2.0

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
    pfl_error_remedy(views->error, "choose one event, or compare shares");
    return -EDOM;
}

static bool counts_work(const struct pfl_measure *measure)
{
    const struct perf_event_attr *attr = measure->event->attr;
    uint32_t kind = (uint32_t)attr->config;
    if (attr->type == PERF_TYPE_HARDWARE)
        return kind == PERF_COUNT_HW_INSTRUCTIONS || kind == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
    return measure->is_bytes || attr->type == PERF_TYPE_BREAKPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && kind == PERF_COUNT_SW_PAGE_FAULTS);
}

static int learn_from(struct pfl_noise *noise, const struct pfl_diff *evidence)
{
    size_t count = evidence->functions.count;
    struct pfl_cost *costs = calloc(count + 1, sizeof *costs);
    for (size_t i = 0; costs && i < count; i++)
        costs[i] = evidence->functions.items[i].self;
    int result = costs ? pfl_noise_learn(noise, costs, count) : -ENOMEM;
    free(costs);
    return result;
}

/* The code outside the focus tells the machine's speed too, and may be all that is unchanged. */
static int learn_noise(struct pfl_diff *diff)
{
    if (!diff->views->options.focus && !diff->views->options.symbols &&
        !diff->views->options.binaries)
        return learn_from(&diff->noise, diff);

    struct pfl_view views[2] = {0};
    struct pfl_diff unfocused = {.views = views};
    int result = 0;
    for (int run = 0; result == 0 && run < 2; run++) {
        const struct pfl_view *view = &diff->views[run];
        views[run] = (struct pfl_view){view->profile, view->compared_with, view->options,
                                       .error = view->error};
        views[run].options.focus = views[run].options.symbols = views[run].options.binaries = NULL;
        result = pfl_view_open(&views[run]);
    }
    if (result == 0)
        result = pfl_diff_add_up(&unfocused);
    if (result == 0)
        result = learn_from(&diff->noise, &unfocused);
    pfl_diff_free(&unfocused);
    pfl_view_free(&views[0]);
    pfl_view_free(&views[1]);
    return result;
}

static void judge_functions(struct pfl_diff *diff)
{
    const struct pfl_noise *noise = &diff->noise;
    size_t tests = 1; /* a function's self and total mostly move together, and count as one */
    pfl_vector_each (function, &diff->functions)
        tests += pfl_noise_can_judge(noise, &function->total);
    double bar = pfl_noise_bar(tests);

    diff->paths.items[0].verdict = pfl_noise_judge(noise, &noise->whole, bar);
    diff->has_change = diff->paths.items[0].verdict.sure != 0;
    pfl_vector_each (function, &diff->functions) {
        function->self_verdict = pfl_noise_judge(noise, &function->self, bar);
        function->total_verdict = pfl_noise_judge(noise, &function->total, bar);
        diff->has_change |= function->self_verdict.sure != 0 || function->total_verdict.sure != 0;
    }
}

struct pfl_change_verdict pfl_diff_judge_part(const struct pfl_diff *diff, uint32_t function,
                                              const struct pfl_cost *cost)
{
    const struct pfl_diff_function *owner = &diff->functions.items[function];
    struct pfl_change_verdict verdict = pfl_noise_judge(&diff->noise, cost, PART_BAR);
    if (verdict.change * owner->self_verdict.sure > 0 ||
        verdict.change * owner->total_verdict.sure > 0)
        return verdict;
    verdict = pfl_noise_judge(&diff->noise, cost, diff->path_bar);
    verdict.sure = diff->has_change ? verdict.sure : 0;
    return verdict;
}

static void judge_paths(struct pfl_diff *diff)
{
    size_t tests = diff->functions.count;
    pfl_vector_each (path, &diff->paths)
        tests += pfl_noise_can_judge(&diff->noise, &path->compared);
    diff->path_bar = pfl_noise_bar(tests);
    for (size_t i = 1; i < diff->paths.count; i++)
        diff->paths.items[i].verdict =
            pfl_diff_judge_part(diff, diff->tree.list.items[i].key, &diff->paths.items[i].compared);
}

/*
 * Growth shows in functions' own code, or in one function's total if it is spread thinly over its
 * callees, or in the whole. Functions that are gone offset it, since their code may only have
 * moved.
 */
static void find_growth(struct pfl_diff *diff)
{
    double own = 0;
    double gone = 0;
    double under_one = 0;
    pfl_vector_each (function, &diff->functions) {
        own += fmax(function->self_verdict.sure, 0);
        gone += function->total.weight[1] > 0 ? 0 : fmax(-function->self_verdict.sure, 0);
        if (function->total_verdict.sure > under_one) {
            under_one = function->total_verdict.sure;
            diff->grown_caller = function;
        }
    }
    double growth = fmax(fmax(own, under_one) - gone, diff->paths.items[0].verdict.sure);
    diff->growth = 100 * fmax(growth, 0) / diff->paths.items[0].total.weight[0];
}

static int compare_changes(const void *left, const void *right)
{
    const struct pfl_change *a = left;
    const struct pfl_change *b = right;
    if ((a->verdict->sure > 0) != (b->verdict->sure > 0))
        return a->verdict->sure > 0 ? -1 : 1;
    if (a->verdict->sure != b->verdict->sure)
        return PFL_COMPARE(fabs(b->verdict->sure), fabs(a->verdict->sure));
    if (a->verdict->score != b->verdict->score)
        return PFL_COMPARE(b->verdict->score, a->verdict->score);
    return strcmp(a->function->name, b->function->name);
}

static int list_changes(struct pfl_diff *diff)
{
    const struct perflet_report_options *options = &diff->views->options;
    double least = options->least_percent / 100 * diff->paths.items[0].total.weight[0];
    pfl_vector_each (function, &diff->functions) {
        struct pfl_change change = {function, &function->self, &function->self_verdict};
        if (options->flags & PERFLET_REPORT_BY_TOTAL)
            change = (struct pfl_change){function, &function->total, &function->total_verdict};
        double larger = fmax(change.cost->weight[0], change.cost->weight[1]);
        if (larger <= 0 || larger < least)
            continue;
        diff->real_count += change.verdict->sure != 0;
        if (!pfl_vector_push(&diff->changes, change))
            return -ENOMEM;
    }
    pfl_vector_sort(&diff->changes, compare_changes);
    return 0;
}

int pfl_diff_compare(struct pfl_diff *diff)
{
    int result = check_views(diff->views);
    if (result == 0)
        result = pfl_diff_add_up(diff);
    if (result < 0)
        return result;
    diff->noise = (struct pfl_noise){
        .whole = diff->paths.items[0].compared,
        .shares_only = diff->views->options.flags & PERFLET_REPORT_SHARES,
        .is_steady = counts_work(diff->views->measure),
    };
    for (int run = 0; run < 2; run++)
        if (diff->noise.whole.weight[run] <= 0)
            return pfl_fail(diff->views->error, ENODATA,
                            "all samples of %s are in interrupts, and the focus is not on those",
                            pfl_heading_title(&diff->views[run]));
    if ((result = learn_noise(diff)) < 0)
        return result;
    judge_functions(diff);
    if (diff->has_paths)
        judge_paths(diff);
    find_growth(diff);
    return list_changes(diff);
}

int pfl_diff_order(struct pfl_diff *diff, uint64_t least)
{
    struct pfl_labels labels = {0};
    bool fits = true;
    pfl_vector_each (function, &diff->functions)
        fits &= pfl_vector_push(&labels.list, (struct pfl_label){.text = function->name});
    uint32_t *ranks = fits ? pfl_labels_rank(&labels) : NULL;
    int result = ranks ? pfl_call_tree_order(&diff->tree, least, ranks) : -ENOMEM;
    free(ranks);
    pfl_labels_free(&labels);
    return result;
}

void pfl_diff_free(struct pfl_diff *diff)
{
    pfl_vector_free(&diff->functions);
    pfl_call_tree_free(&diff->tree);
    pfl_vector_free(&diff->paths);
    pfl_vector_free(&diff->changes);
}
