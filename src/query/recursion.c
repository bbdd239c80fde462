#include "query/recursion.h"

/*
 * Nodes come in runs, in which each is the child of the one before. The locations above the present
 * node are those that have the run's mark, and those from `unmarked` upwards.
 */
static void find_callers(const struct perflet_profile *profile, uint32_t *callers, uint32_t *marks)
{
    const struct pfl_node *nodes = profile->nodes.items;
    uint32_t run = 0;
    uint32_t unmarked = 0;
    for (uint32_t node = 1; node <= profile->nodes.count; node++) {
        uint32_t parent = nodes[node - 1].parent;
        if (!parent || parent != node - 1) {
            run = node;
            unmarked = callers[parent];
        }
        if (!parent) {
            callers[node] = 0;
            continue;
        }
        uint32_t *mark = &marks[nodes[parent - 1].location];
        for (; *mark != run && unmarked; unmarked = callers[unmarked])
            marks[nodes[unmarked - 1].location] = run;
        callers[node] = *mark == run ? callers[parent] : parent;
        *mark = run;
    }
}

uint32_t *pfl_recursion_skip(const struct perflet_profile *profile)
{
    uint32_t *marks = calloc(profile->locations.count + 1, sizeof *marks);
    uint32_t *callers = marks ? calloc(profile->nodes.count + 1, sizeof *callers) : NULL;
    if (callers)
        find_callers(profile, callers, marks);
    free(marks);
    return callers;
}
