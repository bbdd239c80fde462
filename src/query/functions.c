#include "query/functions.h"

#include "base/error.h"
#include "base/text.h"

#include <strings.h>

enum {
    MOST_SUGGESTIONS = 5,
    MOST_TYPOS = 2,
    MOST_ANNOTATED = 10,
    LEAST_ANNOTATED_PERCENT = 1,
};

/* The weight of the own code of each function, line by line. */
struct own_lines {
    struct pfl_pool known;             /* of function, file and line */
    PFL_VECTOR(uint64_t) weights;      /* by their number */
    PFL_VECTOR(uint32_t) line_of_site; /* the number + 1, or 0 until it is a leaf */
};

/* NULL without memory. */
static uint64_t *weight_of_line(struct own_lines *lines, const struct pfl_view *view, uint32_t site)
{
    while (lines->line_of_site.count <= site)
        if (!pfl_vector_push(&lines->line_of_site, 0))
            return NULL;
    uint32_t *number = &lines->line_of_site.items[site];
    if (!*number) {
        const struct pfl_view_site *own = &view->sites.items[site];
        uint64_t line[] = {own->label, (uintptr_t)own->frame->file, own->frame->line};
        int index = pfl_pool_add(&lines->known, line, sizeof line);
        if (index < 0 ||
            ((size_t)index == lines->weights.count && !pfl_vector_push(&lines->weights, 0)))
            return NULL;
        *number = (uint32_t)index + 1;
    }
    return lines->weights.items ? &lines->weights.items[*number - 1] : NULL;
}

static int add_leaf(const struct pfl_view *view, struct pfl_function *function,
                    struct own_lines *lines)
{
    const struct pfl_path *path = &view->path;
    const struct perflet_frame *frame = view->sites.items[path->leaf].frame;
    pfl_sums_add(&function->sums, path, true);
    if (!frame->file || !frame->line)
        return 0;
    uint64_t *weight = weight_of_line(lines, view, path->leaf);
    if (!weight)
        return -ENOMEM;
    *weight += path->weight;
    if (!function->hottest || *weight > function->hottest_weight) {
        function->hottest = frame;
        function->hottest_weight = *weight;
    }
    return 0;
}

static bool list_new_labels(const struct pfl_view *view, pfl_functions *functions)
{
    for (uint32_t i = (uint32_t)functions->count; i < view->labels.list.count; i++)
        if (!pfl_vector_push(functions, (struct pfl_function){
                                            .label = i, .text = pfl_view_label(view, i)->text}))
            return false;
    return true;
}

static int add_path(const struct pfl_view *view, pfl_functions *functions, struct own_lines *lines)
{
    const struct pfl_path path = view->path;
    if (!list_new_labels(view, functions))
        return -ENOMEM;
    if (!functions->items)
        return 0;
    for (size_t i = 0; i < path.length; i++)
        pfl_sums_add(&functions->items[path.labels[i]].sums, &path, false);
    return path.leaf == UINT32_MAX
               ? 0
               : add_leaf(view, &functions->items[view->sites.items[path.leaf].label], lines);
}

static int add_small_calls(struct pfl_view *view, pfl_functions *functions)
{
    const struct pfl_path *path = &view->path;
    int result;
    while ((result = pfl_view_next(view)) > 0) {
        if (!list_new_labels(view, functions))
            return -ENOMEM;
        for (size_t i = 0; functions->items && i < path->length; i++)
            if (pfl_view_label(view, path->labels[i])->kind == PFL_LABEL_SMALL)
                pfl_sums_add(&functions->items[path->labels[i]].sums, path, false);
    }
    return result;
}

int pfl_functions_add_up(struct pfl_view *view, pfl_functions *functions)
{
    struct own_lines lines = {0};
    int result = 0;
    while (result == 0 && (result = pfl_view_next_for_sums(view)) > 0)
        result = add_path(view, functions, &lines);
    pfl_pool_free(&lines.known);
    pfl_vector_free(&lines.weights);
    pfl_vector_free(&lines.line_of_site);
    return result == 0 && pfl_view_merges(view) ? add_small_calls(view, functions) : result;
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(((const struct pfl_function *)left)->text,
                  ((const struct pfl_function *)right)->text);
}

struct pfl_left_out pfl_functions_choose(const struct pfl_view *view, pfl_functions *functions)
{
    return pfl_sums_choose(view, functions->items, &functions->count, sizeof *functions->items,
                           compare_texts);
}

static void put_hottest_first(pfl_functions *functions)
{
    pfl_functions_choose(&(struct pfl_view){0}, functions);
}

static bool is_chosen(const struct pfl_view *view, uint32_t number)
{
    const struct pfl_label *label = pfl_view_label(view, number);
    return label->frame &&
           (strcmp(label->text, view->function) == 0 || strcmp(label->name, view->function) == 0);
}

