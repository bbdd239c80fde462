/* The lists with commas that a report's filters are given as. */
#ifndef PFL_QUERY_WORD_LIST_H
#define PFL_QUERY_WORD_LIST_H

#include "base/pool.h"

#include <perflet/base.h>

typedef PFL_VECTOR(char *) pfl_word_list;

/* Appends the words of `list`, which may be NULL. They lie in the arena. False without memory. */
bool pfl_word_list_split(pfl_word_list *words, struct pfl_arena *arena, const char *list);

/* Whether it has one of the names, in any letter case. An empty list has every name. */
bool pfl_word_list_has(const pfl_word_list *words, const char *name, const char *other_name);

/* Likewise for the name of a thread, which the kernel cuts short and a user need not. */
bool pfl_word_list_has_comm(const pfl_word_list *words, const char *comm);

/* Adds a list of process or thread ids to a set. */
int pfl_word_list_read_ids(struct pfl_map *ids, struct pfl_arena *arena, const char *list,
                           struct perflet_error *error);

#endif
