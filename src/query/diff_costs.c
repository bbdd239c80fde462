#include "query/diff_costs.h"

#include "base/text.h"
#include "query/growth.h"

struct matching {
    struct pfl_diff *diff;
    double evidence; /* for each wait of the run that has a like wait's stack: from 0 to 1 */
    struct pfl_pool binaries[2]; /* the base names that each run has */
    struct pfl_pool names;
    PFL_VECTOR(uint32_t) first_of_name; /* the first function that has it */
    struct pfl_pool keys;               /* one for each function */
    PFL_VECTOR(size_t) last_path;       /* by function: the last that added to its total */
    size_t paths;

    /* For the run that is being added. */
    int run;
    PFL_VECTOR(uint32_t) function_of_label;
    struct pfl_growth growth;
};

static bool list_binaries(struct matching *matching, int run)
{
    struct pfl_map seen = {0};
    bool fits = true;
    pfl_vector_each (location, &matching->diff->views[run].profile->locations) {
        const char *path = location->frame->binary;
        if (!pfl_map_get(&seen, (uintptr_t)path))
            fits &= pfl_map_set(&seen, (uintptr_t)path, 1) &&
                    pfl_pool_string(&matching->binaries[run], pfl_text_base_name(path));
    }
    pfl_map_free(&seen);
    return fits;
}

/* A binary that only one run has may have been renamed, so all those have the same number. */
static int number_binary(const struct matching *matching, const struct pfl_label *label)
{
    const char *name = label->frame ? pfl_text_base_name(label->frame->binary) : "";
    return pfl_pool_find(&matching->binaries[1], name, strlen(name)) < 0
               ? -ENOENT
               : pfl_pool_find(&matching->binaries[0], name, strlen(name));
}

static bool is_interrupt_entry(const struct pfl_label *label)
{
    static const char *const entries[] = {
        "asm_sysvec_", "asm_common_interrupt", "common_interrupt", "apic_timer_interrupt",
        "fred_extint", "el0t_64_irq",          "el1h_64_irq",      "__irq_usr",
        "__irq_svc",
    };
    for (size_t i = 0; label->kind == PFL_LABEL_KERNEL && i < PFL_COUNT(entries); i++)
        if (pfl_text_starts_with(label->name, entries[i]))
            return true;
    return false;
}

/*
 * An offset means nothing in another build, so all unnamed code of a binary is one function. Code
 * may be folded in only one of the builds, so that does not count in matching it.
 */
static int match_label(struct matching *matching, struct pfl_view *view,
                       const struct pfl_label *label)
{
    struct pfl_diff *diff = matching->diff;
    uint32_t flags = label->frame ? label->frame->flags : 0;
    const char *text = label->text;
    if (flags & PERFLET_FRAME_UNNAMED &&
        !(text = pfl_arena_format(&view->arena, PFL_UNNAMED_FORMAT, label->binary)))
        return -ENOMEM;
    const char *end = strstr(text, PFL_FOLDED_SUFFIX) ?: strchr(text, '\0');
    int key[] = {pfl_pool_add(&matching->names, text, (size_t)(end - text)),
                 number_binary(matching, label)};
    int number = key[0] < 0 ? key[0] : pfl_pool_add(&matching->keys, key, sizeof key);
    if (number < 0 ||
        ((size_t)number == diff->functions.count &&
         (!pfl_vector_push(&diff->functions,
                           (struct pfl_diff_function){.name = text, .kind = label->kind}) ||
          !pfl_vector_push(&matching->last_path, 0))) ||
        ((size_t)key[0] == matching->first_of_name.count &&
         !pfl_vector_push(&matching->first_of_name, (uint32_t)number)) ||
        !diff->functions.items || !matching->first_of_name.items)
        return -ENOMEM;

    struct pfl_diff_function *function = &diff->functions.items[number];
    struct pfl_diff_function *first = &diff->functions.items[matching->first_of_name.items[key[0]]];
    function->name = *end ? text : function->name;
    function->binary = label->binary;
    function->is_interrupt_entry = is_interrupt_entry(label);
    if (function != first)
        function->has_namesake = first->has_namesake = true;
    return pfl_vector_push(&matching->function_of_label, (uint32_t)number) ? 0 : -ENOMEM;
}

static bool match_new_labels(struct matching *matching)
{
    struct pfl_view *view = &matching->diff->views[matching->run];
    for (size_t i = matching->function_of_label.count; i < view->labels.list.count; i++)
        if (match_label(matching, view, pfl_view_label(view, (uint32_t)i)) < 0)
            return false;
    return true;
}

static int function_of_site(void *context, const struct pfl_view_site *site)
{
    struct matching *matching = context;
    return match_new_labels(matching) && matching->function_of_label.items
               ? (int)matching->function_of_label.items[site->label]
               : -ENOMEM;
}

static struct pfl_diff_function *function_of(const struct matching *matching, uint32_t label)
{
    return &matching->diff->functions.items[matching->function_of_label.items[label]];
}

/*
 * Interrupts depend on what else the machine does, and come in bursts that look like a change. So
 * they are compared only if the focus is on a function in them.
 */
