/* Files from the servers in DEBUGINFOD_URLS, through libdebuginfod, which is loaded on demand. */
#ifndef PFL_BINARY_DEBUGINFOD_H
#define PFL_BINARY_DEBUGINFOD_H

#include "base/notices.h"
#include "binary/image.h"

/* What all requests share, on any thread. All zeros is a valid start. */
struct pfl_debuginfod {
    /* May be NULL. Gets a line of text about once a second while a request lasts. */
    void (*progress)(const char *text, void *context);
    void *context;

    /* These are accessed atomically. */
    bool has_stalled;
    uint32_t last_progress; /* in seconds of CLOCK_MONOTONIC */
};

struct pfl_debuginfod_request {
    struct perflet_bytes build_id;
    bool wants_executable;       /* and not the debug file */
    const char *binary;          /* for messages */
    struct pfl_notices *notices; /* may be NULL */
};

/* The path of a cached copy of the file, which the caller frees. NULL if no server is set or has
 * it. */
char *pfl_debuginfod_fetch(struct pfl_debuginfod *servers,
                           const struct pfl_debuginfod_request *request);

#endif
