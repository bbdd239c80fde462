#include "event/attach.h"

#include "base/error.h"
#include "event/births.h"
#include "event/children.h"

#include <unistd.h>

enum {
    MOST_TRIES = 20, /* to find a process at a moment when it makes no thread or child */
};

static bool is_tree(const struct pfl_places *places)
{
    return places->flags & PERFLET_TARGET_TREE;
}

static bool has_newborn(const struct pfl_places *places, const struct pfl_root *root,
                        const pfl_ids *children)
{
    return pfl_births_happened(places, root) ||
           (is_tree(places) && pfl_children_have_grown(root->pid, children));
}

/* A birth that had begun before the events were open shows only some time afterwards. */
static bool raced_with_birth(const struct pfl_places *places, const struct pfl_root *root,
                             const pfl_ids *children)
{
    if (has_newborn(places, root, children))
        return true;
    pfl_births_await_threads(root->pid);
    if (is_tree(places))
        pfl_births_await_children(root->pid);
    return has_newborn(places, root, children);
}

/*
 * A task that is born while the events are being opened on its parent may have inherited all, some
 * or none of them, and nothing tells which. Closing them takes its copies away too, so the process
 * is opened again until there was no birth. `children` are then exactly those without the events.
 */
static int open_process(struct perflet_events *set, struct pfl_root *root, pfl_ids *children,
                        const struct pfl_set_request *request, struct perflet_error *error)
{
    for (int tries = 1;; tries++) {
        children->count = 0;
        if ((is_tree(&set->places) || root->pid != getpid()) &&
            pfl_children_list(root->pid, children) < 0)
            return pfl_fail_memory(error);
        int result = pfl_set_open_root(set, root, request, error);
        if ((result < 0 && result != -ESRCH) || root->first_place == root->end_place ||
            !raced_with_birth(&set->places, root, children))
            return result;
        if (tries == MOST_TRIES) {
            pfl_notices_add(&set->notices,
                            "process %d makes %s so fast that one may have been missed", root->pid,
                            is_tree(&set->places) ? "threads or children" : "threads");
            return result;
        }
        pfl_set_close_root(set, root, request);
    }
}

/* In a tree the children become roots. Otherwise the user learns that they are left out. */
static int take_children(struct perflet_events *set, pid_t parent, const pfl_ids *children,
                         struct perflet_error *error)
{
    size_t left_out = 0;
    pfl_vector_each (child, children) {
        if (*child == getpid() || pfl_places_have(&set->places, *child))
            continue;
        if (!is_tree(&set->places))
            left_out += pfl_children_is_running(*child);
        else if (!pfl_vector_push(&set->places.roots,
                                  (struct pfl_root){*child, .is_descendant = true}))
            return pfl_fail_memory(error);
    }
    if (left_out)
        pfl_notices_add(&set->notices, "process %d has %zu running child %s not measured", parent,
                        left_out, left_out == 1 ? "process, which is" : "processes, which are");
    return 0;
}

static int open_family(struct perflet_events *set, size_t index,
                       const struct pfl_set_request *request, struct perflet_error *error)
{
    struct pfl_root *root = &set->places.roots.items[index];
    pfl_ids children = {0};
    int result = open_process(set, root, &children, request, error);

    bool is_refused = result == -EACCES || result == -EPERM;
    bool is_strict = set->specs.options.flags & PERFLET_EVENT_STRICT;
    if (root->is_descendant && (result == -ESRCH || (is_refused && !is_strict))) {
        if (is_refused)
            pfl_notices_add(&set->notices,
                            "the descendant %d is not measured: it belongs to another user, or is "
                            "not dumpable",
                            root->pid);
        pfl_set_close_root(set, root, request);
        result = 0;
    }
    if (result == 0)
        result = take_children(set, root->pid, &children, error);
    pfl_vector_free(&children);
    return result;
}

static int open_roots(struct perflet_events *set, const struct pfl_set_request *request, bool split,
                      struct perflet_error *error)
{
    int result = pfl_set_prepare(set, request, split, error);
    for (size_t i = 0; result == 0 && i < set->places.roots.count; i++)
        result = set->places.kind == PERFLET_TARGET_PROCESS
                     ? open_family(set, i, request, error)
                     : pfl_set_open_root(set, &set->places.roots.items[i], request, error);
    return result < 0 ? result : pfl_set_publish(set, error);
}

int pfl_set_open(struct perflet_events *set, const struct pfl_set_request *request,
                 struct perflet_error *error)
{
    int result = open_roots(set, request, false, error);
    if (!set->wants_split)
        return result;
    pfl_set_free(set);
    return open_roots(set, request, true, error);
}
