/* The public calls: from options to a view, and on to the writer of a format. */
#include "base/error.h"
#include "base/options.h"
#include "format/formats.h"
#include "format/text/lines.h"
#include "query/functions.h"
#include "query/growth.h"

enum {
    KNOWN_FLAGS = (PERFLET_REPORT_SELF_ONLY << 1) - 1,
    MARKS = PFL_VIEW_MARKS,
    PEOPLE = PFL_VIEW_FOR_PEOPLE,
};

static const struct format {
    int (*write)(struct pfl_view *view);
    uint32_t flags;          /* enum pfl_view_flag */
    bool merges_small_calls; /* below the least share */
} formats[] = {
    [PERFLET_REPORT_TEXT] = {pfl_write_table, PEOPLE, false},
    [PERFLET_REPORT_TREE] = {pfl_write_tree, PEOPLE | MARKS | PFL_VIEW_THREADS, false},
    [PERFLET_REPORT_FOLDED] = {pfl_write_folded, MARKS | PFL_VIEW_THREADS, true},
    [PERFLET_REPORT_JSON] = {pfl_write_json, MARKS, true},
    [PERFLET_REPORT_HTML] = {pfl_write_html, PEOPLE | MARKS | PFL_VIEW_TIMES | PFL_VIEW_ALL_EVENTS,
                             true},
    [PERFLET_REPORT_SVG] = {pfl_write_svg, PEOPLE | MARKS, true},
    [PERFLET_REPORT_PPROF] = {pfl_write_pprof, MARKS, true},
    [PERFLET_REPORT_FIREFOX] = {pfl_write_firefox, MARKS | PFL_VIEW_TIMES, true},
    [PERFLET_REPORT_SPEEDSCOPE] = {pfl_write_speedscope, MARKS | PFL_VIEW_TIMES, true},
    [PERFLET_REPORT_SOURCE] = {pfl_write_annotations, PEOPLE, false},
    [PERFLET_REPORT_ASSEMBLY] = {pfl_write_annotations, 0, false},
};

static int read_options(struct pfl_view *view, const struct perflet_report_options *options)
{
    int result = pfl_options_copy(&view->options, sizeof view->options, options, view->error);
    if (result == 0 && ((size_t)view->options.format >= PFL_COUNT(formats) ||
                        view->options.frames > PERFLET_FRAMES_NATIVE ||
                        (view->options.flags & ~(uint32_t)KNOWN_FLAGS)))
        return pfl_fail(view->error, EINVAL, "the report's format or one of its flags is unknown");
    return result;
}

/* `result` is that of a writer. */
static int finish(const struct pfl_view *view, int result)
{
    if (result == -ENOMEM)
        return pfl_fail_memory(view->error);
    if (result == 0 && view->stream && (fflush(view->stream) != 0 || ferror(view->stream)))
        return pfl_fail_errno(view->error, "cannot write the report");
    return result;
}

static void tell_notices(const struct pfl_view *view)
{
    const struct perflet_report_options *options = &view->options;
    for (size_t i = 0; view->stream && options->notice && pfl_view_notice(view, i); i++)
        options->notice(view->given, pfl_view_notice(view, i), options->context);
}

static int open_once(struct pfl_view *view)
{
    int result = pfl_view_open(view);
    return result == 0 && view->options.function ? pfl_functions_find(view, &view->function)
                                                 : result;
}

/* The weight of the stacks that the options ask for. */
static uint64_t weigh_selection(struct pfl_view *view)
{
    uint64_t weight = view->function ? 0 : view->summary.period;
    while (view->function && pfl_view_next_for_sums(view) > 0)
        weight += pfl_functions_is_on_path(view) ? view->path.weight : 0;
    return weight;
}

/* By default no frame is hidden if that would hide some of what the options ask for. */
static int open_view(struct pfl_view *view)
{
    const struct perflet_report_options *options = &view->options;
    const struct pfl_view unopened = *view;
    int result = open_once(view);
    if ((result < 0 && result != -ENOENT) || view->profile == view->given ||
        options->frames != PERFLET_FRAMES_AUTO ||
        !(options->function || options->focus || options->ignore || options->symbols ||
          options->binaries))
        return result;

    struct pfl_view whole = unopened;
    whole.options.frames = PERFLET_FRAMES_ALL;
    whole.error = NULL;
    uint64_t shown = result == 0 ? weigh_selection(view) : 0;
    uint64_t all = open_once(&whole) == 0 ? weigh_selection(&whole) : shown;
    pfl_view_free(&whole);
    if (options->ignore ? all == shown : all <= shown)
        return result;
    pfl_view_free(view);
    *view = unopened;
    view->options.frames = PERFLET_FRAMES_ALL;
    return open_once(view);
}

