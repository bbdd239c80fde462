/* Words about a comparison, which all its formats share. */
#ifndef PFL_QUERY_DIFF_HEADING_H
#define PFL_QUERY_DIFF_HEADING_H

#include "query/diff.h"
#include "query/heading.h"

struct pfl_heading_line {
    const char *title; /* such as "Old:" */
    char text[1400];
};

/* The two recordings, the totals, the machine's speed, interrupts, the result and the growth. */
struct pfl_diff_heading {
    struct pfl_heading_line lines[7];
    size_t count;
};

void pfl_diff_heading(const struct pfl_diff *diff, struct pfl_diff_heading *heading);

/* "more", "less", "within noise", or that an interrupt is not compared. */
const char *pfl_diff_verdict_word(const struct pfl_change_verdict *verdict, bool is_interrupt);

/* Such as "1.00 s (20.00%) to 2.00 s (33.33%): more". */
struct pfl_words pfl_diff_path_words(const struct pfl_diff *diff, uint32_t branch);

#endif
