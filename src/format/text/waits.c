/* The tables of waits: by the function that blocked, and the longest one by one. */
#include "base/text.h"
#include "format/formats.h"
#include "format/text/lines.h"
#include "query/waits/longest.h"
#include "query/waits/names.h"
#include "query/waits/ranking.h"

enum {
    MOST_CALLERS = 8, /* on a line whose width has no limit */
    MOST_IDLE_ROWS = 5,
    ROOMY = 72, /* a narrower terminal gets fewer columns */
    THREAD_WIDTH = 23,
};

static struct pfl_words time_words(uint64_t nanoseconds)
{
    return pfl_heading_amount(&(struct pfl_measure){.is_time = true}, (double)nanoseconds);
}

/* "f (f.c:3) < its caller < ...", from the label `first` on. NULL without memory. */
static const char *describe(struct pfl_view *view, const struct pfl_wait_place *place, size_t first,
                            size_t most_callers)
{
    const char *text = place->length ? "" : "[no stack]";
    const struct perflet_frame *frame = place->frame;
    for (size_t i = first; text && i < place->length && i - first <= most_callers; i++) {
        text = pfl_arena_format(&view->arena, "%s%s%s", text,
                                !i          ? ""
                                : i > first ? " < "
                                            : "< ",
                                pfl_view_label(view, place->labels[i])->text);
        if (text && !i && frame->file && !view->labels.with_lines)
            text = pfl_arena_format(&view->arena, "%s (%s:%" PRIu32 ")", text,
                                    pfl_text_base_name(frame->file), frame->line);
    }
    return text;
}

static size_t write_numbers(const struct pfl_view *view, const char *const cells[5], size_t indent)
{
    bool is_roomy = !view->options.width || view->options.width >= ROOMY;
    int used = fprintf(view->stream, "%7s %9s", cells[0], cells[1]);
    if (is_roomy)
        used += fprintf(view->stream, " %7s", cells[2]);
    if (is_roomy && !view->profile->selection) /* a store has only sums, and no longest wait */
        used += fprintf(view->stream, " %9s", cells[3]);
    used += fprintf(view->stream, "  %-10s %*s", cells[4], 2 * (int)indent, "");
    return (size_t)used;
}

static int write_row(struct pfl_view *view, const struct pfl_wait_row *row, uint64_t busy_time)
{
    const char *text = describe(view, &row->place, row->first, MOST_CALLERS);
    if (!text)
        return -ENOMEM;
    double percent = busy_time ? 100 * (double)row->time / (double)busy_time : 0;
    char share[16] = "idle";
    char count[24];
    if (!row->place.is_idle)
        snprintf(share, sizeof share, "%.2f%%", percent);
    snprintf(count, sizeof count, "%" PRIu64, row->count);
    struct pfl_words time = time_words(row->time);
    struct pfl_words longest = time_words(row->longest);
    const char *cells[] = {share, time.text, count, longest.text,
                           row->indent ? "" : pfl_wait_kind_name(row->place.kind)};

    struct perflet_report_row entry = {.kind = PERFLET_ROW_ENTRY, .depth = row->indent};
    entry.self = entry.total = pfl_view_percent(view, row->time);
    if (row->place.length)
        entry.function = pfl_view_label(view, row->place.labels[row->first])->text;
    pfl_line_end(view, write_numbers(view, cells, row->indent), text, entry);
    return 0;
}

/* The limit on rows counts functions. Each has all the rows of its callers. */
static int write_section(struct pfl_view *view, const struct pfl_wait_ranking *ranking,
                         bool is_idle)
{
    const struct perflet_report_options *options = &view->options;
    double least = options->least_percent / 100 * (double)ranking->busy_time;
    size_t most = options->most_rows ? options->most_rows : SIZE_MAX;
    most = is_idle && options->most_rows ? PFL_MIN(MOST_IDLE_ROWS, most / 2) : most;
    size_t functions = 0;
    size_t left_out = 0;
    pfl_vector_each (row, &ranking->rows) {
        if (row->place.is_idle != is_idle)
            continue;
        functions += !row->indent;
        left_out += !row->indent && (functions > most || (double)row->time < least);
        if (!left_out && write_row(view, row, ranking->busy_time) < 0)
            return -ENOMEM;
    }
    if (left_out)
        pfl_line_footer(view, "(%zu more%s)", left_out, is_idle ? " idle" : "");
    return 0;
}

