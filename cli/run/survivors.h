/* Finds out whether processes that a command started outlive it, as a daemon does. */
#ifndef CLI_RUN_SURVIVORS_H
#define CLI_RUN_SURVIVORS_H

#include <stdbool.h>
#include <sys/types.h>

struct survivors {
    int fd;     /* -1 if nothing is marked */
    void *page; /* NULL until they are watched */
};

/* Marks a process that has yet to exec, and so all that it will start. */
void survivors_mark(struct survivors *survivors, pid_t pid);

/* It locks a page, so it should come after a recorder has taken its rings. */
void survivors_watch(struct survivors *survivors);

/* Whether they are watched, and one of the marked processes is still running. */
bool survivors_exist(const struct survivors *survivors);
void survivors_close(struct survivors *survivors);

#endif
