#include "common/event_choice.h"

#include "common/cli.h"

#include <perflet/control.h>

#include <errno.h>
#include <stdlib.h>

/* One -e. */
struct event_argument {
    const char *names;
    char *filter;
};

static void add_filter(struct event_choice *choice, const char *test)
{
    if (!choice->argument_count)
        cli_usage("--filter must follow the -e that it is for");
    struct event_argument *last = &choice->arguments[choice->argument_count - 1];
    char *earlier = last->filter;
    int length = earlier ? asprintf(&last->filter, "(%s) && (%s)", earlier, test)
                         : asprintf(&last->filter, "%s", test);
    cli_need(length < 0 ? NULL : last->filter);
    free(earlier);
}

void event_choice_take(struct event_choice *choice, int option, const char *value)
{
    if (option == 'e') {
        choice->names = cli_join(choice->names, value);
        choice->arguments = cli_need(
            reallocarray(choice->arguments, choice->argument_count + 1, sizeof *choice->arguments));
        choice->arguments[choice->argument_count++] = (struct event_argument){value, NULL};
    }
    if (option == OPTION_FILTER)
        add_filter(choice, value);
    choice->only_user |= option == OPTION_ALL_USER;
    choice->only_kernel |= option == OPTION_ALL_KERNEL;
    if (choice->only_user && choice->only_kernel)
        cli_usage("give --all-user or --all-kernel, not both");
}

void event_choice_adjust(const char *name, union perflet_attr *attr, void *choice)
{
    (void)name;
    const struct event_choice *chosen = choice;
    if (!chosen->only_user && !chosen->only_kernel)
        return;
    attr->known.exclude_kernel = chosen->only_user;
    attr->known.exclude_user = chosen->only_kernel;
    attr->known.exclude_callchain_kernel |=
        chosen->only_user && (attr->known.sample_type & PERF_SAMPLE_CALLCHAIN);
}

/* Moves `*index` past the events of the argument, of which a wildcard can make many. */
static int apply_argument(const struct event_argument *argument,
                          const struct perflet_event_options *options,
                          struct perflet_events *events, size_t *index, struct perflet_error *error)
{
    struct perflet_events *own = NULL;
    int result = perflet_events_parse(argument->names, options, &own, error);
    for (size_t i = 0; result >= 0 && perflet_events_get(own, i); i++, ++*index)
        if (argument->filter)
            result = perflet_events_set_filter(events, *index, argument->filter, error);
    perflet_events_close(own);
    return result;
}

int event_choice_apply(const struct event_choice *choice,
                       const struct perflet_event_options *options, struct perflet_events *events,
                       struct perflet_error *error)
{
    const struct perflet_event *event;
    for (size_t i = 0; choice->only_kernel && (event = perflet_events_get(events, i)); i++) {
        if (event->attr->exclude_kernel) {
            *error = (struct perflet_error){
                EACCES, "--all-kernel leaves nothing to measure: you may not measure the kernel",
                "that needs CAP_PERFMON, or kernel.perf_event_paranoid at most 1"};
            return -EACCES;
        }
    }

    size_t count = choice->argument_count;
    while (count && !choice->arguments[count - 1].filter)
        count--;
    size_t index = 0;
    int result = 0;
    for (size_t i = 0; i < count && result >= 0; i++)
        result = apply_argument(&choice->arguments[i], options, events, &index, error);
    return result;
}

void event_choice_free(struct event_choice *choice)
{
    for (size_t i = 0; i < choice->argument_count; i++)
        free(choice->arguments[i].filter);
    free(choice->arguments);
    free(choice->names);
}
