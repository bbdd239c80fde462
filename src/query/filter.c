#include "query/filter.h"

#include "base/error.h"
#include "base/text.h"

#include <regex.h>
#include <strings.h>

enum {
    FOCUSED = 1 << 0,
    IGNORED = 1 << 1,
    TRIED = 1 << 2,
};

typedef PFL_VECTOR(char *) word_list;

struct filter {
    struct pfl_arena arena;
    struct pfl_map pids, tids;
    word_list comms;
    regex_t patterns[2]; /* by the number of their bit */
    uint8_t compiled;
    struct pfl_map verdicts; /* by the address of a function's name */
    uint8_t *by_node;        /* the bits of the node and all its callers */
};

static int split(struct filter *filter, const char *list, word_list *words)
{
    char *rest = list ? pfl_arena_copy(&filter->arena, list, strlen(list)) : NULL;
    if (list && !rest)
        return -ENOMEM;
    for (char *word; (word = strsep(&rest, ","));)
        if (!pfl_vector_push(words, pfl_text_trim(word)))
            return -ENOMEM;
    return 0;
}

static int read_ids(struct filter *filter, const char *list, struct pfl_map *ids,
                    struct perflet_error *error)
{
    word_list words = {0};
    int result = split(filter, list, &words) < 0 ? pfl_fail_memory(error) : 0;
    for (size_t i = 0; result == 0 && i < words.count; i++) {
        uint64_t id;
        if (!pfl_text_number(words.items[i], &id) || id > UINT32_MAX)
            result = pfl_fail(error, EINVAL, "'%s' is no list of process or thread ids", list);
        else if (!pfl_map_set(ids, id, 1))
            result = pfl_fail_memory(error);
    }
    pfl_vector_free(&words);
    return result;
}

static int compile(struct filter *filter, const char *text, int number, struct perflet_error *error)
{
    if (!text)
        return 0;
    regex_t *pattern = &filter->patterns[number];
    int code = regcomp(pattern, text, REG_EXTENDED | REG_ICASE | REG_NOSUB);
    if (code) {
        char reason[128];
        regerror(code, pattern, reason, sizeof reason);
        return pfl_fail(error, EINVAL, "'%s' is no regular expression: %s", text, reason);
    }
    filter->compiled |= (uint8_t)(1 << number);
    return 0;
}

static uint8_t judge(struct filter *filter, const char *function)
{
    uint8_t verdict = (uint8_t)pfl_map_get(&filter->verdicts, (uintptr_t)function);
    if (verdict)
        return verdict;
    verdict = TRIED;
    for (int i = 0; i < 2; i++)
        if ((filter->compiled & 1 << i) && !regexec(&filter->patterns[i], function, 0, NULL, 0))
            verdict |= (uint8_t)(1 << i);
    pfl_map_set(&filter->verdicts, (uintptr_t)function, verdict); /* only a cache */
    return verdict;
}

static int judge_nodes(struct filter *filter, const struct perflet_profile *profile)
{
    bool with_inlined = !(profile->flags & PERFLET_PROFILE_NO_INLINE);
    filter->by_node = calloc(profile->nodes.count + 1, 1);
    if (!filter->by_node)
        return -ENOMEM;
    for (size_t i = 0; filter->compiled && i < profile->nodes.count; i++) {
        struct pfl_node node = profile->nodes.items[i];
        filter->by_node[i + 1] = filter->by_node[node.parent];
        for (const struct perflet_frame *frame = profile->locations.items[node.location].frame;
             frame; frame = frame->inlined_into)
            if (with_inlined || !frame->inlined_into)
                filter->by_node[i + 1] |= judge(filter, frame->function);
    }
    return 0;
}

static bool lets_pass(const struct filter *filter, const struct pfl_stack_key *key)
{
    /* The kernel cuts a thread's name short, which a user need not do. */
    bool is_named = !filter->comms.count;
    pfl_vector_each (comm, &filter->comms)
        is_named |= strncasecmp(*comm, key->comm, PFL_COMM_SIZE - 1) == 0;
    return is_named && (!filter->pids.count || pfl_map_get(&filter->pids, key->pid)) &&
           (!filter->tids.count || pfl_map_get(&filter->tids, key->tid)) &&
           (filter->by_node[key->node] & (FOCUSED | IGNORED)) == (filter->compiled & FOCUSED);
}

static int apply(struct filter *filter, const struct perflet_profile *profile,
                 const struct perflet_report_options *options, bool **passes,
                 struct perflet_error *error)
{
    int result = read_ids(filter, options->pids, &filter->pids, error);
    if (result == 0)
        result = read_ids(filter, options->tids, &filter->tids, error);
    if (result == 0)
        result = compile(filter, options->focus, 0, error);
    if (result == 0)
        result = compile(filter, options->ignore, 1, error);
    if (result < 0)
        return result;
    if (split(filter, options->comms, &filter->comms) < 0 || judge_nodes(filter, profile) < 0 ||
        !(*passes = calloc(profile->tallies.count + 1, sizeof **passes)))
        return pfl_fail_memory(error);
    for (size_t i = 0; i < profile->tallies.count; i++)
        (*passes)[i] = lets_pass(filter, pfl_profile_key(profile, i));
    return 0;
}

int pfl_filter_stacks(const struct perflet_profile *profile,
                      const struct perflet_report_options *options, bool **passes,
                      struct perflet_error *error)
{
    *passes = NULL;
    if (!options->pids && !options->tids && !options->comms && !options->focus && !options->ignore)
        return 0;

    struct filter filter = {0};
    int result = apply(&filter, profile, options, passes, error);
    for (int i = 0; i < 2; i++)
        if (filter.compiled & 1 << i)
            regfree(&filter.patterns[i]);
    free(filter.by_node);
    pfl_map_free(&filter.verdicts);
    pfl_map_free(&filter.pids);
    pfl_map_free(&filter.tids);
    pfl_vector_free(&filter.comms);
    pfl_arena_free(&filter.arena);
    return result;
}
