/* A circular list whose links lie inside its items. Its head is a link too, and must not move. */
#ifndef PFL_BASE_LIST_H
#define PFL_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct pfl_list {
    struct pfl_list *next, *previous;
};

static inline void pfl_list_init(struct pfl_list *head)
{
    head->next = head->previous = head;
}

static inline bool pfl_list_is_empty(const struct pfl_list *head)
{
    return head->next == head;
}

static inline void pfl_list_append(struct pfl_list *head, struct pfl_list *link)
{
    *link = (struct pfl_list){head, head->previous};
    link->previous->next = link;
    head->previous = link;
}

static inline void pfl_list_remove(const struct pfl_list *link)
{
    /* The analyser cannot tell that a link's neighbours lead back to it. */
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference,clang-analyzer-unix.Malloc)
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

/* The first item, or NULL. `member` is the link in it. */
#define pfl_list_first(head, type, member) \
    (pfl_list_is_empty(head) ? NULL        \
                             : (type *)(void *)((char *)(head)->next - offsetof(type, member)))

#endif
