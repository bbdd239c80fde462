#include "format/text/grid.h"

#include "base/text.h"
#include "query/quote.h"

#include <errno.h>
#include <inttypes.h>

enum {
    GAP = 2,
    NARROWEST_TEXT = 8,
};

bool pfl_grid_admits(struct pfl_grid *grid, uint64_t part, uint64_t whole)
{
    const struct perflet_report_options *options = grid->options;
    bool is_admitted = (double)part * 100 >= options->least_percent * (double)whole &&
                       (!options->most_rows || grid->rows < options->most_rows);
    grid->rows += is_admitted;
    grid->left_out += !is_admitted;
    return is_admitted;
}

void pfl_grid_add(struct pfl_grid *grid, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *cell = pfl_arena_copy(&grid->arena, text, strlen(text));
    grid->failed |= !cell || !pfl_vector_push(&grid->cells, cell);
}

void pfl_grid_add_share(struct pfl_grid *grid, uint64_t part, uint64_t whole)
{
    if (whole)
        pfl_grid_add(grid, "%.2f%%", 100 * (double)part / (double)whole);
    else
        pfl_grid_add(grid, "%s", "");
}

void pfl_grid_add_mean(struct pfl_grid *grid, uint64_t sum, uint64_t count)
{
    if (count)
        pfl_grid_add(grid, "%.1f", (double)sum / (double)count);
    else
        pfl_grid_add(grid, "%s", "");
}

void pfl_grid_add_place(struct pfl_grid *grid, const struct perflet_place *place)
{
    const struct perflet_frame *frame = place->frame;
    const char *function = pfl_frame_outermost(frame)->function;
    if (!pfl_frame_is_named(frame))
        pfl_grid_add(grid, "%s+0x%" PRIx64, pfl_text_base_name(place->binary), place->offset);
    else if (frame->file && frame->line)
        pfl_grid_add(grid, "%s+0x%" PRIx64 " (%s:%" PRIu32 ")", function, place->function_offset,
                     pfl_text_base_name(frame->file), frame->line);
    else
        pfl_grid_add(grid, "%s+0x%" PRIx64, function, place->function_offset);
}

/* Cuts the widest columns of text until a line fits. An empty column gets the width 0. */
static void measure(const struct pfl_grid *grid, size_t columns, size_t *widths)
{
    size_t line = 0;
    for (size_t i = 0; i < grid->cells.count; i++)
        widths[i % columns] = PFL_MAX(widths[i % columns], pfl_quote_width(grid->cells.items[i]));
    for (size_t i = 0; i < columns; i++) {
        widths[i] = widths[i] ? PFL_MAX(widths[i], strlen(grid->titles[i])) : 0;
        line += widths[i] ? widths[i] + GAP : 0;
    }
    for (; grid->options->width && line > grid->options->width; line--) {
        size_t widest = grid->numbers;
        for (size_t i = widest; i < columns; i++)
            widest = widths[i] > widths[widest] ? i : widest;
        if (widths[widest] <= NARROWEST_TEXT)
            break;
        widths[widest]--;
    }
}

static void write_row(const struct pfl_grid *grid, size_t columns, const size_t *widths,
                      const char *const *cells, FILE *stream)
{
    size_t spaces = 0;
    for (size_t i = 0; i < columns; i++) {
        size_t room = widths[i] + (widths[i] ? GAP : 0);
        if (widths[i] && *cells[i]) {
            size_t indent = i < grid->numbers ? room - strlen(cells[i]) : GAP;
            fprintf(stream, "%*s", (int)(spaces + indent), "");
            spaces = room - indent - pfl_quote_cut(stream, cells[i], widths[i]);
        } else {
            spaces += room;
        }
    }
    fputc('\n', stream);
}

int pfl_grid_finish(struct pfl_grid *grid, FILE *stream)
{
    size_t columns = 1;
    while (columns < PFL_MOST_GRID_COLUMNS && grid->titles[columns])
        columns++;
    size_t widths[PFL_MOST_GRID_COLUMNS] = {0};
    if (!grid->failed && (grid->cells.count || grid->left_out)) {
        measure(grid, columns, widths);
        fprintf(stream, "\n%s\n", grid->heading);
        if (grid->cells.count)
            write_row(grid, columns, widths, grid->titles, stream);
        for (size_t i = 0; i + columns <= grid->cells.count; i += columns)
            write_row(grid, columns, widths, grid->cells.items + i, stream);
        if (grid->left_out)
            fprintf(stream, "  (%zu %s)\n", grid->left_out,
                    grid->cells.count ? "more" : "rows, all below the limit");
    }
    pfl_vector_free(&grid->cells);
    pfl_arena_free(&grid->arena);
    return grid->failed ? -ENOMEM : 0;
}
