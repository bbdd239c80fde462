#include "format/text/lines.h"

#include "base/text.h"

enum {
    NARROWEST_NAME = 8,
    TITLE_WIDTH = 9,
    FOOTER_INDENT = 17,
};

static void finish_line(const struct pfl_view *view, struct perflet_report_row row)
{
    fputc(view->sink ? '\0' : '\n', view->stream);
    if (!view->sink || fflush(view->stream) != 0 || ferror(view->stream))
        return;
    row.text = view->sink->text;
    view->sink->visit(&row, view->sink->context);
    fseek(view->stream, 0, SEEK_SET);
}

void pfl_line_end(const struct pfl_view *view, size_t used, const char *text,
                  struct perflet_report_row row)
{
    size_t width = view->options.width;
    pfl_quote_cut(view->stream, text,
                  width ? PFL_MAX(width, used + NARROWEST_NAME) - used : SIZE_MAX);
    finish_line(view, row);
}

void pfl_line_skip(const struct pfl_view *view)
{
    if (!view->sink)
        fputc('\n', view->stream);
}

void pfl_lines_wrap(const struct pfl_view *view, const char *title, const char *text)
{
    size_t width = view->options.width;
    width = width ? PFL_MAX(width, TITLE_WIDTH + NARROWEST_NAME) - TITLE_WIDTH : SIZE_MAX;
    for (; *text; title = "") {
        size_t length = strlen(text);
        if (length > width) {
            const char *space = memrchr(text, ' ', width + 1);
            length = space ? (size_t)(space - text) : strcspn(text, " ");
        }
        fprintf(view->stream, "%-*s%.*s", TITLE_WIDTH, title, (int)length, text);
        finish_line(view, (struct perflet_report_row){.kind = PERFLET_ROW_HEADING});
        text += length + (text[length] == ' ');
    }
}

void pfl_lines_heading(const struct pfl_view *view)
{
    pfl_lines_wrap(view, pfl_heading_label(view), pfl_heading_samples(view).text);
    pfl_lines_wrap(view, "Peak:", pfl_heading_peak(view).text);
    pfl_lines_wrap(view, "Stacks:", pfl_heading_stacks(view).text);
    pfl_lines_wrap(view, "Filter:", pfl_heading_filters(view).text);
}

void pfl_line_footer(const struct pfl_view *view, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(text, sizeof text, format, arguments);
    va_end(arguments);
    bool fits = !view->options.width || FOOTER_INDENT + strlen(text) <= view->options.width;
    size_t used = (size_t)fprintf(view->stream, "%*s", fits ? FOOTER_INDENT : 0, "");
    pfl_line_end(view, used, text, (struct perflet_report_row){.kind = PERFLET_ROW_FOOTER});
}
