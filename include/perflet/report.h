/* Views of a profile. Names are escaped as each format needs. Part of libperflet-profile. */
#ifndef PERFLET_REPORT_H
#define PERFLET_REPORT_H

#include <perflet/profile.h>

#include <stdio.h>

/* For the `event` of a report: time on the CPU and off it, together. */
#define PERFLET_WALL_EVENT "wall"

/* docs/views.md describes each. Those marked "times" need PERFLET_PROFILE_TIMES. */
enum perflet_report_format {
    PERFLET_REPORT_TEXT,   /* a table of functions, with their own and their total share */
    PERFLET_REPORT_TREE,   /* from the roots down to their callees */
    PERFLET_REPORT_FOLDED, /* "comm;root;...;leaf COUNT" lines */
    PERFLET_REPORT_JSON,
    PERFLET_REPORT_HTML, /* an interactive page; times */
    PERFLET_REPORT_SVG,  /* a flame graph */
    PERFLET_REPORT_PPROF,
    PERFLET_REPORT_FIREFOX,    /* times */
    PERFLET_REPORT_SPEEDSCOPE, /* times */
    PERFLET_REPORT_SOURCE,     /* the lines of `function`, with their shares */
    PERFLET_REPORT_ASSEMBLY,   /* its instructions; needs libcapstone */
};

enum perflet_report_flag {
    PERFLET_REPORT_CALLERS = 1 << 0,      /* turn a tree over: from hot functions to callers */
    PERFLET_REPORT_BY_TOTAL = 1 << 1,     /* sort the table by total share */
    PERFLET_REPORT_LINES = 1 << 2,        /* tell the source lines of a function apart */
    PERFLET_REPORT_COUNT_PERIOD = 1 << 3, /* make the folded COUNT the period, not the samples */
    PERFLET_REPORT_COLOR = 1 << 4,        /* for a terminal */
    PERFLET_REPORT_NO_SOURCE = 1 << 5,    /* read no source file */
    PERFLET_REPORT_SHARES = 1 << 6,       /* compare shares only, for runs of unequal work */
};

struct perflet_report_options {
    size_t size;
    enum perflet_report_format format;
    uint32_t flags;    /* enum perflet_report_flag */
    const char *event; /* by default the first that has samples */
    /* A table or a tree leaves out rows with a smaller share. Other formats merge such calls. */
    double least_percent;
    size_t most_rows; /* of a table */
    size_t width;     /* columns to which rows of text are cut */

    /* Filters. Shares are of the samples that pass them all. */
    const char *pids, *tids, *comms; /* lists with commas */
    /* Extended regular expressions: a stack needs a function that matches `focus`, and none that
       matches `ignore`. Letter case does not matter. */
    const char *focus, *ignore;

    const char *function;           /* whose code to show, or where a tree starts */
    const char *source_directories; /* where to look for source files too, separated by colons */
};

/*
 * Writes a report and flushes `stream`. With NULL for the stream it only checks the options, which
 * gives -EINVAL for a malformed one and -ENOENT for a name that the profile lacks.
 */
PERFLET_API int perflet_report_write(struct perflet_profile *profile,
                                     const struct perflet_report_options *options, FILE *stream,
                                     struct perflet_error *error);

/* A row of the table. Its strings are safe to print. */
struct perflet_function {
    const char *name;
    const char *binary; /* its base name */
    double self, total; /* percentages */
    uint64_t samples;   /* in its own code */
    uint32_t flags;     /* enum perflet_frame_flag */
    bool is_inlined;    /* wherever it was seen */
};

/* Calls `visit` with each row that PERFLET_REPORT_TEXT would show. A row lasts for that call. */
PERFLET_API int perflet_report_functions(struct perflet_profile *profile,
                                         const struct perflet_report_options *options,
                                         void (*visit)(const struct perflet_function *function,
                                                       void *context),
                                         void *context, struct perflet_error *error);

/*
 * Writes what changed from one profile to another, as TEXT, JSON, SVG, HTML or FOLDED; NULL for the
 * stream only checks. `growth` may be NULL. It receives how much more `after` costs beyond doubt,
 * in percent of all that `before` cost.
 */
PERFLET_API int perflet_report_diff(struct perflet_profile *before, struct perflet_profile *after,
                                    const struct perflet_report_options *options, FILE *stream,
                                    double *growth, struct perflet_error *error);

#endif
