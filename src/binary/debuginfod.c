#include "binary/debuginfod.h"

#include "base/clock.h"
#include "base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"
#define BLANKS " \t\r\n"

enum {
    DEFAULT_TIMEOUT = 90, /* seconds, as in libdebuginfod */
    SHORT_TIMEOUT = 2,    /* for the other servers, once one of several has stalled */
    LONGEST_ID = 64,
};

struct transfer {
    struct pfl_debuginfod *servers;
    const struct pfl_debuginfod_request *request;
    const char *(*get_url)(void *client); /* gives NULL until a server has begun to answer */
    uint64_t began, last_data;
    long timeout, received;
    bool has_one_server, is_cancelled;
};

/* It stays loaded, since the libraries under it cannot be unloaded safely. */
static void *find_function(const char *name)
{
#ifdef PERFLET_SMALL /* a static program loads no libraries */
    (void)name;
    return NULL;
#else
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    void *function = library ? dlsym(library, name) : NULL;
    if (library)
        dlclose(library);
    return function;
#endif
}

static bool has_stalled(const struct pfl_debuginfod *servers)
{
    return __atomic_load_n(&servers->has_stalled, __ATOMIC_RELAXED);
}

PFL_PRINTF(2) static void say(const struct pfl_debuginfod *servers, const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    pfl_text_format(line, sizeof line, format, arguments);
    va_end(arguments);
    servers->progress(line, servers->context);
}

static void report_progress(const struct transfer *transfer, uint64_t now, long total)
{
    struct pfl_debuginfod *servers = transfer->servers;
    uint32_t second = (uint32_t)(now / PFL_SECOND);
    if (!servers->progress || now - transfer->began < PFL_SECOND ||
        __atomic_exchange_n(&servers->last_progress, second, __ATOMIC_RELAXED) == second)
        return;
    const char *binary = pfl_text_base_name(transfer->request->binary);
    if (!transfer->received)
        say(servers, "waiting for debuginfod about %s", binary);
    else if (total > 0)
        say(servers, "downloading for %s (%ld of %ld MB)", binary, transfer->received >> 20,
            total >> 20);
    else
        say(servers, "downloading for %s (%ld MB)", binary, transfer->received >> 20);
}

/* libdebuginfod would wait out its timeout three times. A nonzero result cancels the request. */
static int watch_transfer(void *client, long done, long total)
{
    void *(*get_user_data)(void *) = find_function("debuginfod_get_user_data");
    struct transfer *transfer = get_user_data(client);
    uint64_t now = pfl_now();
    if (transfer->get_url(client) && done != transfer->received) {
        transfer->received = done;
        transfer->last_data = now;
    }
    report_progress(transfer, now, total);

    long timeout = transfer->timeout;
    if (has_stalled(transfer->servers) && !transfer->received)
        timeout = transfer->has_one_server ? 0 : PFL_MIN(timeout, SHORT_TIMEOUT);
    transfer->is_cancelled = (now - transfer->last_data) / PFL_SECOND >= (uint64_t)timeout;
    return transfer->is_cancelled;
}

/* Where libdebuginfod keeps the file, by the rules in its manual. The caller frees the path. */
static char *path_in_cache(const struct pfl_debuginfod_request *request)
{
    const char *home = secure_getenv("HOME") ?: "/";
    const char *chosen = secure_getenv("DEBUGINFOD_CACHE_PATH");
    const char *caches = secure_getenv("XDG_CACHE_HOME");
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", chosen ?: home,
             chosen ? "" : "/.debuginfod_client_cache");
    if (!chosen && access(folder, F_OK) < 0)
        snprintf(folder, sizeof folder, "%s%s/debuginfod_client", caches && *caches ? caches : home,
                 caches && *caches ? "" : "/.cache");

    char id[2 * LONGEST_ID + 1] = "";
    for (size_t i = 0; i < PFL_MIN(request->build_id.size, LONGEST_ID); i++)
        snprintf(id + 2 * i, 3, "%02x", ((const uint8_t *)request->build_id.data)[i]);
    char *path;
    return asprintf(&path, "%s/%s/%s", folder, id,
                    request->wants_executable ? "executable" : "debuginfo") < 0
               ? NULL
               : path;
}

/* Before version 0.189, a cancelled request leaves the empty file that means "no server has it". */
static void forget_miss(const struct pfl_debuginfod_request *request)
{
    char *path = path_in_cache(request);
    struct stat status;
    if (path && lstat(path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        unlink(path);
    free(path);
}

/* Returns 0 or a negative errno; -ELIBACC without the library. */
static int download(struct transfer *transfer, char **path)
{
    const struct pfl_debuginfod_request *request = transfer->request;
    void *(*begin)(void) = find_function("debuginfod_begin");
    if (!begin)
        return -ELIBACC;
    void (*end)(void *) = find_function("debuginfod_end");
    void (*set_user_data)(void *, void *) = find_function("debuginfod_set_user_data");
    void (*set_watcher)(void *, int (*)(void *, long, long)) =
        find_function("debuginfod_set_progressfn");
    int (*find)(void *, const void *, int, char **) = find_function(
        request->wants_executable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
    transfer->get_url = find_function("debuginfod_get_url");
    void *client = end && find ? begin() : NULL;
    if (!client)
        return -ENOSYS;

    if (set_user_data && set_watcher && transfer->get_url) {
        set_user_data(client, transfer);
        set_watcher(client, watch_transfer);
    }
    transfer->began = transfer->last_data = pfl_now();
    int fd = find(client, request->build_id.data, (int)request->build_id.size, path);
    end(client);
    if (fd >= 0)
        close(fd);
    else if (transfer->is_cancelled)
        forget_miss(request);
    return fd >= 0 ? 0 : transfer->is_cancelled ? -ETIME : fd;
}

char *pfl_debuginfod_fetch(struct pfl_debuginfod *servers,
                           const struct pfl_debuginfod_request *request)
{
    const char *urls = secure_getenv("DEBUGINFOD_URLS") ?: "";
    urls += strspn(urls, BLANKS);
    if (!request->build_id.size || !*urls)
        return NULL;
    const char *others = urls + strcspn(urls, BLANKS);
    const char *setting = secure_getenv("DEBUGINFOD_TIMEOUT");
    long timeout = setting ? strtol(setting, NULL, 10) : DEFAULT_TIMEOUT;
    struct transfer transfer = {
        .servers = servers,
        .request = request,
        .timeout = timeout > 0 ? timeout : LONG_MAX,
        .has_one_server = !others[strspn(others, BLANKS)],
    };

    char *path = NULL;
    int result =
        transfer.has_one_server && has_stalled(servers) ? -ETIME : download(&transfer, &path);
    if (result == -ETIME) {
        __atomic_store_n(&servers->has_stalled, true, __ATOMIC_RELAXED);
        path = path_in_cache(request);
    }
    if (!request->notices || result == 0 || result == -ENOENT)
        return path;
    if (result == -ETIME)
        pfl_notices_add(request->notices,
                        "gave up on a server in DEBUGINFOD_URLS that sent nothing for %ld s; names "
                        "and lines may be missing",
                        timeout);
    else if (result == -ELIBACC)
        pfl_notices_add(request->notices,
                        "DEBUGINFOD_URLS is not used: " LIBRARY " is not installed");
    else
        pfl_notices_add(request->notices, "the servers in DEBUGINFOD_URLS gave no answer: %s",
                        strerror(-result));
    return path;
}
