/*
 * Checks a pair of frames against the machine code: can the call before this return address lead to
 * that function? Stale stack memory mostly fails the check.
 */
#ifndef PFL_UNWIND_CALL_CHECK_H
#define PFL_UNWIND_CALL_CHECK_H

#include "unwind/code_site.h"

enum pfl_call_verdict {
    PFL_CALL_IMPOSSIBLE = 1,
    PFL_CALL_POSSIBLE, /* through a pointer or a PLT, or in code that cannot be read */
    PFL_CALL_PROVEN,   /* a direct call, perhaps followed by direct jumps */
};

/* All zeros is an empty cache. */
struct pfl_calls {
    struct pfl_map verdicts;
    struct pfl_map searches;
    struct pfl_map only_called; /* 1 for no, 2 for yes */
};

/* `call` is the last byte of the supposed call; `callee` is anywhere in the function. */
enum pfl_call_verdict pfl_calls_check(struct pfl_calls *calls, struct pfl_code_site call,
                                      struct pfl_code_site callee);

struct pfl_found_call {
    enum pfl_call_verdict verdict;
    int64_t return_distance; /* from the site where the search began to the return address */
    bool is_unique;          /* no other call in the function has that verdict */
};

/*
 * Searches the function around `caller` for the call that most likely led to `callee`: a proven one
 * rather than a possible one, and of those the last before `caller`.
 */
struct pfl_found_call pfl_calls_find(struct pfl_calls *calls, struct pfl_code_site caller,
                                     struct pfl_code_site callee);
/*
 * Finds a frame that is missing between `callee` and the return address after `call`. It is in the
 * function that `call` leads to directly. The distance counts from that return address.
 */
struct pfl_found_call pfl_calls_find_between(struct pfl_calls *calls, struct pfl_code_site call,
                                             struct pfl_code_site callee);

/* Whether it is known that no pointer can lead to the function around `site`. */
bool pfl_calls_is_only_called(struct pfl_calls *calls, struct pfl_code_site site);

void pfl_calls_free(struct pfl_calls *calls);

#endif
