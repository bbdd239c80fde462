/*
 * Checks an inferred frame against the machine code: could the call before this return address
 * have led to that function? Stale stack memory mostly fails the test.
 */
#ifndef PFL_UNWIND_CALLS_H
#define PFL_UNWIND_CALLS_H

#include "unwind/rules.h"

enum pfl_call_verdict {
    PFL_CALL_IMPOSSIBLE = 1,
    PFL_CALL_POSSIBLE, /* through a pointer or a PLT, or in code that cannot be read */
    PFL_CALL_PROVEN,   /* a direct call, perhaps followed by direct jumps */
};

struct pfl_code_site {
    struct pfl_binary *binary;
    uint64_t offset;
};

/* All zeros is an empty cache of verdicts. */
struct pfl_calls {
    struct pfl_map verdicts;
    struct pfl_map called_directly; /* a set of functions */
    struct pfl_map patience; /* by function: 1 + the calls through a pointer still to be doubted */
};

/* `call` is the last byte of the supposed call; `callee` is anywhere in the function. */
enum pfl_call_verdict pfl_calls_check(struct pfl_calls *calls, struct pfl_code_site call,
                                      struct pfl_code_site callee);

/* A number for the function that a site is in. */
uint64_t pfl_code_site_function(struct pfl_code_site site);

/*
 * Like pfl_calls_check(), where a stale return address is likeliest. A call through a pointer fits
 * any callee, so there it is not believed of a function that has been seen called directly, nor
 * at first of one that the code around it calls directly.
 */
enum pfl_call_verdict pfl_calls_check_strictly(struct pfl_calls *calls, struct pfl_code_site call,
                                               struct pfl_code_site callee);
void pfl_calls_free(struct pfl_calls *calls);

#endif
