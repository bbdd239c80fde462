/* The value of perf report's -g, such as "graph,0.5,caller". */
#ifndef CLI_REPORT_CALL_GRAPH_STYLE_H
#define CLI_REPORT_CALL_GRAPH_STYLE_H

#include <perflet/report.h>

struct call_graph_style {
    enum perflet_report_format format; /* TEXT for no call graph */
    enum {
        ORDER_UNSAID,
        FROM_ROOTS,
        FROM_LEAVES
    } order;
    uint32_t flags;       /* enum perflet_report_flag */
    double least_percent; /* negative if none was given */
};

/* False, with `style` unchanged, if the text is no such value. */
bool call_graph_style_read(const char *text, struct call_graph_style *style);

#endif
