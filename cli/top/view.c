#include "top/view.h"

#include "common/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define TREE_DETAIL 0.01 /* of the chosen function's total */

enum {
    FAR = 1 << 30,
    FRAME_ROWS = 6, /* about as many as are not the table's */
};

static const char *const key_help[] = {
    [TOP_TABLE] = "q quit  Up Down choose  Enter callers  e callees  s sort by self or total",
    [TOP_CALLERS] = "q quit  Esc back  Up Down scroll  e callees",
    [TOP_CALLEES] = "q quit  Esc back  Up Down scroll  Enter callers",
};

static long clamp(long value, long least, long most)
{
    value = value < most ? value : most;
    return value > least ? value : least;
}

struct search {
    const struct top_view *view;
    long count;
    long row; /* of the function to choose, or -1 */
    bool is_by_name;
    char *name;
    double total;
};

static void consider(const struct perflet_function *function, void *context)
{
    struct search *search = context;
    const struct top_view *view = search->view;
    long row = search->count++;
    bool has_name = view->follows && view->chosen && strcmp(function->name, view->chosen) == 0;
    if (search->is_by_name || (!has_name && (row > view->cursor || view->mode != TOP_TABLE)))
        return;
    free(search->name);
    *search = (struct search){
        view, search->count, row, has_name, cli_need(strdup(function->name)), function->total};
}

/* Finds the function under the cursor, and suits the options to showing it. */
static int choose(struct top_view *view, struct perflet_profile *profile, size_t rows,
                  struct perflet_report_options *options, struct perflet_error *error)
{
    struct search search = {.view = view, .row = -1};
    int result = perflet_report_functions(profile, options, consider, &search, error);
    if (search.name) {
        free(view->chosen);
        view->chosen = search.name;
        view->cursor = search.row;
    }
    view->mode = view->chosen ? view->mode : TOP_TABLE;
    if (view->mode == TOP_TABLE) {
        options->most_rows = (size_t)view->cursor + rows;
    } else if (search.name) {
        options->format = PERFLET_REPORT_TREE;
        options->function = view->chosen;
        options->flags |= view->mode == TOP_CALLERS ? PERFLET_REPORT_CALLERS : 0;
        options->least_percent = search.total * TREE_DETAIL;
    } else if (result == 0) {
        return -ENOENT;
    }
    return result;
}

/* A report's rows come after an empty line and the titles of its columns. */
static size_t put_report(struct top_view *view, const struct screen *screen, char *text)
{
    size_t row = 1;
    for (bool is_heading = true, is_titles = false; is_heading && text && *text;) {
        const char *line = strsep(&text, "\n");
        if (*line)
            screen_put(screen, row++, line, false);
        is_heading = !is_titles;
        is_titles = !*line;
    }

    bool is_table = view->mode == TOP_TABLE;
    long room = clamp((long)screen->rows - 1 - (long)row, 1, FAR);
    long count = 0;
    for (const char *end = text; end && (end = strchr(end, '\n')); end++)
        count++;
    long *first = &view->first_rows[!is_table];
    *first = clamp(*first, 0, count - room);
    *first = is_table ? clamp(*first, view->cursor - room + 1, view->cursor) : *first;
    for (long i = 0; i < count && i < *first + room; i++) {
        const char *line = strsep(&text, "\n");
        if (i >= *first)
            screen_put(screen, row++, line, is_table && i == view->cursor);
    }
    return row;
}

int top_view_draw(struct top_view *view, struct perflet_profile *profile,
                  const struct screen *screen, struct perflet_error *error)
{
    struct perflet_report_options options = view->report;
    char *text = NULL;
    size_t size;
    FILE *stream = cli_need(open_memstream(&text, &size));
    options.width = screen->columns;
    int result = choose(view, profile, screen->rows, &options, error);
    if (result == 0)
        result = perflet_report_write(profile, &options, stream, error);
    if (result == -ENOENT && view->mode != TOP_TABLE) {
        fprintf(stream, "No samples now in %s\n", view->chosen);
        result = 0;
    }
    fclose(stream);

    screen_put(screen, 0, view->title, true);
    for (size_t row = put_report(view, screen, text); row + 1 < screen->rows; row++)
        screen_put(screen, row, "", false);
    screen_put(screen, screen->rows - 1, key_help[view->mode], true);
    fflush(stdout);
    free(text);
    view->follows |= view->cursor > 0;
    return result;
}

static long step_of(int key, long page)
{
    const struct {
        int keys[2];
        long step;
    } steps[] = {
        {{KEY_UP, 'k'}, -1},          {{KEY_DOWN, 'j'}, 1},    {{KEY_PAGE_UP, 'b'}, -page},
        {{KEY_PAGE_DOWN, ' '}, page}, {{KEY_HOME, 'g'}, -FAR}, {{KEY_END, 'G'}, FAR},
    };
    for (size_t i = 0; i < COUNT(steps); i++)
        if (key == steps[i].keys[0] || key == steps[i].keys[1])
            return steps[i].step;
    return 0;
}

void top_view_take_key(struct top_view *view, int key, const struct screen *screen)
{
    long step = step_of(key, clamp((long)screen->rows - FRAME_ROWS, 1, FAR));
    bool wants_callers = key == '\n' || key == '\r' || key == KEY_RIGHT || key == 'c';
    if (step && view->mode == TOP_TABLE) {
        view->cursor = clamp(view->cursor + step, 0, FAR - 1);
        view->follows = false;
    } else if (step) {
        view->first_rows[1] = clamp(view->first_rows[1] + step, 0, FAR - 1);
    } else if (wants_callers || key == 'e') {
        view->mode = wants_callers ? TOP_CALLERS : TOP_CALLEES;
        view->first_rows[1] = 0;
        view->follows = true;
    } else if (key == KEY_ESCAPE || key == KEY_LEFT) {
        view->mode = TOP_TABLE;
        view->follows = view->cursor > 0;
    } else if (key == 's' && view->mode == TOP_TABLE) {
        view->report.flags ^= PERFLET_REPORT_BY_TOTAL;
        view->cursor = 0;
        view->follows = false;
    }
}

void top_view_free(struct top_view *view)
{
    free(view->chosen);
}