bool pfl_functions_is_on_path(const struct pfl_view *view)
{
    for (size_t i = 0; i < view->path.length; i++)
        if (is_chosen(view, view->path.labels[i]))
            return true;
    return false;
}

size_t pfl_functions_choose_to_annotate(const struct pfl_view *view, pfl_functions *functions)
{
    size_t kept = 0;
    size_t left_out = 0;
    put_hottest_first(functions);
    pfl_vector_each (function, functions) {
        if (view->function ? !is_chosen(view, function->label) : !function->sums.samples)
            continue;
        bool is_new = true;
        for (size_t i = 0; i < kept; i++)
            is_new &= strcmp(functions->items[i].text, function->text) != 0;
        bool is_hot = kept < MOST_ANNOTATED &&
                      pfl_view_percent(view, function->sums.self) >= LEAST_ANNOTATED_PERCENT;
        if (is_new && (view->function || is_hot || !kept))
            functions->items[kept++] = *function;
        else
            left_out += is_new;
    }
    functions->count = kept;
    return left_out;
}

int pfl_functions_grow_tree(struct pfl_view *view, struct pfl_call_tree *tree, bool upwards)
{
    const struct pfl_path *path = &view->path;
    int result;
    while ((result = pfl_view_next(view)) > 0) {
        for (size_t skipped = 0; skipped < path->length; skipped++) {
            size_t at = upwards ? path->length - 1 - skipped : skipped;
            if (!is_chosen(view, path->labels[at]))
                continue;
            if (pfl_call_tree_add(tree, path->labels + (upwards ? 0 : at), path->length - skipped,
                                  upwards, path->weight) < 0)
                return -ENOMEM;
            break;
        }
    }
    pfl_call_tree_sum(tree);
    return result;
}

/* From the best to the worst. */
enum name_likeness {
    SAME,
    SAME_BUT_FOR_CASE,
    UNQUALIFIED,
    SIMILAR,
    UNLIKE,
};

static enum name_likeness liken(const char *text, const char *wanted)
{
    size_t length = strlen(text);
    size_t wanted_length = strlen(wanted);
    if (strcasecmp(text, wanted) == 0)
        return strcmp(text, wanted) == 0 ? SAME : SAME_BUT_FOR_CASE;
    if (length > wanted_length && strchr(":.", text[length - wanted_length - 1]) &&
        strcasecmp(text + length - wanted_length, wanted) == 0)
        return UNQUALIFIED;
    bool is_near = length <= wanted_length + MOST_TYPOS && wanted_length <= length + MOST_TYPOS;
    return strcasestr(text, wanted) || (is_near && pfl_text_distance(text, wanted) <= MOST_TYPOS)
               ? SIMILAR
               : UNLIKE;
}

/* The bare name stands for all that share it, and the text for one of them. */
static enum name_likeness liken_label(const struct pfl_label *label, const char *wanted,
                                      const char **name)
{
    enum name_likeness by_name = label->frame ? liken(label->name, wanted) : UNLIKE;
    enum name_likeness by_text =
        label->frame && label->text != label->name ? liken(label->text, wanted) : UNLIKE;
    *name = by_text < by_name ? label->text : label->name;
    return PFL_MIN(by_text, by_name);
}

static int choose_name(const struct pfl_view *view, pfl_functions *functions, const char **name)
{
    const char *wanted = view->options.function;
    const char *found[MOST_SUGGESTIONS];
    size_t count = 0;
    enum name_likeness best = SIMILAR;
    put_hottest_first(functions);
    pfl_vector_each (function, functions) {
        const char *candidate;
        enum name_likeness likeness =
            liken_label(pfl_view_label(view, function->label), wanted, &candidate);
        count = likeness < best ? 0 : count;
        best = PFL_MIN(best, likeness);
        bool is_new = likeness == best && count < MOST_SUGGESTIONS;
        for (size_t i = 0; i < count; i++)
            is_new &= strcmp(found[i], candidate) != 0;
        if (is_new)
            found[count++] = candidate;
    }

    char names[400] = "";
    for (size_t i = 0; i < count; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "",
                 found[i]);
    *name = count ? found[0] : NULL;
    if (best < SIMILAR && count == 1)
        return 0;
    pfl_error_set(view->error, ENOENT,
                  best < SIMILAR ? "several functions are called '%s'"
                                 : "no sample has a function '%s'",
                  wanted);
    if (count)
        pfl_error_remedy(view->error, "try %s%s", count > 1 ? "one of " : "", names);
    return -ENOENT;
}

int pfl_functions_find(struct pfl_view *view, const char **name)
{
    pfl_functions functions = {0};
    int result = pfl_functions_add_up(view, &functions) < 0 ? pfl_fail_memory(view->error)
                                                            : choose_name(view, &functions, name);
    pfl_vector_free(&functions);
    return result;
}
