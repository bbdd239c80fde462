#include "profile/node_index.h"

#include <errno.h>
#include <limits.h>

enum {
    GROUP = 16, /* paths that are followed together */
};

/* How far down a path the tree is known to reach. */
struct path_descent {
    const uint32_t *next, *end;
    uint32_t node;
};

void pfl_node_index_free(struct pfl_node_index *index)
{
    pfl_vector_free(&index->other_children);
    pfl_map_free(&index->further_children);
}

/* Compares both fields at once. */
static inline bool is_node(const struct pfl_node *node, uint32_t parent, uint32_t location)
{
    uint64_t both;
    memcpy(&both, node, sizeof both);
    return both == (PFL_BIG_ENDIAN ? (uint64_t)parent << 32 | (location - 1)
                                   : (uint64_t)(location - 1) << 32 | parent);
}

/*
 * The child that is most likely the wanted one, or 0 if there is none. Which of the two it is
 * cannot be predicted, so this has no branch. The entry after the last node must match nothing.
 */
static inline uint32_t guess_child(const struct pfl_node *nodes, const uint32_t *other_children,
                                   uint32_t parent, uint32_t location)
{
    uint32_t other = other_children[parent];
    return other ^ ((other ^ (parent + 1)) & -(uint32_t)is_node(&nodes[parent], parent, location));
}

/* Turns a guess into the child, or 0. */
static inline uint32_t check_child(const struct pfl_node_index *index, const struct pfl_node *nodes,
                                   uint32_t parent, uint32_t location, uint32_t guess)
{
    if (!guess || is_node(&nodes[guess - 1], parent, location))
        return guess;
    return (uint32_t)pfl_map_get(&index->further_children, (uint64_t)parent << 32 | location);
}

static void descend(const struct pfl_node_index *index, const struct pfl_node *nodes,
                    struct path_descent *descent)
{
    uint32_t node = descent->node;
    const uint32_t *next = descent->next;
    for (; next < descent->end; next++) {
        uint32_t guess = guess_child(nodes, index->other_children.items, node, *next);
        uint32_t child = check_child(index, nodes, node, *next, guess);
        if (!child)
            break;
        node = child;
    }
    descent->node = node;
    descent->next = next;
}

/* Takes a step down each path in turn. A guess is fetched while the other paths have their turns.
 */
static void descend_together(const struct pfl_node_index *index, const struct pfl_node *nodes,
                             struct path_descent *descents, size_t count)
{
    struct runner {
        struct path_descent at;
        uint32_t guess;
        struct path_descent *result;
    } runners[GROUP], *end = runners;
    const uint32_t *others = index->other_children.items;
    for (struct path_descent *each = descents; each < descents + count; each++)
        if (each->next < each->end)
            *end++ =
                (struct runner){*each, guess_child(nodes, others, each->node, *each->next), each};

    while (end > runners) {
        for (struct runner *runner = runners; runner < end; runner++) {
            const uint32_t *next = runner->at.next;
            uint32_t child = check_child(index, nodes, runner->at.node, *next, runner->guess);
            if (child) {
                runner->at.node = child;
                runner->at.next = ++next;
            }
            if (!child || next == runner->at.end) {
                *runner->result = runner->at;
                *runner = *--end;
                continue;
            }
            uint32_t guess = runner->guess = guess_child(nodes, others, child, *next);
            __builtin_prefetch(&nodes[guess]);
            __builtin_prefetch(&others[guess]);
        }
    }
}

static bool make_room(struct pfl_node_index *index, struct perflet_profile *profile, size_t more)
{
    size_t count = profile->nodes.count;
    if (count + more >= INT_MAX || !pfl_vector_reserve(&profile->nodes, count + more + 1) ||
        !pfl_vector_reserve(&index->other_children, count + more + 1))
        return false;
    if (!count) {
        profile->nodes.items[0] = (struct pfl_node){UINT32_MAX, 0};
        index->other_children.items[0] = 0;
    }
    return true;
}

/* Adds the rest of a path, for which there is room. */
static bool add_run(struct pfl_node_index *index, struct perflet_profile *profile,
                    struct path_descent *descent)
{
    uint32_t count = (uint32_t)profile->nodes.count;
    uint32_t parent = descent->node;
    uint32_t *other = &index->other_children.items[parent];
    if (parent != count && !*other)
        *other = count + 1;
    else if (parent != count && !pfl_map_set(&index->further_children,
                                             (uint64_t)parent << 32 | *descent->next, count + 1))
        return false;

    bool is_whole = true;
    for (const uint32_t *next = descent->next; next < descent->end; next++) {
        is_whole &= *next != 0;
        profile->nodes.items[count] = (struct pfl_node){parent, *next - 1};
        index->other_children.items[parent = ++count] = 0;
    }
    profile->nodes.items[count] = (struct pfl_node){UINT32_MAX, 0};
    profile->nodes.count = count;
    descent->node = count;
    return is_whole;
}

static struct path_descent begin_descent(const struct pfl_node_index *index,
                                         const struct pfl_node_path *path)
{
    size_t level = 0;
    size_t most = PFL_MIN(path->depth, index->last_depth);
    while (level + 4 <= most &&
           memcmp(path->locations + level, index->last_locations + level, 4 * 4) == 0)
        level += 4;
    while (level < most && path->locations[level] == index->last_locations[level])
        level++;
    return (struct path_descent){path->locations + level, path->locations + path->depth,
                                 index->last_nodes[level]};
}

static void remember(struct pfl_node_index *index, const struct pfl_node *nodes,
                     const struct pfl_node_path *path, size_t shared)
{
    uint32_t node = path->node;
    for (size_t level = path->depth; level > shared; level--, node = nodes[node - 1].parent) {
        index->last_locations[level - 1] = path->locations[level - 1];
        index->last_nodes[level] = node;
    }
    index->last_depth = path->depth;
}

static int intern_group(struct pfl_node_index *index, struct perflet_profile *profile,
                        struct pfl_node_path *paths, size_t count)
{
    struct path_descent descents[GROUP];
    size_t levels = 0;
    size_t shared = 0;
    for (size_t i = 0; i < count; i++) {
        descents[i] = begin_descent(index, &paths[i]);
        shared = (size_t)(descents[i].next - paths[i].locations);
        levels += paths[i].depth;
        index->deepest = PFL_MAX(index->deepest, paths[i].depth);
    }
    if (!make_room(index, profile, levels))
        return -ENOMEM;
    const struct pfl_node *nodes = profile->nodes.items;
    if (count > 1)
        descend_together(index, nodes, descents, count);

    /* One of the paths may have added what the next one lacked. */
    for (size_t i = 0; i < count; i++) {
        struct path_descent descent = descents[i];
        descend(index, nodes, &descent);
        if (descent.next < descent.end && !add_run(index, profile, &descent))
            return -ENOMEM;
        paths[i].node = descent.node;
    }
    remember(index, nodes, &paths[count - 1], shared);
    return 0;
}

int pfl_node_index_intern(struct pfl_node_index *index, struct perflet_profile *profile,
                          struct pfl_node_path *paths, size_t count)
{
    /* A small tree is in the cache, and each path gains more from starting like the last. */
    size_t group = profile->nodes.count < PFL_LARGE_TREE ? 1 : GROUP;
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i += group)
        result = intern_group(index, profile, paths + i, PFL_MIN(group, count - i));
    return result;
}
