/*
 * What a user types to find functions. Text that is part of a name as the views spell it, such as
 * "operator[]" or "[blocked]", stands for itself. Any other is an extended regular expression.
 * Letter case does not matter.
 */
#ifndef PFL_QUERY_PATTERN_H
#define PFL_QUERY_PATTERN_H

#include "query/labels.h"

#include <regex.h>

/* All zeros matches nothing. */
struct pfl_pattern {
    const char *text;
    bool is_expression;
    bool sees_additions; /* it is tried on marks too, and on what a label adds to a name */
    regex_t expression;
};

/* `labels` has all names of the profile. `text` may be NULL. */
int pfl_pattern_open(struct pfl_pattern *pattern, const char *text, const struct pfl_labels *labels,
                     struct perflet_error *error);
bool pfl_pattern_matches(const struct pfl_pattern *pattern, const struct pfl_label *label);
void pfl_pattern_free(struct pfl_pattern *pattern);

#endif
