/* The options of `record` and `stat` that choose events: -e, --filter, --all-user, --all-kernel. */
#ifndef CLI_COMMON_EVENT_CHOICE_H
#define CLI_COMMON_EVENT_CHOICE_H

#include <perflet/event.h>

enum {
    OPTION_FILTER = 480,
    OPTION_ALL_USER,
    OPTION_ALL_KERNEL,
};

// clang-format off
#define EVENT_CHOICE_OPTIONS \
    {"event", required_argument, NULL, 'e'}, \
    {"filter", required_argument, NULL, OPTION_FILTER}, \
    {"all-user", no_argument, NULL, OPTION_ALL_USER}, \
    {"all-kernel", no_argument, NULL, OPTION_ALL_KERNEL}
// clang-format on
#define EVENT_CHOICE_HELP                                                                   \
    "      --filter TEST      for the tracepoints of the -e before it, such as 'fd == 1'\n" \
    "      --all-user         measure only user space; --all-kernel: only the kernel\n"

/* Starts as all zeros. */
struct event_choice {
    char *names; /* of all -e, or NULL */
    struct event_argument *arguments;
    size_t argument_count;
    bool only_user, only_kernel;
};

/* Takes one of these options, and ignores any other. */
void event_choice_take(struct event_choice *choice, int option, const char *value);

/* For perflet_event_options.adjust, with the choice as its context. */
void event_choice_adjust(const char *name, union perflet_attr *attr, void *choice);

/* Sets the filters on the open events, and checks their levels. Returns 0 or a negative errno. */
int event_choice_apply(const struct event_choice *choice,
                       const struct perflet_event_options *options, struct perflet_events *events,
                       struct perflet_error *error);

void event_choice_free(struct event_choice *choice);

#endif
