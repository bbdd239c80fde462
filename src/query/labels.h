/* The names that a report shows, made safe to print, and numbered. Failures are -ENOMEM. */
#ifndef PFL_QUERY_LABELS_H
#define PFL_QUERY_LABELS_H

#include "query/namesakes.h"

/* Follows the name of code that the linker has merged with that of other functions. */
#define PFL_FOLDED_SUFFIX " [or identical code]"

/* All code of a binary that has no symbols, in a comparison. */
#define PFL_UNNAMED_FORMAT "[unnamed in %s]"

/* The page has these numbers too. */
enum pfl_label_kind {
    PFL_LABEL_USER,
    PFL_LABEL_KERNEL,
    PFL_LABEL_JIT,
    PFL_LABEL_LANGUAGE,
    PFL_LABEL_THREAD, /* this kind and those below are not code */
    PFL_LABEL_TRUNCATED,
    PFL_LABEL_BLOCKED,
    PFL_LABEL_PREEMPTED,
    PFL_LABEL_SMALL, /* calls below the least share */
    PFL_LABEL_KINDS
};

/* A function, one of its lines, a thread's name, or a mark such as [truncated]. */
struct pfl_label {
    const char *text;                  /* no other function of its binary has it */
    const char *name;                  /* the function's, without what tells it from namesakes */
    const char *binary;                /* its base name; "" if the label is no code */
    const struct perflet_frame *frame; /* any with this label; NULL if it is not code */
    enum pfl_label_kind kind;
    bool always_inlined;
};

/* Starts as all zeros but for the first two. */
struct pfl_labels {
    const struct pfl_namesakes *namesakes;
    bool with_lines;
    PFL_VECTOR(struct pfl_label) list;
    struct pfl_pool keys;
    struct pfl_arena arena;
};

/* These return the label's number. */
int pfl_labels_of_frame(struct pfl_labels *labels, const struct perflet_frame *frame);
int pfl_labels_of_text(struct pfl_labels *labels, enum pfl_label_kind kind, const char *text);

/* Each label's place in the order of texts; equal texts share one. The caller frees it. */
uint32_t *pfl_labels_rank(const struct pfl_labels *labels);

const char *pfl_label_kind_name(enum pfl_label_kind kind);

/* The text of a kind that is a mark, such as "[blocked]". */
const char *pfl_label_mark(enum pfl_label_kind kind);

void pfl_labels_free(struct pfl_labels *labels);

#endif
