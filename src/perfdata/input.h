/* The bytes of one file: mapped if it is a regular one, else read through a buffer. */
#ifndef PFL_PERFDATA_INPUT_H
#define PFL_PERFDATA_INPUT_H

#include "perfdata/pager.h"

#include <perflet/base.h>

enum {
    PFL_INPUT_LARGEST = 256 << 20, /* at once; only tracing data are larger than a record */
};

struct pfl_input {
    const char *name;        /* for messages */
    struct pfl_cursor file;  /* all of it; empty for a pipe */
    struct pfl_cursor ahead; /* the bytes at hand that are not taken yet */
    const uint8_t *released; /* the pages below were given back */
    struct pfl_pager *pager; /* does that instead for a large file, or is NULL */

    int pipe;    /* or -1 */
    int failure; /* an errno that ended the reading */
    uint8_t *buffer;
    size_t capacity;
    uint64_t received;
};

/* The descriptor stays the caller's. The input needs closing after a failure too. */
int pfl_input_open(struct pfl_input *input, int fd, const char *name, struct perflet_error *error);
void pfl_input_close(struct pfl_input *input);

/* Moves all of a pipe, of which nothing is taken yet, into a temporary file, and maps that. */
int pfl_input_spool(struct pfl_input *input, struct perflet_error *error);

bool pfl_input_receive(struct pfl_input *input, uint64_t size);

/* Makes `ahead` hold `size` bytes; false if the input ends first. A pipe's bytes may move. */
static inline bool pfl_input_want(struct pfl_input *input, uint64_t size)
{
    return pfl_cursor_left(&input->ahead) >= size || pfl_input_receive(input, size);
}

/* False if the input ends first. */
bool pfl_input_skip(struct pfl_input *input, uint64_t size);

/* Where `ahead` is in the file. */
static inline uint64_t pfl_input_offset(const struct pfl_input *input)
{
    return input->pipe < 0 ? (uint64_t)(input->ahead.at - input->file.at)
                           : input->received - pfl_cursor_left(&input->ahead);
}

/* Gives back the pages below `offset`, so that a large file takes little memory. */
void pfl_input_release(struct pfl_input *input, uint64_t offset);

#endif
