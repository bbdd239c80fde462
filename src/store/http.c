#include "store/http.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void pfl_http_add_parameter(struct pfl_http_request *request, const char *name, const char *value)
{
    struct pfl_buffer *query = &request->query;
    pfl_buffer_put(query, "&", query->size > 0);
    pfl_buffer_put(query, name, strlen(name));
    pfl_buffer_put(query, "=", 1);
    for (const uint8_t *at = (const uint8_t *)value; *at; at++) {
        char code[4];
        if ((*at >= '0' && *at <= '9') || ((*at | 32) >= 'a' && (*at | 32) <= 'z') || *at == '_')
            pfl_buffer_put(query, at, 1);
        else
            pfl_buffer_put(query, code, (size_t)snprintf(code, sizeof code, "%%%02X", *at));
    }
}

void pfl_http_add_number(struct pfl_http_request *request, const char *name, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    pfl_http_add_parameter(request, name, text);
}

void pfl_http_request_free(struct pfl_http_request *request)
{
    pfl_buffer_free(&request->query);
    pfl_buffer_free(&request->body);
    pfl_buffer_free(&request->reply);
    *request = (struct pfl_http_request){0};
}

#if __has_include(<curl/curl.h>)

#include <curl/curl.h>
#include <dlfcn.h>

#define LIBRARY "libcurl.so.4"
#define FUNCTION(name) ((__typeof__(&(name)))dlsym(http->library, #name))
#define SET(option, value) (FUNCTION(curl_easy_setopt)(http->curl, option, value) == CURLE_OK)

enum {
    CONNECT_SECONDS = 10,
    REQUEST_SECONDS = 60,
    QUOTED_BYTES = 300,
};

struct pfl_http {
    const struct pfl_store_address *address;
    void *library;
    CURL *curl;
    char message[CURL_ERROR_SIZE];
};

static size_t take_reply(char *bytes, size_t size, size_t count, void *reply)
{
    pfl_buffer_put(reply, bytes, size * count);
    return ((struct pfl_buffer *)reply)->failed ? 0 : size * count;
}

static int check_cancelled(void *is_cancelled, curl_off_t to_get, curl_off_t got, curl_off_t to_put,
                           curl_off_t put)
{
    (void)to_get, (void)got, (void)to_put, (void)put;
    return __atomic_load_n((const bool *)is_cancelled, __ATOMIC_RELAXED);
}

static bool set_credentials(struct pfl_http *http)
{
    const struct pfl_store_address *address = http->address;
    if (address->user || (address->password && address->kind == PFL_ADDRESS_CLICKHOUSE))
        return SET(CURLOPT_USERNAME, address->user ?: "default") &&
               SET(CURLOPT_PASSWORD, address->password ?: "");
    return !address->password || (SET(CURLOPT_HTTPAUTH, CURLAUTH_BEARER) &&
                                  SET(CURLOPT_XOAUTH2_BEARER, address->password));
}

int pfl_http_open(const struct pfl_store_address *address, const bool *is_cancelled,
                  struct pfl_http **opened, struct perflet_error *error)
{
    struct pfl_http *http = *opened = calloc(1, sizeof *http);
    if (!http)
        return pfl_fail_memory(error);
    http->address = address;
    http->library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    if (!http->library) {
        pfl_error_set(error, ELIBACC, "a server needs " LIBRARY);
        pfl_error_remedy(error, "install your distribution's libcurl");
        return -ELIBACC;
    }
    http->curl = FUNCTION(curl_easy_init)();
    bool is_set =
        http->curl && SET(CURLOPT_NOSIGNAL, 1L) && SET(CURLOPT_ERRORBUFFER, http->message) &&
        SET(CURLOPT_USERAGENT, "perflet/" PFL_VERSION) && SET(CURLOPT_TCP_KEEPALIVE, 1L) &&
        SET(CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS) &&
        SET(CURLOPT_WRITEFUNCTION, take_reply) && set_credentials(http) &&
        (!address->ca_file || SET(CURLOPT_CAINFO, address->ca_file));
    if (is_set && is_cancelled)
        is_set = SET(CURLOPT_TIMEOUT, (long)REQUEST_SECONDS) && SET(CURLOPT_NOPROGRESS, 0L) &&
                 SET(CURLOPT_XFERINFOFUNCTION, check_cancelled) &&
                 SET(CURLOPT_XFERINFODATA, is_cancelled);
    return is_set ? 0 : pfl_fail(error, ELIBBAD, "cannot set up " LIBRARY);
}

