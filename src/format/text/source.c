/* The source lines of a function, each with its share. */
#include "base/error.h"
#include "format/formats.h"
#include "format/text/annotation_rows.h"
#include "format/text/lines.h"
#include "query/source_file.h"

enum {
    CONTEXT = 3,
    LONGEST_GAP = 6, /* that is shown rather than left out */
};

static void write_line(const struct pfl_annotation *annotation,
                       const struct pfl_source_file *source, struct pfl_spot spot)
{
    char margin[32];
    const char *text = pfl_source_file_line(source, spot.position);
    snprintf(margin, sizeof margin, "%6" PRIu64 "%s", spot.position, text && *text ? "  " : "");
    pfl_annotation_write_row(annotation, spot, spot.position ? margin : "     ?  ",
                             text            ? text
                             : spot.position ? ""
                                             : "(code of no line)");
}

static void write_context(const struct pfl_annotation *annotation,
                          const struct pfl_source_file *source, uint64_t first, uint64_t last)
{
    for (uint64_t line = first; line <= last && pfl_source_file_line(source, line); line++)
        write_line(annotation, source, (struct pfl_spot){.position = line});
}

static void write_lines(const struct pfl_annotation *annotation,
                        const struct pfl_source_file *source, const struct pfl_spot *spot,
                        const struct pfl_spot *end)
{
    double least = annotation->view->options.least_percent * (double)annotation->total / 100;
    uint64_t last = 0; /* the last line with a share */
    for (; spot < end; spot++) {
        if ((double)spot->total < least)
            continue;
        uint64_t from = spot->position - PFL_MIN(CONTEXT, spot->position);
        if (last && spot->position - last <= 2 * CONTEXT + LONGEST_GAP) {
            from = last + 1;
        } else if (last && source->lines.count) {
            write_context(annotation, source, last + 1, last + CONTEXT);
            pfl_annotation_write_row(annotation, (struct pfl_spot){0}, "   ...", "");
        }
        if (spot->position)
            write_context(annotation, source, PFL_MAX(from, 1), spot->position - 1);
        write_line(annotation, source, *spot);
        last = spot->position;
    }
    if (last)
        write_context(annotation, source, last + 1, last + CONTEXT);
}

static int write_file(struct pfl_view *view, const struct pfl_annotation *annotation,
                      const struct pfl_spot *first, const struct pfl_spot *end)
{
    struct pfl_source_file source;
    int result = pfl_source_file_open(&source, annotation->view, first->frame);
    pfl_annotation_write_title(annotation, "  Line  ", *first->place ? first->place : "(no file)");
    write_lines(annotation, &source, first, end);
    if (source.is_stale)
        pfl_lines_wrap(annotation->view,
                       "Note:", "this file is newer than the code, so its lines may have moved");
    if (!source.lines.count && *first->place) {
        pfl_lines_wrap(view, "Note:", "this file was not found");
        pfl_notices_add(&view->notices,
                        "a source file was not found, so its lines have only their numbers");
    }
    pfl_source_file_free(&source);
    return result;
}

int pfl_write_source(struct pfl_view *view)
{
    struct pfl_annotation annotation;
    int result = pfl_annotation_collect(&annotation, view, false);
    const struct pfl_spot *spot = annotation.spots.items;
    size_t count = annotation.spots.count;
    if (result == 0 && (!count || !*spot[count - 1].place)) {
        result = pfl_fail(view->error, ENODATA, "%s has no line numbers", view->function);
        pfl_error_remedy(view->error,
                         "build it with debug information, or install its debug package");
    }
    if (result == 0 && view->stream) {
        pfl_annotation_write_heading(&annotation);
        for (const struct pfl_spot *end; result == 0 && spot < annotation.spots.items + count;
             spot = end) {
            end = pfl_annotation_place_end(&annotation, spot);
            result = write_file(view, &annotation, spot, end);
        }
    }
    pfl_vector_free(&annotation.spots);
    return result;
}
