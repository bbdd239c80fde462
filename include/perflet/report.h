/* Views of a profile. Names are escaped as each format needs. Part of libperflet-profile. */
#ifndef PERFLET_REPORT_H
#define PERFLET_REPORT_H

#include <perflet/profile.h>

#include <stdio.h>

enum perflet_report_format {
    PERFLET_REPORT_TEXT,   /* a table of functions, with their own and their total share */
    PERFLET_REPORT_TREE,   /* from the roots down to their callees */
    PERFLET_REPORT_FOLDED, /* "comm;root;...;leaf COUNT" lines */
};

enum perflet_report_flag {
    PERFLET_REPORT_CALLERS = 1 << 0,      /* turn a tree over: from hot functions to callers */
    PERFLET_REPORT_BY_TOTAL = 1 << 1,     /* sort the table by total share */
    PERFLET_REPORT_LINES = 1 << 2,        /* tell the source lines of a function apart */
    PERFLET_REPORT_COUNT_PERIOD = 1 << 3, /* make the folded COUNT the period, not the samples */
};

struct perflet_report_options {
    size_t size;
    enum perflet_report_format format;
    uint32_t flags;       /* enum perflet_report_flag */
    const char *event;    /* by default the first that has samples */
    double least_percent; /* a table or a tree leaves out rows with a smaller share */
    size_t most_rows;     /* of a table */
    size_t width;         /* columns to which a table's rows are cut */
};

/* Writes a report and flushes `stream`. */
PERFLET_API int perflet_report_write(struct perflet_profile *profile,
                                     const struct perflet_report_options *options, FILE *stream,
                                     struct perflet_error *error);

#endif
