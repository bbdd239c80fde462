#include "query/word_list.h"

#include "base/error.h"
#include "base/text.h"
#include "tracker/tracker.h"

#include <strings.h>

/* A comma in brackets is part of a name, as in "pair<int, int>::swap". */
bool pfl_word_list_split(pfl_word_list *words, struct pfl_arena *arena, const char *list)
{
    char *word = list ? pfl_arena_copy(arena, list, strlen(list)) : NULL;
    if (!word)
        return !list;
    int depth = 0;
    for (char *at = word; *at; at++) {
        depth += !!strchr("<([", *at) - (depth && strchr(">)]", *at));
        if (*at != ',' || (depth && strpbrk(at, ">)]")))
            continue;
        *at = '\0';
        if (!pfl_vector_push(words, pfl_text_trim(word)))
            return false;
        word = at + 1;
    }
    return pfl_vector_push(words, pfl_text_trim(word));
}

bool pfl_word_list_has(const pfl_word_list *words, const char *name, const char *other_name)
{
    pfl_vector_each (word, words)
        if (strcasecmp(*word, name) == 0 || strcasecmp(*word, other_name) == 0)
            return true;
    return !words->count;
}

bool pfl_word_list_has_comm(const pfl_word_list *words, const char *comm)
{
    pfl_vector_each (word, words)
        if (strncasecmp(*word, comm, PFL_COMM_SIZE - 1) == 0)
            return true;
    return !words->count;
}

int pfl_word_list_read_ids(struct pfl_map *ids, struct pfl_arena *arena, const char *list,
                           struct perflet_error *error)
{
    pfl_word_list words = {0};
    int result = pfl_word_list_split(&words, arena, list) ? 0 : pfl_fail_memory(error);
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
