/* The file of a recording. It takes its name only once the recording has really begun. */
#ifndef PFL_PERFDATA_OUTPUT_H
#define PFL_PERFDATA_OUTPUT_H

#include <perflet/base.h>

struct pfl_output {
    int fd;          /* or -1 if there is no file */
    char *path;      /* or NULL likewise */
    char *temporary; /* its name until it is published */
    bool is_pipe;    /* the standard output, whatever that leads to */
};

/* "-" is the standard output. */
int pfl_output_open(struct pfl_output *output, const char *path, struct perflet_error *error);

/* Gives the file its name. One that was there becomes PATH.old. */
int pfl_output_publish(struct pfl_output *output, struct perflet_error *error);

/* Removes a file that was never published. */
void pfl_output_close(struct pfl_output *output);

static inline const char *pfl_output_name(const struct pfl_output *output)
{
    if (output->is_pipe)
        return "the standard output";
    return output->path ? output->path : "the recording";
}

#endif
