/* The languages that perflet knows. */
#ifndef PFL_LANGUAGE_TABLE_H
#define PFL_LANGUAGE_TABLE_H

#include "language/language.h"

struct pfl_language_row {
    const char *binary; /* what its frames have for one; NULL if it is not read */
    const struct pfl_language *language;
};

/* By number, with gaps of zeros. Recordings hold the numbers of those that are read. */
extern const struct pfl_language_row pfl_language_table[PFL_LANGUAGE_NUMBERS];

#endif