/* The view has its options. */
static int write_view(struct pfl_view *view)
{
    const struct format *format = &formats[view->options.format];
    bool shows_code = format->write == pfl_write_annotations;
    if (shows_code || view->options.function)
        view->options.flags &= ~(uint32_t)PERFLET_REPORT_LINES;
    if (view->options.longest && format->write != pfl_write_table &&
        format->write != pfl_write_json)
        return pfl_fail(view->error, EINVAL, "the longest waits come as text or json");
    view->flags = format->flags | (view->options.longest ? PFL_VIEW_TIMES : 0);
    if (shows_code || (format->write == pfl_write_table && !view->options.keys))
        view->flags |= PFL_VIEW_OWN_WAITS;

    int result = open_view(view);
    if (result == 0 && view->stream && format->merges_small_calls && pfl_grow_to_merge(view) < 0)
        result = pfl_fail_memory(view->error);
    if (result == 0 && (view->stream || shows_code))
        result = finish(view, format->write(view));
    if (result == 0)
        tell_notices(view);
    pfl_view_free(view);
    return result;
}

int perflet_report_write(struct perflet_profile *profile,
                         const struct perflet_report_options *options, FILE *stream,
                         struct perflet_error *error)
{
    struct pfl_view view = {.profile = profile, .stream = stream, .error = error};
    int result = read_options(&view, options);
    return result < 0 ? result : write_view(&view);
}

int perflet_report_rows(struct perflet_profile *profile,
                        const struct perflet_report_options *options,
                        void (*visit)(const struct perflet_report_row *row, void *context),
                        void *context, struct perflet_error *error)
{
    struct pfl_row_sink sink = {.visit = visit, .context = context};
    struct pfl_view view = {.profile = profile, .sink = &sink, .error = error};
    int result = read_options(&view, options);
    if (result < 0)
        return result;
    if (view.options.format != PERFLET_REPORT_TEXT && view.options.format != PERFLET_REPORT_TREE)
        return pfl_fail(error, EINVAL, "only a table or a tree has rows");
    if (!(view.stream = open_memstream(&sink.text, &sink.size)))
        return pfl_fail_memory(error);
    result = write_view(&view);
    fclose(view.stream);
    free(sink.text);
    return result;
}

int perflet_report_functions(struct perflet_profile *profile,
                             const struct perflet_report_options *options,
                             void (*visit)(const struct perflet_function *function, void *context),
                             void *context, struct perflet_error *error)
{
    struct pfl_view view = {.profile = profile, .flags = PEOPLE, .error = error};
    pfl_functions functions = {0};
    int result = read_options(&view, options);
    if (result == 0)
        result = pfl_view_open(&view);
    if (result == 0)
        result = finish(&view, pfl_functions_add_up(&view, &functions));
    if (result == 0)
        pfl_functions_choose(&view, &functions);

    for (size_t i = 0; result == 0 && i < functions.count; i++) {
        const struct pfl_function *function = &functions.items[i];
        const struct pfl_label *label = pfl_view_label(&view, function->label);
        visit(&(struct perflet_function){label->text, label->binary,
                                         pfl_view_percent(&view, function->sums.self),
                                         pfl_view_percent(&view, function->sums.total),
                                         function->sums.samples, label->frame->flags,
                                         label->always_inlined},
              context);
    }
    pfl_vector_free(&functions);
    pfl_view_free(&view);
    return result;
}

static int (*const diff_formats[PFL_COUNT(formats)])(struct pfl_diff *diff) = {
    [PERFLET_REPORT_TEXT] = pfl_write_diff_text,     [PERFLET_REPORT_JSON] = pfl_write_diff_json,
    [PERFLET_REPORT_FOLDED] = pfl_write_diff_folded, [PERFLET_REPORT_SVG] = pfl_write_diff_graph,
    [PERFLET_REPORT_HTML] = pfl_write_diff_html,
};

int perflet_report_diff(struct perflet_profile *before, struct perflet_profile *after,
                        const struct perflet_report_options *options, FILE *stream, double *growth,
                        struct perflet_error *error)
{
    struct pfl_view views[2] = {{.profile = before, .compared_with = after},
                                {.profile = after, .compared_with = before}};
    struct pfl_diff diff = {.views = views};
    int result = 0;
    for (struct pfl_view *view = views; result == 0 && view < views + 2; view++) {
        view->stream = stream;
        view->error = error;
        result = read_options(view, options);
        view->flags =
            PFL_VIEW_MARKS | (result == 0 ? formats[view->options.format].flags & PEOPLE : 0);
        view->flags |= view->flags & PEOPLE ? PFL_VIEW_OWN_WAITS : 0;
        if (result == 0 && !diff_formats[view->options.format])
            result =
                pfl_fail(error, EINVAL, "a comparison comes as text, json, folded, svg or html");
        if (result == 0)
            result = pfl_view_open(view);
    }
    diff.has_paths = stream && views->options.format != PERFLET_REPORT_TEXT &&
                     views->options.format != PERFLET_REPORT_JSON;
    if (result == 0)
        result = finish(views, pfl_diff_compare(&diff));
    if (result == 0 && stream)
        result = finish(views, diff_formats[views->options.format](&diff));
    for (int run = 0; result == 0 && run < 2; run++)
        tell_notices(&views[run]);
    if (growth)
        *growth = diff.growth;
    pfl_diff_free(&diff);
    pfl_view_free(&views[0]);
    pfl_view_free(&views[1]);
    return result;
}