void pfl_http_close(struct pfl_http *http)
{
    if (http && http->curl)
        FUNCTION(curl_easy_cleanup)(http->curl);
    if (http && http->library)
        dlclose(http->library);
    free(http);
}

/*
 * When a kept connection breaks, libcurl sends the request again unasked. Only the caller can tell
 * whether that is harmless, so each request has a connection of its own.
 */
static CURLcode perform(struct pfl_http *http, const char *url, struct pfl_http_request *request)
{
    struct curl_slist *headers = FUNCTION(curl_slist_append)(NULL, "Expect:");
    bool fits = headers;
    for (size_t i = 0; fits && i < PFL_COUNT(request->headers) && request->headers[i]; i++)
        fits = FUNCTION(curl_slist_append)(headers, request->headers[i]);
    *http->message = '\0';
    CURLcode code = fits && SET(CURLOPT_URL, url) && SET(CURLOPT_HTTPHEADER, headers) &&
                            SET(CURLOPT_FORBID_REUSE, 1L) &&
                            SET(CURLOPT_WRITEDATA, &request->reply) &&
                            SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size) &&
                            SET(CURLOPT_POSTFIELDS,
                                request->body.bytes ? (const char *)request->body.bytes : "")
                        ? FUNCTION(curl_easy_perform)(http->curl)
                        : CURLE_OUT_OF_MEMORY;
    FUNCTION(curl_slist_free_all)(headers);
    return code;
}

static int explain_status(const struct pfl_http *http, long status, struct pfl_buffer *reply,
                          struct perflet_error *error)
{
    int code = status == 401 || status == 403                                     ? EACCES
               : status == 400 || status == 413 || status == 415 || status == 422 ? EBADMSG
               : status == 408 || status == 429 || status >= 500                  ? EAGAIN
                                                                                  : EPROTO;
    const char *password = http->address->password;
    pfl_buffer_put(reply, NULL, 1);
    const char *text = reply->failed ? "" : (const char *)reply->bytes;
    if (password && *password && strstr(text, password))
        text = "";
    pfl_error_set(error, code, "%s answered with status %ld%s%.*s", http->address->name, status,
                  *text ? ": " : "", (int)PFL_MIN(strcspn(text, "\r\n"), QUOTED_BYTES), text);
    return -code;
}

int pfl_http_post(struct pfl_http *http, struct pfl_http_request *request,
                  struct perflet_error *error)
{
    const struct pfl_buffer *query = &request->query;
    char *url;
    if (query->failed || request->body.failed ||
        asprintf(&url, "%s%s%.*s", http->address->url, query->size ? "?" : "", (int)query->size,
                 query->size ? (const char *)query->bytes : "") < 0)
        return pfl_fail_memory(error);
    CURLcode code = perform(http, url, request);
    free(url);
    if (code != CURLE_OK) {
        int number = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE
                         ? EACCES
                     : code == CURLE_URL_MALFORMAT ? EPROTO
                                                   : EAGAIN;
        return pfl_fail(error, number, "no answer from %s: %s", http->address->name,
                        *http->message ? http->message : FUNCTION(curl_easy_strerror)(code));
    }
    long status = 0;
    FUNCTION(curl_easy_getinfo)(http->curl, CURLINFO_RESPONSE_CODE, &status);
    return status / 100 == 2 ? 0 : explain_status(http, status, &request->reply, error);
}

#else

int pfl_http_open(const struct pfl_store_address *address, const bool *is_cancelled,
                  struct pfl_http **http, struct perflet_error *error)
{
    (void)address, (void)is_cancelled;
    *http = NULL;
    pfl_error_set(error, ENOSYS, "this perflet was built without libcurl, which a server needs");
    pfl_error_remedy(error, "install libcurl's headers, and build it again");
    return -ENOSYS;
}

void pfl_http_close(struct pfl_http *http)
{
    (void)http;
}

int pfl_http_post(struct pfl_http *http, struct pfl_http_request *request,
                  struct perflet_error *error)
{
    (void)request;
    return pfl_http_open(NULL, NULL, &http, error);
}

#endif
