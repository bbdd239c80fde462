/* Annotates one function, all that share a name, or the hottest ones. */
#include "base/error.h"
#include "format/formats.h"
#include "format/text/lines.h"
#include "query/functions.h"

typedef int function_writer(struct pfl_view *view);

static bool can_write(struct pfl_view *view, function_writer *write, struct perflet_error *error)
{
    FILE *stream = view->stream;
    struct perflet_error *callers_error = view->error;
    view->stream = NULL;
    view->error = error;
    if (error)
        *error = (struct perflet_error){.code = ENOMEM, .message = "out of memory"};
    int result = write(view);
    view->stream = stream;
    view->error = callers_error;
    return result == 0;
}

/*
 * Makes it the view's function. NULL if it cannot be shown. If the user named no function, one that
 * has no line numbers gets its instructions.
 */
static function_writer *choose_writer(struct pfl_view *view, const struct pfl_function *function,
                                      struct perflet_error *error)
{
    bool wants_source = view->options.format == PERFLET_REPORT_SOURCE;
    function_writer *write = wants_source ? pfl_write_source : pfl_write_assembly;
    view->function = function->text;
    if (can_write(view, write, error))
        return write;
    bool falls_back = wants_source && !view->options.function;
    return falls_back && can_write(view, pfl_write_assembly, NULL) ? pfl_write_assembly : NULL;
}

/* It is enough that one can be shown. Else the first one's error stands for all. */
static int check_functions(struct pfl_view *view, const pfl_functions *functions)
{
    if (!functions->count)
        return pfl_fail(view->error, ENODATA, "%s",
                        view->summary.samples ? "no sample is in a function"
                                              : pfl_heading_why_empty(view).text);
    struct perflet_error error;
    for (size_t i = functions->count; i--;)
        if (choose_writer(view, &functions->items[i], &error))
            return 0;
    if (view->error)
        *view->error = error;
    return -error.code;
}

static int write_function(struct pfl_view *view, const struct pfl_function *function)
{
    struct perflet_error error;
    function_writer *write = choose_writer(view, function, &error);
    if (write)
        return write(view);
    char text[sizeof error.message + 32];
    snprintf(text, sizeof text, "%s (%.2f%% self)", error.message,
             pfl_view_percent(view, function->sums.self));
    pfl_line_skip(view);
    pfl_lines_wrap(view, "Note:", text);
    return error.code == ENOMEM ? -ENOMEM : 0;
}

int pfl_write_annotations(struct pfl_view *view)
{
    pfl_functions functions = {0};
    size_t left_out = 0;
    int result = pfl_functions_add_up(view, &functions);
    if (result == 0) {
        left_out = pfl_functions_choose_to_annotate(view, &functions);
        result = check_functions(view, &functions);
    }
    if (result == 0 && view->stream) {
        pfl_lines_heading(view);
        for (size_t i = 0; result == 0 && i < functions.count; i++)
            result = write_function(view, &functions.items[i]);
        if (left_out) {
            pfl_line_skip(view);
            pfl_line_footer(view, "(%zu more with samples; name one to see it)", left_out);
        }
    }
    pfl_vector_free(&functions);
    return result;
}
