#include "format/text/annotation_rows.h"

#include "format/text/lines.h"

enum {
    SHARES_WIDTH = 17,
    WARM_PERCENT = 2,
    HOT_PERCENT = 10,
};

void pfl_annotation_write_heading(const struct pfl_annotation *annotation)
{
    const struct pfl_view *view = annotation->view;
    pfl_line_skip(view);
    pfl_line_end(view, 0, view->function, (struct perflet_report_row){0});
    char text[128];
    snprintf(text, sizeof text, "%.2f%% self, %.2f%% total; the shares below are of that total",
             pfl_view_percent(view, annotation->self), pfl_view_percent(view, annotation->total));
    pfl_lines_wrap(view, "Share:", text);
}

void pfl_annotation_write_row(const struct pfl_annotation *annotation, struct pfl_spot spot,
                              const char *margin, const char *text)
{
    const struct pfl_view *view = annotation->view;
    double whole = (double)PFL_MAX(annotation->total, 1);
    double shares[] = {100 * (double)spot.self / whole, 100 * (double)spot.total / whole};
    bool is_colored = (view->options.flags & PERFLET_REPORT_COLOR) && shares[1] >= WARM_PERCENT;
    if (is_colored)
        fputs(shares[1] >= HOT_PERCENT ? "\033[1;31m" : "\033[33m", view->stream);
    for (size_t i = 0; i < PFL_COUNT(shares); i++) {
        if (shares[i] > 0 && shares[1] >= view->options.least_percent)
            fprintf(view->stream, "%6.2f%% ", shares[i]);
        else
            fprintf(view->stream, "%8s", "");
    }
    fprintf(view->stream, " %s%s", margin, is_colored ? "\033[m" : "");
    pfl_line_end(view, SHARES_WIDTH + strlen(margin), text, (struct perflet_report_row){0});
}

void pfl_annotation_write_title(const struct pfl_annotation *annotation, const char *margin,
                                const char *text)
{
    fprintf(annotation->view->stream, "\n%7s %7s  %s", "Self", "Total", margin);
    pfl_line_end(annotation->view, SHARES_WIDTH + strlen(margin), text,
                 (struct perflet_report_row){0});
}
