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
    PERFLET_REPORT_SOURCE,     /* the lines of `function`, or else of the hottest ones */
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
    /* Since 0.2. */
    PERFLET_REPORT_NO_KERNEL = 1 << 7, /* leave out samples in the kernel */
    PERFLET_REPORT_NO_USER = 1 << 8,   /* leave out samples in user space */
    PERFLET_REPORT_SELF_ONLY = 1 << 9, /* a table has no totals, and only rows with own samples */
};

/* Since 0.2. What to show of a stack that has functions of Python, Java or JavaScript. */
enum perflet_frame_choice {
    /* LANGUAGE for people to read, unless that hides what the options name; ALL for programs. */
    PERFLET_FRAMES_AUTO,
    /* Not the runtime's own functions, whose time goes to the function that they served. */
    PERFLET_FRAMES_LANGUAGE,
    PERFLET_FRAMES_ALL,
    PERFLET_FRAMES_NATIVE, /* none of the language's */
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
    /* A stack needs a function that matches `focus`, and none that matches `ignore`. Each is a part
       of a name, or else an extended regular expression. Letter case does not matter. */
    const char *focus, *ignore;

    const char *function;           /* whose code to show, or where a tree starts */
    const char *source_directories; /* where to look for source files too, separated by colons */

    /* Since 0.2. Filters on the innermost function, as lists with commas. */
    const char *binaries; /* paths or base names */
    const char *symbols;
    /*
     * A list with commas of pid, tid, comm, cmdline, cpu, span, dso, sym, srcline and srcfile. A
     * table then has a row for each combination of these, and JSON has them as `groups`. The key
     * cpu needs PERFLET_PROFILE_CPUS. A profile from a store has its query's labels as keys too.
     */
    const char *keys;
    /* Is called after writing, with each notice that applies to the event and filters shown. */
    void (*notice)(const struct perflet_profile *profile, const char *text, void *context);
    void *context;
    uint64_t frames; /* enum perflet_frame_choice */
    /* A filter: a list with commas of the program's spans, of which a sample must lie in one. */
    const char *spans;
    /*
     * Makes TEXT a list of so many of the longest waits, and as many runs; JSON gets those too. It
     * needs PERFLET_PROFILE_TIMES, and the event is by default PERFLET_OFF_CPU_EVENT.
     */
    uint64_t longest;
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

enum perflet_row_kind {
    PERFLET_ROW_HEADING, /* what was sampled and filtered */
    PERFLET_ROW_TITLES,  /* of the columns */
    PERFLET_ROW_ENTRY,
    PERFLET_ROW_FOOTER, /* what is left out */
};

/* A line of a table or a tree, for a program that draws a screen. Its strings are safe to print. */
struct perflet_report_row {
    enum perflet_row_kind kind;
    const char *text; /* as perflet_report_write() has it, without the newline */
    /* The rest is for entries. */
    const char *function; /* as the option of that name takes it; NULL if the row is no function */
    double self, total;   /* percentages */
    size_t depth;         /* in a tree, from 0 */
};

/* Since 0.2. Calls `visit` with each line of a TEXT or a TREE. A row lasts for that call. */
PERFLET_API int
perflet_report_rows(struct perflet_profile *profile, const struct perflet_report_options *options,
                    void (*visit)(const struct perflet_report_row *row, void *context),
                    void *context, struct perflet_error *error);

/*
 * Writes what changed from one profile to another, as TEXT, JSON, SVG, HTML or FOLDED; NULL for the
 * stream only checks. `growth` may be NULL. It receives how much more `after` costs beyond noise
 * and the machine's speed, in percent of all that `before` cost.
 */
PERFLET_API int perflet_report_diff(struct perflet_profile *before, struct perflet_profile *after,
                                    const struct perflet_report_options *options, FILE *stream,
                                    double *growth, struct perflet_error *error);

#endif
