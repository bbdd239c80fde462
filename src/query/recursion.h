/* Lets a walk up a profile's stacks pass each location once, however deep a recursion is. */
#ifndef PFL_QUERY_RECURSION_H
#define PFL_QUERY_RECURSION_H

#include "profile/profile.h"

/*
 * By the number of a node: the nearest of its callers that is the outermost with its location, or
 * 0. The caller frees the list. NULL without memory.
 */
uint32_t *pfl_recursion_skip(const struct perflet_profile *profile);

#endif
