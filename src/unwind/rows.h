/* The row for an address, from whichever kind of table a binary has for it. */
#ifndef PFL_UNWIND_ROWS_H
#define PFL_UNWIND_ROWS_H

#include "binary/binary.h"
#include "unwind/cfi.h"

enum pfl_row_source {
    PFL_ROW_MISSING,
    PFL_ROW_MALFORMED,
    PFL_ROW_UNKNOWABLE,    /* the function has moved to another stack */
    PFL_ROW_NO_CALL,       /* the address is no return address */
    PFL_ROW_OF_FIBER_ROOT, /* the address is where a fiber's first function returns to */
    PFL_ROW_OF_MORESTACK,
    /* These come with a row. */
    PFL_ROW_EXACT,
    PFL_ROW_OF_CALLS, /* it holds during the function's calls, and perhaps not here */
    PFL_ROW_OF_SIGNAL,
    PFL_ROW_OF_GO_SWITCH, /* it holds unless the function has moved to another stack */
};

/* With `in_call`, `address` is the last byte before a return address. */
enum pfl_row_source pfl_rows_find(struct pfl_binary *binary, uint64_t address, bool in_call,
                                  struct pfl_row *row);

#endif
