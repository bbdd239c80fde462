#include "export/view.h"

#include "base/error.h"
#include "base/options.h"

#include <strings.h>

enum {
    KNOWN_FLAGS = (PERFLET_REPORT_COUNT_PERIOD << 1) - 1,
};

static int (*const writers[])(struct pfl_view *view) = {
    [PERFLET_REPORT_TEXT] = pfl_write_table,
    [PERFLET_REPORT_TREE] = pfl_write_tree,
    [PERFLET_REPORT_FOLDED] = pfl_write_folded,
};

/* What is between the slashes of "cpu_core/cycles/u", or before the modifiers of "cycles:u". */
static bool has_core_name(const char *full, const char *name, size_t length)
{
    const char *slash = strchr(full, '/');
    const char *core = slash ? slash + 1 : full;
    return strncasecmp(core, name, length) == 0 && strchr(slash ? "/" : ":", core[length]);
}

static const struct perflet_summary *find_event(const struct pfl_view *view, const char *name)
{
    const struct perflet_summary *found = NULL;
    const struct perflet_summary *summary;
    for (size_t i = 0; (summary = perflet_profile_summary(view->profile, i)); i++) {
        if (name && strcasecmp(summary->event->name, name) == 0)
            return summary;
        bool is_better = !found || (!found->samples && summary->samples);
        if (is_better && (!name || has_core_name(summary->event->name, name, strlen(name))))
            found = summary;
    }
    return found;
}

static int refuse_event(const struct pfl_view *view, struct perflet_error *error)
{
    char names[400] = "";
    const struct perflet_summary *summary;
    for (size_t i = 0; (summary = perflet_profile_summary(view->profile, i)); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "",
                 summary->event->name);
    return pfl_fail(error, ENOENT, "the recording has no event '%s', only %s", view->options.event,
                    names);
}

/* A hybrid CPU has an event for each core type. They are shown together unless one is named. */
static bool are_twins(const char *a, const char *b)
{
    return strchr(a, '/') && strchr(b, '/') && strcmp(a, b) != 0 &&
           strcmp(strchr(a, '/'), strchr(b, '/')) == 0;
}

static int choose_events(struct pfl_view *view, struct perflet_error *error)
{
    const char *name = view->options.event;
    const struct perflet_summary *chosen = find_event(view, name);
    if (!chosen)
        return refuse_event(view, error);
    size_t count = 0;
    while (perflet_profile_summary(view->profile, count))
        count++;
    view->is_shown = pfl_arena_allocate(&view->arena, count);
    view->event_name = chosen->event->name;
    view->summary = *chosen;

    for (size_t i = 0; view->is_shown && view->event_name && i < count; i++) {
        const struct perflet_summary *other = perflet_profile_summary(view->profile, i);
        bool is_twin =
            (!name || !strchr(name, '/')) && are_twins(chosen->event->name, other->event->name);
        view->is_shown[i] = is_twin || other == chosen;
        if (!is_twin)
            continue;
        view->event_name =
            pfl_arena_format(&view->arena, "%s and %s", view->event_name, other->event->name);
        view->summary.samples += other->samples;
        view->summary.period += other->period;
        view->summary.exact += other->exact;
        view->summary.inferred += other->inferred;
        view->summary.truncated += other->truncated;
    }
    return view->is_shown && view->event_name ? 0 : pfl_fail_memory(error);
}

int perflet_report_write(struct perflet_profile *profile,
                         const struct perflet_report_options *options, FILE *stream,
                         struct perflet_error *error)
{
    struct pfl_view view = {.profile = profile, .stream = stream};
    int result = pfl_options_copy(&view.options, sizeof view.options, options, error);
    if (result < 0)
        return result;
    if ((size_t)view.options.format >= PFL_COUNT(writers) ||
        (view.options.flags & ~(uint32_t)KNOWN_FLAGS))
        return pfl_fail(error, EINVAL, "the report's format or one of its flags is unknown");

    result = choose_events(&view, error);
    if (result == 0 && writers[view.options.format](&view) < 0)
        result = pfl_fail_memory(error);
    if (result == 0 && (fflush(stream) != 0 || ferror(stream)))
        result = pfl_fail_errno(error, "cannot write the report");
    pfl_view_free(&view);
    return result;
}
