#include "top/view.h"

#include "common/cli.h"

#include <stdlib.h>
#include <string.h>

#define TREE_DETAIL 0.01 /* of the chosen function's total */

enum {
    FAR = 1 << 30,
    ROWS_AT_ONCE = 256,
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

struct top_row {
    char *text, *function;
    double total;
};

struct top_rows {
    struct top_row *items;
    long count;
    long fixed;   /* the first ones, which do not scroll: the heading and the titles */
    long entries; /* those that follow them, and can be chosen */
};

static void keep_row(const struct perflet_report_row *row, void *context)
{
    struct top_rows *rows = context;
    if (rows->count % ROWS_AT_ONCE == 0)
        rows->items = cli_need(
            reallocarray(rows->items, (size_t)rows->count + ROWS_AT_ONCE, sizeof *rows->items));
    rows->items[rows->count++] =
        (struct top_row){cli_need(strdup(row->text)),
                         row->function ? cli_need(strdup(row->function)) : NULL, row->total};
    rows->fixed += row->kind == PERFLET_ROW_HEADING || row->kind == PERFLET_ROW_TITLES;
    rows->entries += row->kind == PERFLET_ROW_ENTRY;
}

static void free_rows(struct top_rows *rows)
{
    for (long i = 0; i < rows->count; i++) {
        free(rows->items[i].text);
        free(rows->items[i].function);
    }
    free(rows->items);
    *rows = (struct top_rows){0};
}

static bool is_chosen(const struct top_view *view, const struct top_row *row)
{
    return view->chosen && row->function && strcmp(row->function, view->chosen) == 0;
}

/* Moves the cursor with the chosen function, or else chooses the one under it. NULL for none. */
static const struct top_row *choose(struct top_view *view, const struct top_rows *table)
{
    if (!table->items || !table->entries)
        return NULL;
    const struct top_row *entries = table->items + table->fixed;
    if (view->follows && view->cursor < table->entries && is_chosen(view, &entries[view->cursor]))
        return &entries[view->cursor];
    for (long i = 0; view->follows && i < table->entries; i++) {
        if (is_chosen(view, &entries[i])) {
            view->cursor = i;
            return &entries[i];
        }
    }
    if (view->mode != TOP_TABLE)
        return NULL;
    view->cursor = clamp(view->cursor, 0, table->entries - 1);
    const struct top_row *row = &entries[view->cursor];
    free(view->chosen);
    view->chosen = row->function ? cli_need(strdup(row->function)) : NULL;
    return row;
}

static int collect_rows(struct top_view *view, struct perflet_profile *profile, size_t width,
                        struct top_rows *rows, struct perflet_error *error)
{
    struct perflet_report_options options = view->report;
    options.width = width;
    view->mode = view->chosen ? view->mode : TOP_TABLE;
    int result = perflet_report_rows(profile, &options, keep_row, rows, error);
    const struct top_row *chosen = choose(view, rows);
    if (result < 0 || view->mode == TOP_TABLE)
        return result;

    options.format = PERFLET_REPORT_TREE;
    options.function = view->chosen;
    options.flags |= view->mode == TOP_CALLERS ? PERFLET_REPORT_CALLERS : 0;
    options.least_percent = chosen ? chosen->total * TREE_DETAIL : 0;
    options.most_rows = 0;
    free_rows(rows);
    if (chosen)
        return perflet_report_rows(profile, &options, keep_row, rows, error);
    char text[256];
    snprintf(text, sizeof text, "No samples now in %s", view->chosen);
    keep_row(&(struct perflet_report_row){.kind = PERFLET_ROW_HEADING, .text = text}, rows);
    return 0;
}

static void put_rows(struct top_view *view, const struct screen *screen,
                     const struct top_rows *rows)
{
    bool is_table = view->mode == TOP_TABLE;
    long room = clamp((long)screen->rows - 2 - rows->fixed, 1, FAR);
    long *first = &view->first_rows[!is_table];
    *first = clamp(*first, 0, rows->count - rows->fixed - room);
    *first = is_table ? clamp(*first, view->cursor - room + 1, view->cursor) : *first;
    for (long line = 0; line + 2 < (long)screen->rows; line++) {
        long index = line < rows->fixed ? line : line + *first;
        bool is_cursor = is_table && rows->entries && index == rows->fixed + view->cursor;
        screen_put(screen, (size_t)line + 1, index < rows->count ? rows->items[index].text : "",
                   is_cursor);
    }
}

int top_view_draw(struct top_view *view, struct perflet_profile *profile,
                  const struct screen *screen, struct perflet_error *error)
{
    struct top_rows rows = {0};
    int result = collect_rows(view, profile, screen->columns, &rows, error);
    screen_put(screen, 0, view->title, true);
    put_rows(view, screen, &rows);
    screen_put(screen, screen->rows - 1, key_help[view->mode], true);
    fflush(stdout);
    free_rows(&rows);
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
        view->report.flags &= ~(uint32_t)PERFLET_REPORT_SELF_ONLY;
        view->report.flags ^= PERFLET_REPORT_BY_TOTAL;
        view->cursor = 0;
        view->follows = false;
    }
}

void top_view_free(struct top_view *view)
{
    free(view->chosen);
}