int pfl_write_wait_table(struct pfl_view *view)
{
    struct pfl_wait_ranking ranking = {0};
    int result = pfl_waits_rank(view, &ranking);
    if (result == 0)
        pfl_lines_heading(view);
    if (result == 0 && ranking.idle_time) {
        char text[sizeof(struct pfl_words) + 100];
        snprintf(text, sizeof text,
                 "%s in waits for work or for other threads; shares are of the rest",
                 time_words(ranking.idle_time).text);
        pfl_lines_wrap(view, "Idle:", text);
    }
    if (result == 0 && ranking.rows.count) {
        pfl_line_skip(view);
        size_t used =
            write_numbers(view, (const char *[]){"Share", "Time", "Count", "Longest", "Kind"}, 0);
        pfl_line_end(view, used,
                     pfl_is_waker(view->measure->event) ? "Waker < its callers"
                                                        : "Function < its callers",
                     (struct perflet_report_row){.kind = PERFLET_ROW_TITLES});
        result = write_section(view, &ranking, false) ?: write_section(view, &ranking, true);
    }
    pfl_vector_free(&ranking.rows);
    return result;
}

static size_t write_cells(const struct pfl_view *view, const char *length, const char *at,
                          const char *thread, const char *kind)
{
    int used = fprintf(view->stream, "%9s %10s  ", length, at);
    size_t taken = pfl_quote_cut(view->stream, thread, THREAD_WIDTH);
    used += fprintf(view->stream, "%*s %-10s ", (int)(THREAD_WIDTH - taken), "", kind);
    return (size_t)used + taken;
}

/* Ends a line with a thread and its stack. */
static int write_stack(const struct pfl_wait_places *places, const char *length, const char *at,
                       size_t stack, const char *kind)
{
    struct pfl_view *view = places->view;
    const struct pfl_stack_key *key = pfl_profile_key(view->given, stack);
    const struct pfl_wait_place *place = &places->by_stack[stack];
    const char *text = describe(view, place, 0, SIZE_MAX);
    if (text && key->inference == PFL_INFERENCE_SIMILAR_WAIT)
        text = pfl_arena_format(&view->arena, "[probably] %s", text);
    if (!text)
        return -ENOMEM;
    char thread[PFL_COMM_SIZE + 16];
    snprintf(thread, sizeof thread, "%.*s %" PRIu32, PFL_COMM_SIZE, key->comm, key->tid);
    struct perflet_report_row entry = {.kind = PERFLET_ROW_ENTRY};
    entry.function = place->length ? pfl_view_label(view, *place->labels)->text : NULL;
    pfl_line_end(view, write_cells(view, length, at, thread, kind), text, entry);
    return 0;
}

static int write_stretches(const struct pfl_wait_places *places, const pfl_stretches *list,
                           const char *title)
{
    struct pfl_view *view = places->view;
    if (!list->count)
        return 0;
    pfl_line_end(view, write_cells(view, title, "From", "Thread", "Kind"), "Stack",
                 (struct perflet_report_row){.kind = PERFLET_ROW_TITLES});
    int result = 0;
    for (const struct pfl_stretch *each = list->items;
         result == 0 && each < list->items + list->count; each++) {
        char at[32];
        snprintf(at, sizeof at, "%.3f s",
                 (double)(each->end - PFL_MIN(each->length, each->end)) / 1e9);
        bool is_wait = pfl_profile_key(view->given, each->stack)->wait;
        const char *kind = is_wait ? pfl_wait_kind_name(places->by_stack[each->stack].kind)
                           : pfl_profile_is_span(view->given, each->stack) ? "waker"
                                                                           : "running";
        result = write_stack(places, time_words(each->length).text, at, each->stack, kind);
        if (result == 0 && each->partner)
            result = write_stack(
                places, "", is_wait ? "woken by" : "woke", each->partner - 1,
                is_wait ? "" : pfl_wait_kind_name(places->by_stack[each->partner - 1].kind));
    }
    pfl_line_skip(view);
    return result;
}

int pfl_write_longest(struct pfl_view *view)
{
    struct pfl_longest longest = {0};
    int result = pfl_longest_find(&longest, view) ?: write_stretches(&longest.places, &longest.waits, "Wait")
                 ?: write_stretches(&longest.places, &longest.runs, "Run");
    if (result == 0)
        pfl_lines_heading(view);
    pfl_longest_free(&longest);
    return result;
}
