#include "query/functions.h"

#include "base/error.h"
#include "base/text.h"

#include <strings.h>

enum {
    MOST_SUGGESTIONS = 5,
    MOST_TYPOS = 2,
};

/* `lines` maps a hash of function, file and line to its weight + 1. */
static int add_own_line(struct pfl_map *lines, struct pfl_function *function,
                        const struct perflet_frame *frame, uint64_t weight)
{
    if (!frame->file || !frame->line)
        return 0;
    uint64_t line[] = {function->label, (uintptr_t)frame->file, frame->line};
    uint64_t key = pfl_hash_bytes(line, sizeof line);
    uint64_t sum = PFL_MAX(pfl_map_get(lines, key), 1) + weight;
    if (sum > function->hottest_weight) {
        function->hottest = frame;
        function->hottest_weight = sum;
    }
    return pfl_map_set(lines, key, sum) ? 0 : -ENOMEM;
}

static int add_path(const struct pfl_view *view, pfl_functions *functions, struct pfl_map *lines)
{
    const struct pfl_path *path = &view->path;
    for (uint32_t i = (uint32_t)functions->count; i < view->labels.list.count; i++)
        if (!pfl_vector_push(functions, (struct pfl_function){
                                            .label = i, .text = pfl_view_label(view, i)->text}))
            return -ENOMEM;

    struct pfl_function *leaf = NULL;
    const struct perflet_frame *frame = NULL;
    for (size_t i = path->length; functions->items && i--;) {
        struct pfl_function *function = &functions->items[path->labels[i]];
        function->total += function->last_stack == path->stack + 1 ? 0 : path->weight;
        function->last_stack = path->stack + 1;
        if (!leaf && (frame = view->sites.items[path->sites[i]].frame))
            leaf = function;
    }
    if (!leaf)
        return 0;
    leaf->self += path->weight;
    leaf->samples += path->samples;
    return add_own_line(lines, leaf, frame, path->weight);
}

int pfl_functions_add_up(struct pfl_view *view, pfl_functions *functions)
{
    struct pfl_map lines = {0};
    int result;
    while ((result = pfl_view_next(view)) > 0 && (result = add_path(view, functions, &lines)) == 0)
        ;
    pfl_map_free(&lines);
    return result;
}

static int compare_functions(const void *left, const void *right)
{
    const struct pfl_function *a = left;
    const struct pfl_function *b = right;
    if (a->order != b->order)
        return PFL_COMPARE(b->order, a->order);
    if (a->total + a->self != b->total + b->self)
        return PFL_COMPARE(b->total + b->self, a->total + a->self);
    return strcmp(a->text, b->text);
}

void pfl_functions_choose(const struct pfl_view *view, pfl_functions *functions)
{
    size_t kept = 0;
    uint64_t least = pfl_view_least(view);
    bool by_total = view->options.flags & PERFLET_REPORT_BY_TOTAL;
    pfl_vector_each (function, functions) {
        function->order = by_total ? function->total : function->self;
        if (function->total >= least)
            functions->items[kept++] = *function;
    }
    functions->count = kept;
    pfl_vector_sort(functions, compare_functions);
    if (view->options.most_rows)
        functions->count = PFL_MIN(kept, view->options.most_rows);
}

/* From the best to the worst. */
enum likeness {
    SAME,
    SAME_BUT_FOR_CASE,
    UNQUALIFIED,
    SIMILAR,
    UNLIKE,
};

static enum likeness liken(const char *text, const char *wanted)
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

static int choose_name(const struct pfl_view *view, pfl_functions *functions, const char **name)
{
    const char *wanted = view->options.function;
    pfl_vector_each (function, functions) {
        bool is_code = pfl_view_label(view, function->label)->frame != NULL;
        function->order = UNLIKE - (is_code ? liken(function->text, wanted) : UNLIKE);
    }
    pfl_vector_sort(functions, compare_functions);
    enum likeness best =
        functions->count ? (enum likeness)(UNLIKE - functions->items[0].order) : UNLIKE;

    char names[400] = "";
    size_t count = 0;
    for (size_t i = 0; best != UNLIKE && i < functions->count && count < MOST_SUGGESTIONS; i++) {
        const struct pfl_function *function = &functions->items[i];
        if (function->order == UNLIKE - best && (!i || strcmp(function->text, *name) != 0))
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s",
                     count++ ? ", " : "", function->text);
        *name = functions->items[0].text;
    }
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
