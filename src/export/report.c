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

/* "cycles" also names "cycles:u". */
static bool is_named(const struct perflet_event *event, const char *name)
{
    size_t length = strlen(name);
    return strncasecmp(event->name, name, length) == 0 &&
           (!event->name[length] || event->name[length] == ':');
}

static int choose_event(struct pfl_view *view, struct perflet_error *error)
{
    const char *name = view->options.event;
    const struct perflet_summary *summary;
    for (size_t i = 0; (summary = perflet_profile_summary(view->profile, i)); i++) {
        bool is_exact = name && strcasecmp(summary->event->name, name) == 0;
        bool is_better = !view->summary || (!name && !view->summary->samples && summary->samples);
        if (is_exact || (is_better && (!name || is_named(summary->event, name)))) {
            view->event = i;
            view->summary = summary;
        }
    }
    if (view->summary)
        return 0;

    char names[400] = "";
    for (size_t i = 0; (summary = perflet_profile_summary(view->profile, i)); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "",
                 summary->event->name);
    return pfl_fail(error, ENOENT, "the recording has no event '%s', only %s", name, names);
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

    result = choose_event(&view, error);
    if (result == 0 && writers[view.options.format](&view) < 0)
        result = pfl_fail_memory(error);
    if (result == 0 && (fflush(stream) != 0 || ferror(stream)))
        result = pfl_fail_errno(error, "cannot write the report");
    pfl_view_free(&view);
    return result;
}
