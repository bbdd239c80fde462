/* HTTP and TLS through libcurl, which is loaded on demand. */
#ifndef PFL_STORE_HTTP_H
#define PFL_STORE_HTTP_H

#include "base/buffer.h"
#include "store/address.h"

struct pfl_http;

/* All zeros is an empty one. */
struct pfl_http_request {
    struct pfl_buffer query; /* what follows the ? */
    const char *headers[4];  /* up to the first NULL */
    struct pfl_buffer body;
    struct pfl_buffer reply;
};

/*
 * The address must outlive it. With `is_cancelled`, which another thread may set, a request is also
 * given up after a minute. Needs closing after a failure too.
 */
int pfl_http_open(const struct pfl_store_address *address, const bool *is_cancelled,
                  struct pfl_http **http, struct perflet_error *error);
void pfl_http_close(struct pfl_http *http);

void pfl_http_add_parameter(struct pfl_http_request *request, const char *name, const char *value);
void pfl_http_add_number(struct pfl_http_request *request, const char *name, uint64_t value);

/*
 * Fails with -EAGAIN if the server is unreachable or in trouble, -EACCES if it or its certificate
 * denies access, -EBADMSG if it refuses the body, and -EPROTO for any other answer.
 */
int pfl_http_post(struct pfl_http *http, struct pfl_http_request *request,
                  struct perflet_error *error);
void pfl_http_request_free(struct pfl_http_request *request);

#endif
