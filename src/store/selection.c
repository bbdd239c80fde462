#include "store/selection.h"

#include "base/error.h"
#include "base/label_set.h"
#include "base/text.h"
#include "query/sort_keys.h"

#include <time.h>

int pfl_label_condition_read(struct pfl_label_condition *condition, const char *text,
                             struct pfl_arena *arena, struct perflet_error *error)
{
    char *key = pfl_arena_copy(arena, text, strlen(text));
    if (!key)
        return pfl_fail_memory(error);
    char *sign = strchr(key, '=');
    if (sign) {
        condition->value = pfl_text_trim(sign + 1);
        condition->is_negated = sign > key && sign[-1] == '!';
        sign[-condition->is_negated] = '\0';
        condition->key = pfl_text_lower(pfl_text_trim(key));
    }
    return sign && *condition->key
               ? 0
               : pfl_fail(error, EINVAL, "a label is written KEY=VALUE, not '%s'", text);
}

int pfl_store_selection_read(struct pfl_store_selection *selection,
                             const struct perflet_store_query *query, struct perflet_error *error)
{
    selection->since = (uint32_t)PFL_MIN(query->since, UINT32_MAX);
    selection->until = query->until ? (uint32_t)PFL_MIN(query->until, UINT32_MAX) : UINT32_MAX;
    if (selection->until <= selection->since)
        return pfl_fail(error, EINVAL, "the range of time must end after it begins");
    if (query->flags & ~(uint64_t)PERFLET_STORE_ONLY_KEYS)
        return pfl_fail(error, EINVAL, "a flag of the query is unknown");

    struct pfl_sort_keys keys;
    int result = pfl_sort_keys_read(&keys, query->keys, true, &selection->arena, error);
    selection->skips_stacks =
        result == 0 && (query->flags & PERFLET_STORE_ONLY_KEYS) && keys.count && !keys.has_code;
    if (result == 0 && !pfl_vector_push(&selection->kept_keys, "comm"))
        result = pfl_fail_memory(error);
    for (size_t i = 0; result == 0 && i < keys.count; i++)
        if (keys.list[i] == PFL_KEY_LABEL && !pfl_vector_push(&selection->kept_keys, keys.names[i]))
            result = pfl_fail_memory(error);

    for (const char *const *text = query->conditions; result == 0 && text && *text; text++) {
        struct pfl_label_condition condition;
        result = pfl_label_condition_read(&condition, *text, &selection->arena, error);
        if (result == 0 && !pfl_vector_push(&selection->conditions, condition))
            result = pfl_fail_memory(error);
    }
    return result;
}

void pfl_store_selection_free(struct pfl_store_selection *selection)
{
    pfl_vector_free(&selection->conditions);
    pfl_vector_free(&selection->kept_keys);
    pfl_arena_free(&selection->arena);
}

bool pfl_is_process_label(const char *key)
{
    static const char *const keys[] = {"comm", "exe", "build_id", "unit", "container"};
    for (size_t i = 0; i < PFL_COUNT(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

static bool is_listed(const struct pfl_store_selection *selection, const char *key,
                      const char *value, bool is_negated)
{
    pfl_vector_each (condition, &selection->conditions)
        if (condition->is_negated == is_negated && strcmp(condition->key, key) == 0 &&
            strcmp(condition->value, value) == 0)
            return true;
    return false;
}

bool pfl_store_selection_matches(const struct pfl_store_selection *selection, const char *set,
                                 bool is_total)
{
    pfl_vector_each (condition, &selection->conditions) {
        const char *value = pfl_label_set_get(set, condition->key);
        if (is_listed(selection, condition->key, value, condition->is_negated) ==
                condition->is_negated &&
            !(is_total && pfl_is_process_label(condition->key)))
            return false;
    }
    return true;
}

const char *pfl_store_selection_describe(const struct pfl_store_selection *selection,
                                         struct pfl_store_extent extent, struct pfl_arena *arena)
{
    struct tm start = {0};
    struct tm end = {0};
    localtime_r(&(time_t){extent.start}, &start);
    localtime_r(&(time_t){extent.end}, &end);
    char from[48];
    char to[48];
    strftime(from, sizeof from, "%F %T", &start);
    if (start.tm_year == end.tm_year && start.tm_yday == end.tm_yday)
        strftime(to, sizeof to, "%T %Z", &end);
    else
        strftime(to, sizeof to, "%F %T %Z", &end);

    const char *text = pfl_arena_format(arena, "%s to %s", from, to);
    pfl_vector_each (condition, &selection->conditions)
        text = text ? pfl_arena_format(arena, "%s, %s%s%s", text, condition->key,
                                       condition->is_negated ? "!=" : "=", condition->value)
                    : NULL;
    return text;
}