static bool is_left_out(const struct matching *matching, const struct pfl_view *view)
{
    const struct pfl_path *path = &view->path;
    size_t at = 0;
    while (at < path->length && !function_of(matching, path->labels[at])->is_interrupt_entry)
        at++;
    for (size_t i = at; i < path->length; i++)
        if (pfl_pattern_matches(&view->filter.focus, pfl_view_label(view, path->labels[i])))
            return false;
    return at < path->length;
}

static void add_to_functions(struct matching *matching, const struct pfl_view *view,
                             const struct pfl_cost *cost)
{
    const struct pfl_path *path = &view->path;
    size_t number = ++matching->paths;
    if (path->leaf == UINT32_MAX || !matching->last_path.items)
        return;
    pfl_cost_add(&function_of(matching, view->sites.items[path->leaf].label)->self, cost);
    for (size_t i = 0; i < path->length; i++) {
        struct pfl_diff_function *function = function_of(matching, path->labels[i]);
        size_t *last = &matching->last_path.items[function - matching->diff->functions.items];
        if (*last != number && function->kind < PFL_LABEL_THREAD)
            pfl_cost_add(&function->total, cost);
        *last = number;
    }
}

static int add_path(struct matching *matching)
{
    struct pfl_diff *diff = matching->diff;
    int run = matching->run;
    struct pfl_view *view = &diff->views[run];
    const struct pfl_path *path = &view->path;
    if (!match_new_labels(matching))
        return -ENOMEM;
    int branch = diff->has_paths
                     ? pfl_growth_add(&matching->growth, path->stack, PFL_NO_KEY, path->weight)
                     : pfl_call_tree_add(&diff->tree, NULL, 0, false, path->weight);
    while (branch >= 0 && diff->paths.count < diff->tree.list.count)
        if (!pfl_vector_push(&diff->paths, (struct pfl_diff_path){0}))
            return -ENOMEM;
    if (branch < 0 || !diff->paths.items)
        return -ENOMEM;

    struct pfl_cost cost = {0};
    cost.weight[run] = (double)path->weight;
    double samples = (double)path->samples;
    if (path->key->inference == PFL_INFERENCE_SIMILAR_WAIT)
        samples = PFL_MAX(samples * matching->evidence, 1);
    cost.squares[run] = cost.weight[run] * cost.weight[run] / samples;
    pfl_cost_add(&diff->paths.items[branch].self, &cost);
    if (!is_left_out(matching, view)) {
        pfl_cost_add(&diff->paths.items[branch].compared, &cost);
        add_to_functions(matching, view, &cost);
    }
    return 0;
}

static void sum_paths(struct pfl_diff *diff)
{
    pfl_call_tree_sum(&diff->tree);
    for (size_t i = diff->paths.count; i--;) {
        struct pfl_diff_path *path = &diff->paths.items[i];
        struct pfl_diff_path *parent = &diff->paths.items[diff->tree.list.items[i].parent];
        pfl_cost_add(&path->total, &path->self);
        path->is_interrupt = path->compared.weight[0] <= 0 && path->compared.weight[1] <= 0;
        if (path != parent) {
            pfl_cost_add(&parent->total, &path->total);
            pfl_cost_add(&parent->compared, &path->compared);
        }
    }
}

/* Waits that have the stacks of like ones are as noisy as the few whose stacks were seen. */
static double evidence_of(const struct pfl_view *view)
{
    const struct perflet_profile *profile = view->profile;
    uint64_t seen = 0;
    uint64_t estimated = 0;
    for (size_t i = 0; profile->has_waits && i < profile->tallies.count; i++) {
        const struct pfl_stack_key *key = pfl_profile_key(profile, i);
        if (key->wait && pfl_profile_node(profile, i))
            *(key->inference == PFL_INFERENCE_SIMILAR_WAIT ? &estimated : &seen) +=
                profile->tallies.items[i].samples;
    }
    return seen < estimated ? (double)seen / (double)estimated : 1;
}

static int add_run(struct matching *matching, int run)
{
    struct pfl_view *view = &matching->diff->views[run];
    matching->run = run;
    matching->function_of_label.count = 0;
    matching->evidence = evidence_of(view);
    matching->growth =
        (struct pfl_growth){view, &matching->diff->tree, function_of_site, .context = matching};

    /* With a focus it matters whether a call comes again within an interrupt. */
    int (*next)(struct pfl_view *) = view->options.focus ? pfl_view_next : pfl_view_next_for_sums;
    int result = 0;
    while (result == 0 && (result = next(view)) > 0)
        result = add_path(matching);
    pfl_growth_free(&matching->growth);
    return result;
}

int pfl_diff_add_up(struct pfl_diff *diff)
{
    struct matching matching = {.diff = diff};
    int result = list_binaries(&matching, 0) && list_binaries(&matching, 1) ? 0 : -ENOMEM;
    for (int run = 0; result == 0 && run < 2; run++)
        result = add_run(&matching, run);
    if (result == 0)
        sum_paths(diff);
    pfl_pool_free(&matching.binaries[0]);
    pfl_pool_free(&matching.binaries[1]);
    pfl_pool_free(&matching.names);
    pfl_pool_free(&matching.keys);
    pfl_vector_free(&matching.first_of_name);
    pfl_vector_free(&matching.last_path);
    pfl_vector_free(&matching.function_of_label);
    return result;
}
